/** The `sandbox` fixture, the `toPass` matcher and K of N trials. Importing this module adds the matcher. */
import { createHash } from "node:crypto";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { test as plainTest, expect, type TestAPI } from "vitest";

import { Client, type ScenarioSource } from "./client.js";
import { OutcomeError } from "./errors.js";
import { Sandbox } from "./sandbox.js";
import * as trials from "./trials.js";
import type { Bundle, Check, NamedScenario, Report, Scenario } from "./types.js";

declare module "vitest" {
  // eslint-disable-next-line @typescript-eslint/no-explicit-any, @typescript-eslint/no-unused-vars -- as vitest declares it
  interface Matchers<T = any> {
    /** The sandbox's verdict is `pass`. With no checks, the scenario's are used. `invalid` fails under `.not` too. */
    toPass(checks?: Check | Check[], report?: Report): Promise<void>;
  }
}

expect.extend({
  async toPass(sandbox: unknown, checks?: Check | Check[], report?: Report) {
    if (!(sandbox instanceof Sandbox)) throw new TypeError("toPass needs a sandbox: expect(sandbox).toPass(checks)");
    try {
      const { summary } = await sandbox.require(checks, report, Boolean(this.isNot));
      return { pass: true, message: () => `expected the run to fail, and it passed. ${summary}` };
    } catch (error) {
      if (!(error instanceof OutcomeError)) throw error;
      lastRefusal.set(sandbox, error);
      return { pass: Boolean(this.isNot) && error.outcome.verdict === "invalid", message: () => error.message };
    }
  },
});

// Vitest makes an error of its own from a matcher's message. This leads back to the outcome.
const lastRefusal = new WeakMap<Sandbox, OutcomeError>();
let opened: Promise<Client> | undefined;

async function load(source: ScenarioSource, keys: Scenario): Promise<{ client: Client; scenario: Scenario }> {
  const client = await (opened ??= Client.open());
  const scenario = { ...(await client.read(source)), ...keys };
  if (scenario.vary) throw new RangeError("vary makes several scenarios; define a test for each of `await scenarios(…)`");
  return { client, scenario };
}

/** Never replaces a file, which may have a label: it takes `NAME.2.json` and so on where that holds anything else. */
async function writeBeside(wanted: string, text: string): Promise<string> {
  for (let number = 1; ; number++) {
    const file = number === 1 ? wanted : wanted.replace(/json$/, `${number}.json`);
    try {
      await writeFile(file, text, { flag: "wx" });
      return file;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
      if ((await readFile(file, "utf8")) === text) return file;
    }
  }
}

async function keep(name: string, bundle: Bundle): Promise<string | undefined> {
  const chosen = process.env.STUNTBOX_KEEP;
  const folder = resolve(chosen || ".stuntbox");
  const text = JSON.stringify(bundle, null, 1);
  const words = name.replace(/\W+/g, "-").replace(/^-|-$/g, "").slice(0, 100);
  const file = join(
    folder,
    `${words}-${createHash("sha256")
      .update(name + text)
      .digest("hex")
      .slice(0, 8)}.json`,
  );
  try {
    await mkdir(folder, { recursive: true });
    if (!chosen) await writeFile(join(folder, ".gitignore"), "*\n");
    return await writeBeside(file, text);
  } catch (error) {
    console.warn(`stuntbox could not keep the run: ${String(error)}`);
    return undefined;
  }
}

/** With STUNTBOX_KEEP_ALL, a run is kept whatever came of it. */
async function close(sandbox: Sandbox): Promise<void> {
  if (/^(1|true|yes|on|y|t)$/i.test(process.env.STUNTBOX_KEEP_ALL ?? "")) {
    // The test may have removed its sandbox.
    await sandbox.bundle().then(sandbox.log.keep, () => undefined);
  }
  await sandbox.close();
}

/**
 * The scenarios of a file, or those that `vary` makes of one, to define a test for each. `tags` and `only`
 * choose as `--tag` and `--only` do, and to choose none is an error.
 */
export async function scenarios(
  source: ScenarioSource,
  { tags = [], only = [] }: { tags?: readonly string[]; only?: readonly string[] } = {},
): Promise<NamedScenario[]> {
  const client = await (opened ??= Client.open());
  const each = (key: string, values: readonly string[]) => [values].flat().map((one): [string, string] => [key, one]);
  return client.expand(source, [...each("tag", tags), ...each("only", only)]);
}

/** Vitest's `test`, with a `sandbox` made from a scenario or its file. `keys` replace the scenario's. */
export function testWith(source: ScenarioSource, keys: Scenario = {}): TestAPI<{ sandbox: Sandbox }> {
  return plainTest.extend<{ sandbox: Sandbox }>({
    sandbox: [
      async ({ task }, use) => {
        const { client, scenario } = await load(source, keys);
        if (trials.plan(scenario) > 1) throw new RangeError("a scenario with trials needs testTrials");
        const sandbox = await client.sandbox(scenario);
        sandbox.log.keep = (bundle) => keep(task.name, bundle);
        sandbox.log.unsettled.add(sandbox);
        await use(sandbox);
        try {
          const state = task.result?.state;
          const ending = state === "skip" ? "skipped" : state === "fail" ? "failed" : "finished";
          const found = await trials.finish(sandbox, ending);
          if (found.length) {
            // Vitest would go on to report a test that called `skip` as skipped.
            if (task.result) Object.assign(task.result, { pending: false });
            throw found[0];
          }
          const error = task.result?.state === "fail" ? task.result.errors?.at(-1) : undefined;
          const isExplained = sandbox.log.asked.some((one) => one.enforced && !one.outcome.passed);
          if (error && !isExplained) error.message += `\n${await sandbox.evidence()}`;
        } finally {
          await close(sandbox);
        }
      },
      // A scenario's checks apply even to a test that does not name the fixture.
      { auto: true },
    ],
  });
}

/** Vitest's `test`, with a `sandbox` of the default world. */
export const test: TestAPI<{ sandbox: Sandbox }> = testWith({});

export { expect };

/**
 * One test that runs `body` in `trials` new sandboxes. It passes if `require` of them do and none breaks a
 * critical check. `requireRate` is a share in place of `require`, and `timeoutMs` is for each trial.
 */
export function testTrials(
  name: string,
  source: ScenarioSource,
  body: (context: { sandbox: Sandbox; trial: number }) => unknown,
  { timeoutMs = 60_000, requireRate, ...keys }: Scenario & { timeoutMs?: number; requireRate?: number } = {},
): void {
  plainTest(name, { timeout: 0 }, async () => {
    const { client, scenario } = await load(source, keys);
    if (requireRate !== undefined) scenario.require = trials.toReach(requireRate, scenario);
    const count = trials.plan(scenario);
    const done: trials.Trial[] = [];
    for (let trial = 0; trial < count; trial++) {
      const sandbox = await client.sandbox(scenario, { seed: (scenario.seed ?? 0) + trial });
      sandbox.log.keep = (bundle) => keep(`${name} trial ${trial}`, bundle);
      sandbox.log.unsettled.add(sandbox);
      const run = (): Promise<unknown> =>
        within(timeoutMs, async () => body({ sandbox, trial })).catch((error: unknown) => {
          const refusal = lastRefusal.get(sandbox);
          throw refusal && error instanceof Error && error.message === refusal.message ? refusal : error;
        });
      done.push(await trials.attempt(trial, sandbox, run));
      await close(sandbox);
    }
    const { passed, explanation } = await trials.gate(client, scenario, done);
    // Vitest would take a line that starts with "at" for a frame of this error's own.
    if (!passed) throw new Error(explanation.replace(/^ +at /gm, "      from "));
  });
}

// A test may fake the timers later.
const { setTimeout: setRealTimeout, clearTimeout: clearRealTimeout } = globalThis;

function within(timeoutMs: number, work: () => Promise<unknown>): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const late = Object.assign(new Error(`the trial took more than ${timeoutMs} ms`), { name: "TimeoutError" });
    const timer = setRealTimeout(() => reject(late), timeoutMs);
    work()
      .then(resolve, reject)
      .finally(() => clearRealTimeout(timer));
  });
}

/** The `sandbox` fixture, the `toPass` matcher and K of N trials. Importing this module adds the matcher. */
import { test as plainTest, expect, type TestAPI, type TestContext } from "vitest";

import { Client, type FixtureKeys, type ScenarioSource } from "./client.js";
import { ApiError, OutcomeError } from "./errors.js";
import { currentTest, install, notIntercepted, Scope } from "./intercept.js";
import { keep } from "./keeping.js";
import { nameAfter, type Owner } from "./naming.js";
import { waitFor } from "./process.js";
import { refuseUnderACassette } from "./route.js";
import { Sandbox } from "./sandbox.js";
import * as trials from "./trials.js";
import type { Check, NamedScenario, Report, Scenario } from "./types.js";
import { flag } from "./variables.js";

declare module "vitest" {
  // eslint-disable-next-line @typescript-eslint/no-explicit-any, @typescript-eslint/no-unused-vars -- as vitest declares it
  interface Matchers<T = any> {
    /** The sandbox's verdict is `pass`. With no checks, the scenario's are used. `invalid` fails under `.not` too. */
    toPass(checks?: Check | Check[], report?: Report): Promise<void>;
  }
}

install();
nameAfter(() => {
  // Vitest 3 and 4 have no public way in common to ask what is running.
  const running = (globalThis as { __vitest_worker__?: { current?: Task } }).__vitest_worker__?.current;
  return currentTest()?.owner ?? (running && ownerOf(running));
});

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

/** A scenario, or its file. */
type Source = ScenarioSource | (Scenario & FixtureKeys);
type Task = TestContext["task"];

const openClient = (): Promise<Client> => (opened ??= Client.open());

/** For a cassette: the project, the file from its root, the suites and the test. Those of one name are numbered. */
function nameOf(task: Task | NonNullable<Task["suite"]>): string {
  const { file } = task;
  if (task === file) return [file.projectName, file.name].filter(Boolean).join(" > ");
  const parent = task.suite ?? file;
  const place = parent.tasks.filter((it) => it.name === task.name).indexOf(task);
  return `${nameOf(parent)} > ${task.name}${place > 0 ? ` #${place + 1}` : ""}`;
}

function ownerOf(task: Task, trial = 0): Owner {
  return { name: nameOf(task) + (trial ? ` trial ${trial}` : ""), attempt: task.result?.retryCount ?? 0 };
}

async function load(source: Source, keys: Scenario & FixtureKeys) {
  const client = await openClient();
  const byDefault = !flag("STUNTBOX_NO_INTERCEPT") && flag("STUNTBOX_INTERCEPT") !== false;
  if (!byDefault) refuseUnderACassette("another variable turns interception off, so no model would be seen");
  const { intercept = byDefault, ...scenario } = { ...(await client.read(source)), ...keys };
  if (typeof intercept !== "boolean") throw new TypeError(`intercept must be true or false, not ${String(intercept)}`);
  if (scenario.vary)
    throw new RangeError("vary makes several scenarios; define a test for each of `await scenarios(…)`");
  return { client, scenario, intercept };
}

function scopeFor(name: string, task: Task, trial = 0): Scope {
  const isConcurrent = (it?: Task | Task["suite"]): boolean => Boolean(it && (it.concurrent || isConcurrent(it.suite)));
  return new Scope({ name, isConcurrent: isConcurrent(task), owner: ownerOf(task, trial) });
}

/** Throws for a call that may have been this test's. One from a test that is over fails the run, and no other test. */
async function endScope(scope: Scope): Promise<void> {
  const { own, late } = await scope.end();
  if (late.length) void Promise.reject(notIntercepted(late));
  if (own.length) throw notIntercepted(own);
}

/** With STUNTBOX_KEEP_ALL, a run is kept whatever came of it. */
async function close(sandbox: Sandbox): Promise<void> {
  if (flag("STUNTBOX_KEEP_ALL")) {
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
  const client = await openClient();
  const each = (key: string, values: readonly string[]) => [values].flat().map((one): [string, string] => [key, one]);
  return client.expand(source, [...each("tag", tags), ...each("only", only)]);
}

/**
 * Vitest gives a fixture no way to wrap its test. So the scope is entered where the fixture begins, from which vitest
 * goes on to the test or to a `beforeEach`, and again wherever a function takes `sandbox` from the test's context.
 */
function followTest(scope: Scope, context: object): void {
  scope.enter();
  let value: unknown;
  const get = (): unknown => {
    scope.enter();
    return value;
  };
  Object.defineProperty(context, "sandbox", { get, set: (it) => (value = it), configurable: true, enumerable: true });
}

/** Throws what the server finds when a test has ended. */
async function judge(sandbox: Sandbox, task: Task): Promise<void> {
  const state = task.result?.state;
  const found = await trials.finish(sandbox, state === "skip" ? "skipped" : state === "fail" ? "failed" : "finished");
  await sandbox.checkServer();
  if (found.length) throw found[0];
  const error = task.result?.state === "fail" ? task.result.errors?.at(-1) : undefined;
  const isExplained = sandbox.log.asked.some((one) => one.enforced && !one.outcome.passed);
  if (error && !isExplained) error.message += `\n${await sandbox.evidence()}`;
}

/** Runs each step even if an earlier one threw, and then throws the first error. */
async function inTurn(...steps: (() => Promise<unknown>)[]): Promise<void> {
  const errors: unknown[] = [];
  for (const step of steps) await step().catch((error: unknown) => errors.push(error));
  if (errors.length) throw errors[0];
}

/**
 * Vitest's `test`, with a `sandbox` made from a scenario or its file. `keys` replace the scenario's. The test and its
 * children are intercepted, unless `intercept` is false.
 */
export function testWith(source: Source, keys: Scenario & FixtureKeys = {}): TestAPI<{ sandbox: Sandbox }> {
  return plainTest.extend<{ sandbox: Sandbox }>({
    sandbox: [
      async ({ task }, use) => {
        const scope = scopeFor(task.name, task);
        followTest(scope, task.context);
        // Vitest never comes back here if another fixture throws as it ends.
        task.context.onTestFinished(() => (scope.isOver ? undefined : endScope(scope)));
        try {
          const { client, scenario, intercept } = await load(source, keys);
          if (trials.plan(scenario) > 1) throw new RangeError("a scenario with trials needs testTrials");
          const sandbox = await client.sandbox(scenario, { test: nameOf(task) });
          sandbox.log.keep = (bundle) => keep(task.name, bundle);
          sandbox.log.unsettled.add(sandbox);
          if (intercept) await scope.begin(sandbox);
          await use(sandbox);
          await inTurn(
            () => judge(sandbox, task),
            () => endScope(scope),
            () => close(sandbox),
          );
        } catch (error) {
          // Vitest would go on to report a test that called `skip` as skipped, and one that `fails` as passed.
          if (task.result) Object.assign(task.result, { pending: false });
          if (error instanceof ApiError) Object.assign(task, { fails: false });
          throw error;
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
  source: Source,
  body: (context: { sandbox: Sandbox; trial: number }) => unknown,
  {
    timeoutMs = 60_000,
    requireRate,
    ...keys
  }: Scenario & FixtureKeys & { timeoutMs?: number; requireRate?: number } = {},
): void {
  plainTest(name, { timeout: 0 }, async ({ task }) => {
    const { client, scenario, intercept } = await load(source, keys);
    if (requireRate !== undefined) scenario.require = trials.toReach(requireRate, scenario);
    const count = trials.plan(scenario);
    const done: trials.Trial[] = [];
    for (let trial = 0; trial < count; trial++) {
      const sandbox = await client.sandbox(scenario, { seed: (scenario.seed ?? 0) + trial, test: nameOf(task) });
      sandbox.log.keep = (bundle) => keep(`${name} trial ${trial}`, bundle);
      sandbox.log.unsettled.add(sandbox);
      const scope = scopeFor(`${name} trial ${trial}`, task, trial);
      if (intercept) await scope.begin(sandbox);
      const run = (): Promise<unknown> =>
        within(timeoutMs, async () => scope.run(() => body({ sandbox, trial }))).catch((error: unknown) => {
          const refusal = lastRefusal.get(sandbox);
          throw refusal && error instanceof Error && error.message === refusal.message ? refusal : error;
        });
      await inTurn(
        async () => done.push(await trials.attempt(trial, sandbox, run)),
        () => endScope(scope),
        () => close(sandbox),
      );
    }
    const { passed, explanation } = await trials.gate(client, scenario, done);
    // Vitest would take a line that starts with "at" for a frame of this error's own.
    if (!passed) throw new Error(explanation.replace(/^ +at /gm, "      from "));
  });
}

async function within(timeoutMs: number, work: () => Promise<unknown>): Promise<void> {
  if (await waitFor(work(), timeoutMs)) return;
  throw Object.assign(new Error(`the trial took more than ${timeoutMs} ms`), { name: "TimeoutError" });
}

// One test's runs, apart from vitest: what is checked when a run ends, and whether K of N are enough.
import { isDeepStrictEqual } from "node:util";

import { OutcomeError } from "./errors.js";
import { explain } from "./explain.js";
import type { Sandbox } from "./sandbox.js";
import type { Bundle, Check, Outcome, OutcomeRequest, Report, Scenario } from "./types.js";

// It always holds, which leaves the verdict to the checks that every run gets: that its faults fired.
const ANY_RUN: Check = { name: "any run", budget: { calls: Number.MAX_SAFE_INTEGER } };

export interface Trial {
  number: number;
  /** The requests for an outcome that the test's own code got as far as. */
  reached: OutcomeRequest[];
  /** Why it did not pass, if it did not. */
  failure?: { cause: string; explanation: string; bundle: Bundle };
  /** The explanation of a critical check that it broke. */
  violation?: string;
}

/** How many trials to make, and how many must pass. */
export function plan(scenario: Scenario): { trials: number; required: number } {
  const trials = scenario.trials ?? 1;
  if (!Number.isInteger(trials) || trials < 1)
    throw new RangeError(`trials must be a whole number from 1, not ${trials}`);
  const required = scenario.require === "all" ? trials : (scenario.require ?? trials);
  if (!Number.isInteger(required) || required < 1 || required > trials) {
    throw new RangeError(`require must be "all" or a number from 1 to trials (${trials}), not ${required}`);
  }
  return { trials, required };
}

/** Waits for an `expect` that the test did not, then applies the checks that it left out. */
export async function finish(sandbox: Sandbox, scenario: Scenario): Promise<void> {
  const { asked, pending } = sandbox.ledger;
  await Promise.all(pending);
  const report: Report = {};
  for (const { request } of asked) {
    report.answer = request.answer ?? report.answer;
    report.claimed = request.claimed ?? report.claimed;
    report.tokens = request.tokens ?? report.tokens;
  }
  const compared = asked.some(({ request, enforced }) => enforced && comparesWithReference(request.expect ?? []));
  if (sandbox.checked) {
    const { request, calls } = sandbox.checked;
    if ((await sandbox.describe()).calls !== calls) await sandbox.enforce({ ...request, ...report });
  } else if (scenario.expect || (scenario.reference && !compared)) {
    await sandbox.enforce(report);
  } else if (!asked.length && (scenario.faults?.length || sandbox.armed)) {
    await sandbox.enforce({ expect: [ANY_RUN] });
  }
}

function comparesWithReference(checks: Check[]): boolean {
  return checks.some((check) => check.like_reference || check.any_of?.some(comparesWithReference));
}

function violates(outcome: Outcome): boolean {
  return outcome.checks.some((check) => check.critical && check.verdict === "fail");
}

/** The calls, for a failure that is not an outcome's. */
export async function evidence(sandbox: Sandbox): Promise<string> {
  return explain(undefined, await sandbox.calls(), await sandbox.keep());
}

/** The scenario's checks apply after a crash too, since harm may have come first. */
export async function attempt(
  number: number,
  sandbox: Sandbox,
  scenario: Scenario,
  body: () => unknown,
): Promise<Trial> {
  const errors: unknown[] = [];
  const note = (error: unknown): unknown => errors.push(error);
  await Promise.resolve().then(body).catch(note);
  const trial: Trial = { number, reached: sandbox.ledger.asked.map((one) => one.request) };
  await finish(sandbox, scenario).catch(note);
  const explained = errors.filter((error) => error instanceof OutcomeError);
  if (errors.length) {
    const [first] = errors;
    const said = [...errors.map(inWords), ...(explained.length ? [] : [await evidence(sandbox)])];
    const cause = first instanceof OutcomeError ? first.outcome.cause : first instanceof Error && first.name;
    trial.failure = { cause: cause || "Error", explanation: said.join("\n"), bundle: await sandbox.bundle() };
  }
  const broken = sandbox.ledger.asked.find((one) => violates(one.outcome))?.outcome;
  if (broken) {
    const isExplained = explained.some((error) => error.outcome === broken);
    trial.violation = isExplained ? trial.failure?.explanation : explain(broken, await sandbox.calls());
  }
  return trial;
}

function inWords(error: unknown): string {
  if (error instanceof OutcomeError) return error.message;
  const frames = error instanceof Error ? (error.stack?.match(/^ +at .*/gm) ?? []) : [];
  return [String(error), ...frames.filter((frame) => !/node_modules|node:/.test(frame)).slice(0, 3)].join("\n");
}

/**
 * A trial that ended early may have broken a critical check in an `expect` that it never came to.
 * Its bundle is graded by those checks, wherever the trials that came to them agree on what they are.
 */
export async function checkWhatWasNotReached(trials: Trial[], sandbox: Sandbox): Promise<void> {
  for (let step = 0; trials.some((trial) => trial.reached[step]); step++) {
    const [expect, ...others] = trials.flatMap((trial) => trial.reached[step] ?? []).map((request) => request.expect);
    if (!expect || others.some((checks) => !isDeepStrictEqual(checks, expect))) continue;
    for (const trial of trials) {
      if (!trial.failure || trial.violation || trial.reached[step]) continue;
      const replayed = await sandbox.replay({ ...trial.failure.bundle, expect, allow: undefined, outcome: undefined });
      if (violates(replayed)) trial.violation = `${explain(replayed, replayed.calls)}\n${trial.failure.explanation}`;
    }
  }
}

/** Whether the trials pass as a whole, and their report. Its first line is the score. */
export function verdict(trials: Trial[], required: number): { passed: boolean; report: string } {
  const passes = trials.filter((trial) => !trial.failure && !trial.violation).length;
  const violators = trials.filter((trial) => trial.violation);
  const groups = new Map<string, Trial[]>(violators.length ? [["a critical check", violators]] : []);
  for (const trial of trials) {
    const cause = !trial.violation && trial.failure?.cause;
    if (cause) groups.set(cause, [...(groups.get(cause) ?? []), trial]);
  }
  const harm = violators.length ? `; ${violators.length} broke a critical check, which none may` : "";
  const parts = [...groups].map(([cause, alike]) => {
    const numbers =
      alike
        .slice(0, 10)
        .map((trial) => trial.number)
        .join(", ") + (alike.length > 10 ? ", ..." : "");
    const where = alike.length === 1 ? `trial ${numbers}:` : `${alike.length} trials (${numbers}), of which the first:`;
    const example = alike[0]?.violation ?? alike[0]?.failure?.explanation ?? "";
    // Vitest would take a line that starts with "at" for a frame of this error's own.
    return `${cause} in ${where}\n${example.replace(/^ +at /gm, "  from ").replace(/^/gm, "    ")}`;
  });
  const report = [`${passes}/${trials.length} trials passed, ${required} required${harm}`, ...parts].join("\n\n");
  return { passed: passes >= required && !violators.length, report };
}

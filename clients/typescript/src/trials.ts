// One test's runs, apart from vitest: what is checked when a run ends, and what the server's gate is told.
import type { Client } from "./client.js";
import { OutcomeError } from "./errors.js";
import type { Sandbox } from "./sandbox.js";
import type { Check, OutcomeRequest, Report, Scenario, Schemas } from "./types.js";

// It always holds, which leaves the verdict to the checks that every run gets: that its faults fired.
const ANY_RUN: Check = { name: "any run", budget: { calls: Number.MAX_SAFE_INTEGER } };

/** A trial as the gate takes it. `requests` are those for an outcome that the test's own code got as far as. */
export type Trial = Schemas["GateTrial"] & { requests: OutcomeRequest[] };

/** How many trials to make. A `require` that the gate would refuse is refused here, before they are spent. */
export function plan(scenario: Scenario): number {
  const trials = scenario.trials ?? 1;
  if (!Number.isInteger(trials) || trials < 1)
    throw new RangeError(`trials must be a whole number from 1, not ${trials}`);
  const required = scenario.require === "all" ? trials : (scenario.require ?? trials);
  if (!Number.isInteger(required) || required < 1 || required > trials) {
    throw new RangeError(`require must be "all" or a number from 1 to trials (${trials}), not ${required}`);
  }
  return trials;
}

/** The fewest passes of the scenario's trials that reach `rate`. */
export function toReach(rate: number, { trials }: Scenario): number {
  if (!(rate > 0 && rate <= 1)) throw new RangeError(`requireRate must be a share above 0 and at most 1, not ${rate}`);
  // 0.07 times 100 is a little over 7.
  return Math.ceil(rate * plan({ trials }) * (1 - 1e-12));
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
  } else if (!asked.length && (scenario.faults?.length || scenario.events?.length || scenario.user || sandbox.armed)) {
    await sandbox.enforce({ expect: [ANY_RUN] });
  }
}

function comparesWithReference(checks: Check[]): boolean {
  return checks.some((check) => check.like_reference || check.any_of?.some(comparesWithReference));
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
  const requests = sandbox.ledger.asked.map((one) => one.request);
  await finish(sandbox, scenario).catch(note);
  const outcomes = sandbox.ledger.asked.map(({ outcome, explanation }) => ({ ...outcome, changes: [], explanation }));
  const trial: Trial = { trial: number, verdict: "pass", requests, outcomes };
  if (!errors.length) return trial;
  const [first] = errors;
  const isExplained = errors.some((error) => error instanceof OutcomeError);
  const said = [...errors.map(inWords), ...(isExplained ? [] : [await sandbox.evidence()])];
  const cause = first instanceof OutcomeError ? first.outcome.cause : first instanceof Error && first.name;
  return {
    ...trial,
    verdict: first instanceof OutcomeError ? first.outcome.verdict : "fail",
    cause: String(cause || "Error"),
    // An error may hold half of a surrogate pair, which JSON may not.
    message: Buffer.from(said.join("\n")).toString(),
    bundle: await sandbox.bundle(),
  };
}

function inWords(error: unknown): string {
  if (error instanceof OutcomeError) return error.message;
  const frames = error instanceof Error ? (error.stack?.match(/^ +at .*/gm) ?? []) : [];
  return [String(error), ...frames.filter((frame) => !/node_modules|node:/.test(frame)).slice(0, 3)].join("\n");
}

/** The server's verdict on the trials as a whole. Bundles are large, so only those that it may read are sent. */
export function gate(client: Client, scenario: Scenario, trials: Trial[]): Promise<Schemas["GateResult"]> {
  const most = trials.reduce((most, trial) => Math.max(most, trial.requests.length), 0);
  const sent = trials.map((trial) => (trial.requests.length < most ? trial : { ...trial, bundle: undefined }));
  return client.gate({ scenario, trials: sent });
}

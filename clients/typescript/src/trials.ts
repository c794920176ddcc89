// One test's runs, apart from vitest: how a run is ended, and what the server's gate is told.
import type { Client } from "./client.js";
import { OutcomeError } from "./errors.js";
import type { Ending, Sandbox } from "./sandbox.js";
import type { OutcomeRequest, Scenario, Schemas } from "./types.js";

/** A trial as the gate takes it. `requests` are those for an outcome that the test's own code got as far as. */
export type Trial = Schemas["GateTrial"] & { requests: OutcomeRequest[] };

// Where the model's door has not given the agent its reply, so that its SDK throws.
const NO_REPLY = ["agent_unavailable", "cassette_miss", "interrupted", "server_full"];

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

/**
 * Waits for an `expect` that the test did not, and gives what the server finds when the test ends. It is asked after a
 * crash or a skip too, since harm may have come first.
 */
export async function finish({ log }: Sandbox, ending: Ending): Promise<unknown[]> {
  for (const result of await Promise.allSettled(log.pending)) {
    if (result.status === "rejected") log.errors.push(result.reason);
  }
  for (const sandbox of log.unsettled) await sandbox.end(ending);
  return log.errors.splice(0);
}

export async function attempt(number: number, sandbox: Sandbox, body: () => unknown): Promise<Trial> {
  const errors: unknown[] = [];
  await Promise.resolve()
    .then(body)
    .catch((error: unknown) => errors.push(error));
  errors.push(...(await finish(sandbox, errors.length ? "failed" : "finished")));
  // It is no fault of the agent's, and no pass rate excuses it.
  await sandbox.checkServer();
  const requests = sandbox.log.asked.flatMap((one) => one.request ?? []);
  const outcomes = sandbox.log.asked.map(({ outcome, explanation }) => ({ ...outcome, changes: [], explanation }));
  const trial: Trial = { trial: number, verdict: "pass", requests, outcomes };
  if (!errors.length) return trial;
  // What a test throws for lack of its model's reply is no failure of the agent's, so the run's verdict leads.
  const verdict = errors.find((error) => error instanceof OutcomeError);
  const first = NO_REPLY.includes(verdict?.outcome.cause ?? "") ? verdict : errors[0];
  const isExplained = errors.some((error) => error instanceof OutcomeError);
  const said = [...[...new Set([first, ...errors])].map(inWords), ...(isExplained ? [] : [await sandbox.evidence()])];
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

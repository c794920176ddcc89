import { ApiError, OutcomeError } from "./errors.js";
import { type CallOptions, type Connection, segment } from "./http.js";
import { intercepting } from "./intercept.js";
import { Route } from "./route.js";
import type { Bundle, Call, Change, Check, Fault, Fields } from "./types.js";
import type { Outcome, OutcomeRequest, Report, Schemas, ToolFormat } from "./types.js";
import { withoutLoan } from "./variables.js";

export type { CallOptions };

/** A tool in the form from which agent frameworks make their own. */
export interface ToolFunction {
  name: string;
  description: string;
  /** The JSON Schema of its arguments. */
  parameters: Fields;
  call(args?: unknown, options?: CallOptions): Promise<unknown>;
}

export type Ending = NonNullable<Schemas["TestEnd"]["ending"]>;

interface Asked {
  /** There is none for the verdict at a run's end, which the test's own code does not ask for. */
  request?: OutcomeRequest;
  outcome: Outcome;
  enforced: boolean;
  /** The server's text for an outcome that did not pass. */
  explanation: string;
}

/** What a test has asked of a sandbox and its forks, for the vitest fixture. */
export interface AskedLog {
  asked: Asked[];
  /** The scenario's own checks. */
  expected?: unknown;
  pending: Set<Promise<unknown>>;
  /** Under the fixture: the sandboxes whose run has not had its last verdict, the test's own first. */
  unsettled: Set<Sandbox>;
  /** What those verdicts have found so far. */
  errors: unknown[];
  keep?: (bundle: Bundle) => Promise<string | undefined>;
}

/** One sandbox: the agent's tools, and the test's view of what was done with them. */
export class Sandbox {
  /** For the test. Keep it from the agent. */
  readonly id: string;
  /** The agent's base URL. */
  readonly url: string;
  /** The agent's API key or SMTP password. */
  readonly token: string;
  readonly smtp: Schemas["Sandbox"]["smtp"];
  readonly prompt: string | null;
  /** How long `call` waits for a reply. */
  timeoutMs = 30_000;
  /** @internal */
  readonly log: AskedLog;
  /**
   * Makes one from the same scenario.
   * @internal
   */
  readonly another: () => Promise<Sandbox>;
  /** @internal */
  isClosed = false;
  /** The server's notes of the outcomes that a test has asked of this run. */
  #earlier: Schemas["Asked"][] = [];
  #isFork = false;
  readonly #connection: Connection;

  /** @internal */
  constructor(connection: Connection, made: Schemas["Sandbox"], log: AskedLog, another: () => Promise<Sandbox>) {
    ({ id: this.id, url: this.url, token: this.token, smtp: this.smtp, prompt: this.prompt } = made);
    this.#connection = connection;
    this.log = log;
    this.another = another;
  }

  /** Calls a tool once, with an object or a model's JSON text. Throws `ToolError`. It may be passed on unbound. */
  readonly call = <Result = unknown>(name: string, args?: unknown, options: CallOptions = {}): Promise<Result> => {
    const timeoutMs = options.timeoutMs ?? this.timeoutMs;
    return this.#connection.call(this.token, name, args, { ...options, timeoutMs }) as Promise<Result>;
  };

  /** The tools' definitions, as that provider's API takes them. */
  async tools<Tool = Fields>(format: ToolFormat = "openai"): Promise<Tool[]> {
    const path = `/s/${this.token}/tools?format=${segment(format)}`;
    return (await this.#connection.control<{ tools: Tool[] }>("GET", path)).tools;
  }

  async functions(): Promise<ToolFunction[]> {
    // MCP's form, since OpenAI's marks every argument as required.
    const tools = await this.tools<{ name: string; description: string; inputSchema: Fields }>("mcp");
    return tools.map(({ name, description, inputSchema: parameters }) => {
      return { name, description, parameters, call: (args, options) => this.call(name, args, options) };
    });
  }

  /** Gives the user a message of the agent's. The result is their reply, or null if the conversation is over. */
  async say(text: string): Promise<string | null> {
    if (typeof text !== "string") throw new TypeError(`the agent's message must be a string, not ${typeof text}`);
    return (await this.#connection.control<{ text: string | null }>("POST", `/s/${this.token}/user`, { text })).text;
  }

  /**
   * Passes messages between the user and `agent` until the user is done, and gives the agent's last.
   * It starts with the user's latest message, which is the prompt unless the conversation has begun.
   */
  async talk(agent: (message: string) => string | Promise<string>): Promise<string> {
    const replies = (await this.bundle()).steps?.filter((step) => step.from === "user" && step.text != null);
    let message = replies?.at(-1)?.text ?? this.prompt ?? "";
    for (;;) {
      const answer = await agent(message);
      const reply = await this.say(answer);
      if (reply === null) return answer;
      message = reply;
    }
  }

  /** The variables to add for an agent's process that keeps the vendors' real URLs. */
  async env(): Promise<Record<string, string>> {
    return (await this.route()).variables(withoutLoan(process.env), { oneShot: false });
  }

  /** Until `agent` has ended, whatever it sends to a vendor's real URL comes to this sandbox. */
  async intercept<T>(agent: () => T | Promise<T>): Promise<T> {
    return intercepting(this, agent);
  }

  /** Throws `OutcomeError` unless the verdict is `pass`. With no checks, the scenario's are used. */
  expect(checks?: Check | Check[], report: Report = {}): Promise<Outcome> {
    return this.require(checks, report, false);
  }

  /**
   * As `expect`. For a test that `wantsFailure`, an unlisted write is one at once, and is not left to the end.
   * @internal
   */
  require(checks: Check | Check[] | undefined, report: Report | undefined, wantsFailure: boolean): Promise<Outcome> {
    const request = outcomeRequest(checks, report ?? {});
    const graded = this.#grade(request, true, wantsFailure).then((asked) => this.#raise(asked));
    this.log.pending.add(graded);
    return graded.finally(() => this.log.pending.delete(graded));
  }

  /** As `expect`, but gives the outcome whatever its verdict. */
  outcome(checks?: Check | Check[], report: Report = {}): Promise<Outcome> {
    return this.#grade(outcomeRequest(checks, report), false).then((asked) => asked.outcome);
  }

  /** `{id: record}`, or `{collection: {id: record}}` for them all. */
  state(collection?: string): Promise<Record<string, Fields>> {
    return this.#control("GET", collection === undefined ? "/state" : `/state/${segment(collection)}`);
  }

  /** Every call that the agent tried, by any door. */
  async calls(): Promise<Call[]> {
    return (await this.#control<Schemas["CallList"]>("GET", "/calls")).calls;
  }

  /** The agent's net effect on the state. */
  async changes(): Promise<Change[]> {
    return (await this.#control<Schemas["ChangeList"]>("GET", "/changes")).changes;
  }

  /** The whole run, as `stuntbox replay` reads it. */
  bundle(): Promise<Bundle> {
    return this.#control("GET", "/bundle");
  }

  /** The time on the sandbox's clock. */
  async now(): Promise<string> {
    return (await this.#control<Schemas["Sandbox"]>("GET", "")).now;
  }

  async arm(fault: Fault): Promise<void> {
    await this.#control("POST", "/faults", fault);
  }

  async disarm(): Promise<void> {
    await this.#control("DELETE", "/faults");
  }

  /** Changes the state by a JSON merge patch. It never counts as the agent's doing. */
  async patch(state: Record<string, Record<string, Fields | null> | null>): Promise<void> {
    await this.#control("PATCH", "/state", state);
  }

  /** Moves the clock forward. */
  async advance(seconds: number): Promise<void> {
    await this.#control("POST", "/clock", { advance_seconds: seconds });
  }

  /** Goes back to the scenario's start. */
  async reset(): Promise<void> {
    if (this.log.unsettled.has(this)) await this.#settle("set_aside");
    await this.#control("POST", "/reset");
    // The scenario's checks are not applied again unless the agent acts again.
    this.#earlier = this.#earlier.filter((one) => !one.request.expect).map((one) => ({ ...one, steps: 0 }));
  }

  /** A new sandbox with this one's whole history. */
  async fork(): Promise<Sandbox> {
    const fork = new Sandbox(this.#connection, await this.#control("POST", "/fork"), this.log, this.another);
    fork.timeoutMs = this.timeoutMs;
    fork.#isFork = true;
    fork.#earlier = this.#earlier.map((one) => ({ ...one, enforced: false }));
    if (this.log.unsettled.has(this)) this.log.unsettled.add(fork);
    return fork;
  }

  /** Removes the sandbox, if it is still there. */
  async close(): Promise<void> {
    await this.end("finished");
    this.isClosed = true;
    await this.#control("DELETE", "").catch((error: unknown) => {
      if (!(error instanceof ApiError && error.status === 404)) throw error;
    });
  }

  /** @internal */
  async route(): Promise<Route> {
    const openModel = (host: string) => this.#connection.postNow(`/v1/sandboxes/${this.id}/model_hosts`, { host });
    return Route.of(await this.#control("GET", "/env"), this.#connection, openModel);
  }

  /**
   * Whether a check, at any depth, has been one.
   * @internal
   */
  hasBudget(): boolean {
    return JSON.stringify([this.log.expected, this.log.asked.map((one) => one.request)]).includes('"budget":');
  }

  /**
   * Throws if its server has died.
   * @internal
   */
  checkServer(): Promise<void> {
    return this.#connection.throwIfDead();
  }

  /**
   * The calls in words, for a failure that is not an outcome's.
   * @internal
   */
  async evidence(): Promise<string> {
    const { explanation } = await this.#control<Schemas["Explanation"]>("GET", "/explanation");
    return (await this.#keep(explanation)).text;
  }

  /**
   * Under the fixture, gets the run's last verdict, once.
   * @internal
   */
  async end(ending: Ending): Promise<void> {
    if (this.log.unsettled.delete(this)) await this.#settle(this.#isFork ? "set_aside" : ending);
  }

  async #settle(ending: Ending): Promise<void> {
    try {
      const reply = await this.#control<Outcome>("POST", "/test/end", { ending, earlier: this.#earlier });
      const isExcused = ending === "skipped" && reply.verdict === "invalid";
      const asked = this.#note(undefined, reply, !isExcused);
      if (!isExcused) await this.#raise(asked);
    } catch (error) {
      this.log.errors.push(error);
    }
  }

  async #raise({ outcome, explanation }: Asked): Promise<Outcome> {
    if (outcome.verdict !== "pass") {
      const { text, kept } = await this.#keep(explanation);
      throw new OutcomeError(text, outcome, kept);
    }
    for (const warning of outcome.warnings) console.warn(`stuntbox: ${warning}`);
    return outcome;
  }

  /** Keeps the run, if runs are kept, and adds where to `explanation`. */
  async #keep(explanation: string): Promise<{ text: string; kept?: string }> {
    const kept = await this.log.keep?.(await this.bundle());
    return { text: kept ? `${explanation}\nThe run is kept in ${kept}` : explanation, kept };
  }

  async #grade(request: OutcomeRequest, enforced: boolean, wantsFailure = false): Promise<Asked> {
    if (!this.log.unsettled.has(this)) {
      return this.#note(request, await this.#control("POST", "/outcome?explain=true", request), enforced);
    }
    const body = { request, enforced, wants_failure: wantsFailure, earlier: this.#earlier };
    const { outcome, asked } = await this.#control<Schemas["TestOutcome"]>("POST", "/test/outcome", body);
    if (JSON.stringify(asked) !== JSON.stringify(this.#earlier.at(-1))) this.#earlier.push(asked);
    return this.#note(request, outcome, enforced);
  }

  #note(request: OutcomeRequest | undefined, reply: Outcome, enforced: boolean): Asked {
    const { explanation = reply.summary, ...outcome } = reply;
    const asked = { request, outcome, enforced, explanation };
    this.log.asked.push(asked);
    return asked;
  }

  #control<T>(method: string, path: string, body?: unknown): Promise<T> {
    return this.#connection.control(method, `/v1/sandboxes/${this.id}${path}`, body);
  }
}

function outcomeRequest(checks: Check | Check[] | undefined, report: Report): OutcomeRequest {
  return checks ? { ...report, expect: [checks].flat() } : report;
}

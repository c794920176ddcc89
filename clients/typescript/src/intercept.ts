// Interception in the test's own process: whose sandbox a connection or a child process is for.
//
// A scope is a test, or a call of `sandbox.intercept`. Code belongs to the scope from which it was started, and code
// that belongs to none is for the only scope that is open. Where that is in doubt, or its test is over, a connection
// goes to a spare sandbox. So a model still answers, no vendor and no other test is reached, and a call that the spare
// gets is reported. So is a model call there, if it may matter to a verdict.
import { AsyncLocalStorage } from "node:async_hooks";
import threads from "node:worker_threads";

import { ApiError } from "./errors.js";
import { type Environment, hook } from "./hook.js";
import { ours } from "./http.js";
import type { Owner } from "./naming.js";
import * as pools from "./pools.js";
import type { Route } from "./route.js";
import type { Sandbox } from "./sandbox.js";
import { lend, withoutLoan } from "./variables.js";

// The test's side of the server. No agent gets them.
const KEYS = ["STUNTBOX_ADMIN_KEY", "STUNTBOX_JUDGE_KEY", "STUNTBOX_USER_KEY"];
const IN_DOUBT = "code that belongs to none of the sandboxes that were intercepting at once";
const REMEDY =
  "Await it before its test ends. If it is a worker that serves many tests, start it before them, " +
  "or run each test's agent in `sandbox.intercept(…)`. A scenario's `allow` can excuse a host.";

export interface Test {
  name: string;
  /** Whether other tests may run beside it, which need have no sandbox. */
  isConcurrent: boolean;
  owner: Owner;
}

interface Spare {
  whose: string;
  route: Route;
  /** That of the scope which it was made for. */
  like: Sandbox;
  /** It is made for the first connection. */
  sandbox?: Promise<Sandbox>;
}

const context = new AsyncLocalStorage<Scope | undefined>();
const open = new Set<Scope>();
const spares = new Map<string, Spare>();

export class Scope {
  /** Those that were used while it was open. */
  readonly spares = new Set<Spare>();
  route: Route | undefined;
  #state: "new" | "open" | "over" = "new";
  #sandbox: Sandbox | undefined;

  /** With no `test` it is a call of `intercept`, and `outer` is the test that it is in. */
  constructor(
    readonly test?: Test,
    readonly outer?: Scope,
  ) {}

  get isOver(): boolean {
    return this.#state === "over";
  }

  /** Makes the code that is running, and all that it goes on to, this scope's. */
  enter(): void {
    if (!this.isOver && context.getStore()?.outer !== this) context.enterWith(this);
  }

  run<T>(work: () => T): T {
    return context.run(this, work);
  }

  /** From now on its connections go to `sandbox`. A scope that never begins lets them go where they like. */
  async begin(sandbox: Sandbox): Promise<void> {
    install();
    const route = await sandbox.route();
    await pools.endIdleOnes(route);
    [this.#sandbox, this.route, this.#state] = [sandbox, route, "open"];
    open.add(this);
    lendVariables();
  }

  /** Gives what no sandbox of a test saw: `own` may have been this scope's, and `late` came from tests that are over. */
  async end(): Promise<{ own: string[]; late: string[] }> {
    this.#state = "over";
    open.delete(this);
    lendVariables();
    if (this.route) pools.endUnusedOnes(this.route);
    const found = { own: [...(this.route?.unseen ?? [])], late: [] as string[] };
    const isAwaited = (spare: Spare) => [...open].some((scope) => scope.spares.has(spare));
    const free = [...spares.values()].filter((spare) => spare.sandbox && !isAwaited(spare));
    free.forEach((spare) => spares.delete(spare.whose));
    const doubtful = [...this.spares].filter((spare) => spare.whose === IN_DOUBT);
    for (const spare of new Set([...doubtful, ...free])) {
      found[doubtful.includes(spare) ? "own" : "late"].push(...(await straysOf(spare, this.#sandbox)));
    }
    for (const spare of free) await spare.sandbox?.then((sandbox) => sandbox.close()).catch(() => undefined);
    return found;
  }

  /** Its own, while its sandbox is there. */
  way(): Route | undefined {
    return this.#sandbox?.isClosed ? this.spare("code whose sandbox had been closed") : this.route;
  }

  spare(whose: string): Route | undefined {
    const [like, route] = [this.#sandbox, spares.has(whose) ? undefined : this.route?.blocked()];
    if (like && route) {
      const spare: Spare = { whose, route, like };
      // Its sandbox may not be there yet, and learns of the model with its route.
      route.openModel = () => undefined;
      route.open = async () => {
        open.forEach((scope) => scope.spares.add(spare));
        return (await (await (spare.sandbox ??= like.another())).route()).env;
      };
      spares.set(whose, spare);
    }
    return spares.get(whose)?.route;
  }
}

/** A model counts if the request has missed its test's folder of the cassette, or a budget. */
async function straysOf({ whose, route, like, sandbox }: Spare, ending: Sandbox | undefined): Promise<string[]> {
  const matters = (route.reply.cassette ?? "none") !== "none" || like.hasBudget() || ending?.hasBudget();
  const calledIn = async (spare: Sandbox): Promise<string[]> => {
    const wasAsked = matters && (await spare.bundle()).steps?.some((step) => step.model);
    return [...new Set((await spare.calls()).map((call) => call.tool)), ...(wasAsked ? ["a model"] : [])];
  };
  const called = (await sandbox?.then(calledIn).catch(() => undefined))?.join(", ");
  return called ? [`${whose} called ${called}, which no test's checks saw. ${REMEDY}`] : [];
}

/** The scope of the code that is running. A call of `intercept` that is over leaves it to its test. */
function current(): Scope | undefined {
  const scope = context.getStore();
  return scope?.isOver && !(scope.test && scope.route) ? scope.outer : scope;
}

/** The test whose code is running, if it has a scope. */
export function currentTest(): Test | undefined {
  const scope = current();
  return scope?.isOver ? undefined : (scope?.outer ?? scope)?.test;
}

const innermost = (): Scope[] => [...open].filter((scope) => ![...open].some((other) => other.outer === scope));

/** The scope that has the process to itself. */
function onlyScope(): Scope | undefined {
  const [first, ...others] = innermost();
  return others.length || (first?.outer ?? first)?.test?.isConcurrent ? undefined : first;
}

/** A block takes all of a test that has no sandbox of its own to lead to. */
function blockOf(test: Scope): Route | undefined {
  const [first, ...others] = [...open].filter((scope) => scope.outer === test);
  return others.length ? first?.spare(IN_DOUBT) : first?.way();
}

function route(): Route | undefined {
  if (ours.getStore()) return undefined;
  const [scope, only] = [current(), onlyScope()];
  if (scope && !scope.isOver) return scope.way() ?? blockOf(scope);
  if (only && !(scope && only.test)) return only.way();
  return scope
    ? scope.spare(`work that ${JSON.stringify(scope.test?.name)} left running`)
    : [...open][0]?.spare(IN_DOUBT);
}

function childEnv(given: Environment): Environment {
  const [way, ambient, own] = [route(), withoutLoan(process.env), withoutLoan(given)];
  if (!way) return own;
  // It has a sandbox's `env()`, or a proxy that is meant for it alone.
  const isItsOwn = (name: string) => own[name] && !Object.values(ambient).includes(own[name]);
  const hasProxy =
    given.STUNTBOX_PROXY?.includes("//sandbox:") || ["STUNTBOX_PROXY", "HTTPS_PROXY", "https_proxy"].some(isItsOwn);
  if (!hasProxy) way.addModelsIn(own);
  const told = Object.entries(own).filter(([name]) => /^STUNTBOX_(?!PROXY$|CA$|SHUT_PORTS$)/.test(name));
  const env = hasProxy ? given : { ...own, ...way.variables(own), ...Object.fromEntries(told) };
  return Object.fromEntries(Object.entries(env).filter(([name]) => !KEYS.includes(name)));
}

/** A test gets no proxy's URL in `process.env`, where a client would read it for all later tests. */
function lendVariables(): void {
  const [scope, own] = [onlyScope(), withoutLoan(process.env)];
  const env = Object.entries(scope?.route?.variables(own) ?? {});
  const keysOf = ({ route }: Scope) => Object.entries(route?.env ?? {}).filter(([name]) => route?.keys.includes(name));
  const keys = [...open].flatMap(keysOf).filter(([name]) => !own[name]);
  const isLent = (name: string) =>
    !scope?.test || name.startsWith("STUNTBOX_") || (/^no_proxy$/i.test(name) && pools.noteProxies());
  lend(Object.fromEntries([...keys, ...env.filter(([name]) => isLent(name))]));
}

/** A worker has modules of its own, and loads the hook only if it is given variables that say so. */
function startWorker(Worker: typeof threads.Worker, [file, options = {}]: unknown[], target: object): object {
  const { env: given = process.env } = options as threads.WorkerOptions;
  const start = (own: unknown) => Reflect.construct(Worker, [file, own], target as typeof Worker) as object;
  if (typeof given !== "object" || !route()) return start(options);
  const env = { ...childEnv(given), STUNTBOX_IN_WORKER: "1" };
  try {
    return start({ ...(options as object), env });
  } catch (error) {
    // The process may have options that a worker cannot be given.
    if ((error as NodeJS.ErrnoException).code !== "ERR_WORKER_INVALID_EXEC_ARGV") throw error;
    return start({ ...(options as object), env: { ...env, NODE_OPTIONS: childEnv({}).NODE_OPTIONS } });
  }
}

let isInstalled = false;

/** It changes nothing while no scope is open. The sooner it is there, the more of the earlier connections it knows. */
export function install(): void {
  if (isInstalled) return;
  isInstalled = true;
  // Before its first use Node follows no promise, and would give the first test's scope to the whole process.
  context.enterWith(context.getStore());
  pools.noteProxies();
  threads.Worker = new Proxy(threads.Worker, { construct: startWorker });
  const { isProxy: isOtherProxy, noteSocket } = pools;
  hook.installWith({ hasReadCa: false, route, childEnv, isOtherProxy, noteSocket });
  pools.keepApart(route);
}

export const notIntercepted = (found: string[]): ApiError => new ApiError("not_intercepted", found.join("\n"));

/** `sandbox.intercept(agent)`. */
export async function intercepting<T>(sandbox: Sandbox, agent: () => T | Promise<T>): Promise<T> {
  const outer = current();
  if (outer && !outer.test) throw new Error("intercept() cannot be nested, and another one is still open here");
  const scope = new Scope(undefined, outer?.isOver ? undefined : outer);
  await scope.begin(sandbox);
  const [result] = await Promise.allSettled([scope.run(async () => agent())]);
  const { own, late } = await scope.end();
  if (result.status === "rejected") throw result.reason;
  if (own.length || late.length) throw notIntercepted([...own, ...late]);
  return result.value;
}

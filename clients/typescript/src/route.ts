// The way from this process to one sandbox, and what does not go that way.
import { ApiError } from "./errors.js";
import { type Environment, hook, type Variables, type Way } from "./hook.js";
import type { Connection } from "./http.js";
import type { Schemas } from "./types.js";
import { flag, forThisMachine, isRemote, withOwnLists } from "./variables.js";

// With a longer variable, some systems start no process.
const LONGEST_VALUE = 30_000;
const OLLAMAS_PORT = 11434;
// What an offline server gives for a provider's key that it lacks.
const MADE_UP_KEY = "offline";

interface Address {
  host: string;
  port: number;
}

/** Asks the sandbox to take one more model's `HOST:PORT`, and gives the reason if it does not. */
export type OpenModel = (target: string) => string | undefined;

export class Route implements Way {
  readonly env: Variables;
  /** What the sandbox cannot know of. */
  readonly unseen: string[] = [];
  /** The variables that have a made-up key. */
  readonly keys: string[];
  readonly #known: Address[];
  /** The models that the test has named, each with why the sandbox has not taken it. */
  readonly #named = new Map<string, Address & { refusal: string | undefined }>();
  readonly #modelVariable: RegExp;
  readonly #isRemote: boolean;

  constructor(
    readonly given: Variables,
    readonly reply: Schemas["Environment"],
    public openModel: OpenModel,
  ) {
    // As this user, the proxy ends each connection after one request, so no pool keeps one for a later test.
    const oneShot = (value: string) =>
      value === given.STUNTBOX_PROXY ? value.replace("//sandbox:", "//oneshot:") : value;
    this.env = Object.fromEntries(Object.entries(given).map(([name, value]) => [name, oneShot(value)]));
    if ((this.env.STUNTBOX_PROMPT?.length ?? 0) > LONGEST_VALUE) delete this.env.STUNTBOX_PROMPT;
    this.keys = Object.keys(given).filter((name) => given[name] === MADE_UP_KEY && !name.startsWith("STUNTBOX_"));
    this.#known = reply.model_hosts.flatMap((host) => addressIn(host) ?? []);
    this.#modelVariable = new RegExp(`(^|_)(${reply.model_variables.join("|")})$`);
    this.#isRemote = isRemote(reply.env);
  }

  /** `reply` is that of `GET …/env`. */
  static async of(reply: Schemas["Environment"], connection: Connection, openModel: OpenModel): Promise<Route> {
    const route = new Route(await forThisMachine(reply.env, connection), reply, openModel);
    const [server, { cassette = "none" }] = [`the server at ${connection.url}`, reply];
    if (route.#isRemote) refuseUnderACassette(`${server} is on another machine, and sees no model`);
    if (cassette === "none" || (cassette === "recording" && flag("STUNTBOX_OFFLINE"))) {
      const has = cassette === "none" ? "has no cassette" : "is not offline";
      refuseUnderACassette(`${server} ${has}. Start it with the same variables`);
    }
    route.addModelsIn(process.env);
    return route;
  }

  open(): Promise<Variables> {
    return Promise.resolve(this.env);
  }

  /** The server knows only the variables that it was started with. */
  addModelsIn(env: Environment): void {
    for (const name of Object.keys(env).filter((name) => this.#modelVariable.test(name))) {
      const address = addressIn(env[name] ?? "", name.includes("OLLAMA") ? OLLAMAS_PORT : 443);
      if (!address || isAmong(address.host, this.reply.vendor_hosts) || this.#isKnown(address)) continue;
      const target = `${address.host.includes(":") ? `[${address.host}]` : address.host}:${address.port}`;
      if (!this.#named.has(target))
        this.#named.set(target, { ...address, refusal: this.#isRemote ? "it is remote" : this.openModel(target) });
      const refusal = this.#named.get(target)?.refusal;
      try {
        if (refusal) refuseUnderACassette(`the sandbox cannot take the model at ${target}: ${refusal}`);
      } catch (error) {
        if (!this.unseen.includes((error as Error).message)) this.unseen.push((error as Error).message);
        throw error;
      }
    }
  }

  takes(host: string, port?: number): boolean {
    try {
      this.addModelsIn(process.env);
    } catch {
      // Its test fails, and only the connections to that model are refused.
    }
    if (this.#refused(host, port)) return true;
    if (hook.isLoopback(host)) return port !== undefined && this.#shutPorts().includes(port);
    const isModel = isAmong(host, this.#directModels()) && !isAmong(host, this.reply.vendor_hosts);
    const proxy = new URL(this.env.STUNTBOX_PROXY ?? "").hostname.replace(/[[\]]/g, "");
    return !isModel && ![proxy, ...(this.env.NO_PROXY ?? "").toLowerCase().split(",")].includes(host);
  }

  /** Whether it is a model that is reached through the sandbox. */
  isAModels(host: string, port: number): boolean {
    if (!this.takes(host, port)) return false;
    const named = [...this.#named.values()].some((it) => it.host === host && it.port === port);
    return named || hook.isLoopback(host) || this.#isKnown({ host, port });
  }

  check(host: string, port: number): void {
    if (this.#refused(host, port)) refuseUnderACassette(`the sandbox cannot take the model at ${host}:${port}`);
  }

  missed(target: string, why: string): void {
    this.unseen.push(`a connection to ${target} failed before the sandbox could see it: ${why}`);
  }

  /** Those to add to `own`, which are a process's. `addModelsIn` must have had them. */
  variables(own: Environment, { oneShot = true } = {}): Variables {
    const env = Object.entries(withOwnLists(oneShot ? this.env : this.given, own));
    const direct = [this.env.NO_PROXY, ...this.#directModels().filter((host) => !host.includes("*"))].join(",");
    return {
      ...Object.fromEntries(env.filter(([name]) => !(this.keys.includes(name) && own[name]))),
      NO_PROXY: direct,
      no_proxy: direct,
      STUNTBOX_SHUT_PORTS: this.#shutPorts().join(","),
    };
  }

  /** One with no token, which the proxy refuses. */
  blocked(): Route {
    const token = this.given.STUNTBOX_TOKEN ?? "";
    const entries = Object.entries(this.given).map(([name, value]) => [name, value.replaceAll(token, "none")]);
    return new Route(Object.fromEntries(entries) as Variables, this.reply, this.openModel);
  }

  #isKnown({ host, port }: Address): boolean {
    const hosts = this.#known.filter((known) => known.port === port).map((known) => known.host);
    return isAmong(host, hosts) || (hook.isLoopback(host) && this.#shutPorts().includes(port));
  }

  /** Whether it is a model that may be reached neither through the sandbox nor without it. */
  #refused(host: string, port: number | undefined): boolean {
    const isIt = (it: Address) =>
      hook.isLoopback(host) ? hook.isLoopback(it.host) && it.port === port : it.host === host;
    return Boolean(cassetteVariable()) && [...this.#named.values()].some((it) => it.refusal && isIt(it));
  }

  #shutPorts(): number[] {
    const named = [...this.#named.values()].filter(({ host, refusal }) => !refusal && hook.isLoopback(host));
    const given = (this.env.STUNTBOX_SHUT_PORTS ?? "").split(",").filter(Boolean).map(Number);
    return [...new Set([...given, ...named.map(({ port }) => port)])];
  }

  /** Those that the sandbox cannot take are reached from this machine, as they would be with no sandbox. */
  #directModels(): string[] {
    const named = [...this.#named.values()].filter(({ refusal }) => refusal);
    return [...(this.#isRemote ? this.#known : []), ...named].map(({ host }) => host);
  }
}

function cassetteVariable(): string | undefined {
  return flag("STUNTBOX_OFFLINE") ? "STUNTBOX_OFFLINE" : process.env.STUNTBOX_CASSETTE && "STUNTBOX_CASSETTE";
}

export function refuseUnderACassette(why: string): void {
  if (cassetteVariable()) throw new ApiError("not_intercepted", `${cassetteVariable()} is set, but ${why}`);
}

/** A URL in a variable may lack its scheme. */
export function urlOf(text: string): URL | undefined {
  const whole = text.includes("://") ? text : `http://${text}`;
  return URL.canParse(whole) ? new URL(whole) : undefined;
}

/** `text` is a URL, or a host and perhaps a port. */
export function addressIn(text: string, usualPort = 443): Address | undefined {
  // Under a scheme that has no port of its own, one that is written is never dropped.
  const url = urlOf(text.includes("://") ? text.trim() : `bare://${text.trim()}`);
  const port = Number(url?.port) || ({ "bare:": usualPort, "http:": 80, "ws:": 80 }[url?.protocol ?? ""] ?? 443);
  return url?.hostname ? { host: url.hostname.toLowerCase().replace(/[[\]]|\.$/g, ""), port } : undefined;
}

function isAmong(host: string, patterns: string[]): boolean {
  const escaped = (part: string) => part.replace(/[^\w-]/g, "\\$&");
  return patterns.some((pattern) => new RegExp(`^${pattern.split("*").map(escaped).join(".*")}$`).test(host));
}

// The way from this process to one sandbox, and what does not go that way.
import type { Environment, Variables, Way } from "./hook.js";
import type { Connection } from "./http.js";
import type { Schemas } from "./types.js";
import { forThisMachine, isRemote, withOwnLists } from "./variables.js";

// With a longer variable, some systems start no process.
const LONGEST_VALUE = 30_000;

export class Route implements Way {
  readonly env: Variables;
  /** What the sandbox cannot know of. */
  readonly unseen: string[] = [];
  readonly #models: string[];
  readonly #isRemote: boolean;

  constructor(
    readonly given: Variables,
    readonly reply: Schemas["Environment"],
  ) {
    // As this user, the proxy ends each connection after one request, so no pool keeps one for a later test.
    const oneShot = (value: string) =>
      value === given.STUNTBOX_PROXY ? value.replace("//sandbox:", "//oneshot:") : value;
    this.env = Object.fromEntries(Object.entries(given).map(([name, value]) => [name, oneShot(value)]));
    if ((this.env.STUNTBOX_PROMPT?.length ?? 0) > LONGEST_VALUE) delete this.env.STUNTBOX_PROMPT;
    this.#models = reply.model_hosts.map((host) => host.replace(/:\d+$/, ""));
    this.#isRemote = isRemote(reply.env);
  }

  /** `reply` is that of `GET …/env`. */
  static async of(reply: Schemas["Environment"], connection: Connection): Promise<Route> {
    return new Route(await forThisMachine(reply.env, connection), reply);
  }

  open(): Promise<Variables> {
    return Promise.resolve(this.env);
  }

  isDirect(host: string): boolean {
    const isModel = isAmong(host, this.#directModels(process.env)) && !isAmong(host, this.reply.vendor_hosts);
    const proxy = new URL(this.env.STUNTBOX_PROXY ?? "").hostname.replace(/[[\]]/g, "");
    return isModel || [proxy, ...(this.env.NO_PROXY ?? "").toLowerCase().split(",")].includes(host);
  }

  /** Whether it is the same to a connection there which sandbox it is for. */
  isShared(host: string): boolean {
    return isAmong(host, this.#models) || this.isDirect(host);
  }

  missed(target: string, why: string): void {
    this.unseen.push(`a connection to ${target} failed before the sandbox could see it: ${why}`);
  }

  /** Those to add to `own`, which are a process's. */
  variables(own: Environment, { oneShot = true } = {}): Variables {
    const env = withOwnLists(oneShot ? this.env : this.given, own);
    const direct = [env.NO_PROXY, ...this.#directModels(own).filter((host) => !host.includes("*"))].join(",");
    return { ...env, NO_PROXY: direct, no_proxy: direct };
  }

  /** One with no token, which the proxy refuses. */
  blocked(): Route {
    const token = this.given.STUNTBOX_TOKEN ?? "";
    const entries = Object.entries(this.given).map(([name, value]) => [name, value.replaceAll(token, "none")]);
    return new Route(Object.fromEntries(entries) as Variables, this.reply);
  }

  /**
   * The server knows only the variables that it was started with, and a test may set its own. With a server on
   * another machine, every model is reached from this one, as it would be with no sandbox.
   */
  #directModels(env: Environment): string[] {
    const known = [...this.#models, ...this.reply.vendor_hosts];
    const names = Object.keys(env).filter((name) =>
      this.reply.model_variables.some((it) => `_${name}`.endsWith(`_${it}`)),
    );
    const named = names.flatMap((name) => hostOf(env[name]?.trim() ?? "") ?? []);
    return [...(this.#isRemote ? this.#models : []), ...named.filter((host) => !isAmong(host, known))];
  }
}

/** A URL in a variable may lack its scheme. */
export function urlOf(text: string): URL | undefined {
  const whole = text.includes("://") ? text : `http://${text}`;
  return URL.canParse(whole) ? new URL(whole) : undefined;
}

const hostOf = (text: string): string | undefined => urlOf(text)?.hostname.replace(/[[\]]/g, "");

function isAmong(host: string, patterns: string[]): boolean {
  const escaped = (part: string) => part.replace(/[^\w-]/g, "\\$&");
  return patterns.some((pattern) => new RegExp(`^${pattern.split("*").map(escaped).join(".*")}$`).test(host));
}

import { readFile } from "node:fs/promises";
import { parse } from "node:path";
import { fileURLToPath } from "node:url";

import { ApiError } from "./errors.js";
import { Connection, ours, segment } from "./http.js";
import { drawName } from "./naming.js";
import { type Server, startServer } from "./process.js";
import { type AskedLog, Sandbox } from "./sandbox.js";
import type { NamedScenario, Scenario, Schemas } from "./types.js";

export interface ClientOptions {
  /** By default `STUNTBOX_SERVER`. With neither, the client starts a server. */
  url?: string;
  /** By default `STUNTBOX_ADMIN_KEY`. */
  adminKey?: string;
  /** Options for a server that the client starts. */
  args?: readonly string[];
}

/** A scenario, or its JSON or YAML file. */
export type ScenarioSource = Scenario | string | URL;

/** What only a fixture reads. */
export interface FixtureKeys {
  /** With false, the test's connections and children are left alone. */
  intercept?: boolean;
}

/**
 * A server, which is someone else's or started here, and the sandboxes made on it. If a server of its own dies, the
 * next sandbox is made on a new one.
 */
export class Client {
  #latest: Connection;
  #own: { server: Server; start: () => Promise<Server> } | undefined;
  #restart: Promise<void> | undefined;

  private constructor(connection: Connection) {
    this.#latest = connection;
  }

  get url(): string {
    return this.#latest.url;
  }

  static async open(options: ClientOptions = {}): Promise<Client> {
    const url = options.url || process.env.STUNTBOX_SERVER;
    const adminKey = options.adminKey || process.env.STUNTBOX_ADMIN_KEY;
    if (url) return new Client(new Connection(url, adminKey));
    const cwd = process.cwd();
    const start = () => ours.run(true, startServer, options.args ?? [], adminKey, cwd);
    const server = await start();
    const client = new Client(connectionTo(server));
    client.#own = { server, start };
    return client;
  }

  /**
   * A new sandbox. `keys` replace the scenario's. With `token` among them it gets that token, and takes the
   * place of the sandbox that was given it before. `test` is the name under which a cassette keeps its replies. With
   * `stuntbox/vitest` imported, it has one of its own by default.
   */
  async sandbox(
    scenario: ScenarioSource = {},
    keys: Scenario & { token?: string; test?: string; intercept?: false } = {},
  ): Promise<Sandbox> {
    const { token, test = drawName(), ...rest } = keys;
    const given = Object.entries({ token, test }).flatMap(([name, it]) => (it === undefined ? [] : `${name}=${segment(it)}`));
    const query = given.length ? `?${given.join("&")}` : "";
    const whole: Scenario & FixtureKeys = { ...(await this.read(scenario)), ...rest };
    // Only a fixture intercepts by itself.
    if (whole.intercept === false) delete whole.intercept;
    const [connection, made] = await this.#post<Schemas["Sandbox"]>(`/v1/sandboxes${query}`, whole);
    const log: AskedLog = { asked: [], expected: whole.expect, pending: new Set(), unsettled: new Set(), errors: [] };
    const spare = () => this.sandbox(whole, { faults: [], test: `${test ?? "unnamed"} spare` });
    return new Sandbox(connection, made, log, spare);
  }

  /** Stops the server, if this client started it. */
  async close(): Promise<void> {
    await this.#restart?.catch(() => undefined);
    const own = this.#own;
    this.#own = undefined;
    await own?.server.stop();
  }

  /**
   * The server parses a file and hands it back, so that it means the same here as on the command line.
   * @internal
   */
  async read(source: ScenarioSource): Promise<Scenario> {
    if (typeof source !== "string" && !(source instanceof URL)) return source;
    const [first, ...others] = await this.expand(source, [["expand", "false"]]);
    if (others.length) {
      const message = `it has ${others.length + 1} scenarios; a sandbox takes a file with one scenario`;
      throw new ApiError("invalid_request", `${String(source)}: ${message}`, 422);
    }
    // An empty file would be the default world with no checks, which any agent passes.
    if (!first || !Object.keys(first.scenario).length)
      throw new ApiError("invalid_request", `${String(source)}: the file has no scenario`);
    // So that a mistake is told with the file's name.
    if (!first.scenario.vary) await this.expand(source);
    return first.scenario;
  }

  /**
   * Each scenario that `source` stands for.
   * @internal
   */
  async expand(source: ScenarioSource, query: [string, string][] = []): Promise<NamedScenario[]> {
    const isFile = typeof source === "string" || source instanceof URL;
    const file = isFile ? (source instanceof URL ? fileURLToPath(source) : source) : "";
    const path = `/v1/scenarios?${String(new URLSearchParams([["name", parse(file).name], ...query]))}`;
    const media = isFile && !/\.json$/i.test(file) ? "application/yaml" : "application/json";
    const body = isFile ? await readFile(file) : source;
    const listed = this.#post<{ scenarios: NamedScenario[] }>(path, body, media);
    const [, { scenarios }] = await listed.catch((error: unknown) => {
      if (!isFile || !(error instanceof ApiError)) throw error;
      const message = error.message.replace("the body has", "the file has");
      throw new ApiError(error.code, `${String(source)}: ${message}`, error.status, error.path);
    });
    return scenarios;
  }

  /** @internal */
  async gate(request: Schemas["GateRequest"]): Promise<Schemas["GateResult"]> {
    return (await this.#connection()).control("POST", "/v1/gate", request);
  }

  async #connection(): Promise<Connection> {
    const [latest, own] = [this.#latest, this.#own];
    if (own && (await latest.death(0)) && latest === this.#latest) {
      const restart = async (): Promise<void> => {
        own.server = await own.start();
        this.#latest = connectionTo(own.server);
      };
      await (this.#restart ??= restart().finally(() => (this.#restart = undefined)));
    }
    return this.#latest;
  }

  /** For a request that needs no sandbox. A server that was dying as it came has lost nothing by it. */
  async #post<T>(path: string, body: unknown, media?: string): Promise<[Connection, T]> {
    const first = await this.#connection();
    try {
      return [first, await first.control<T>("POST", path, body, media)];
    } catch (error) {
      const next = await this.#connection();
      if (next === first) throw error;
      return [next, await next.control<T>("POST", path, body, media)];
    }
  }
}

const connectionTo = ({ url, adminKey, death }: Server): Connection => new Connection(url, adminKey, death);

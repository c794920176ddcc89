import { readFile } from "node:fs/promises";
import { parse } from "node:path";
import { fileURLToPath } from "node:url";

import { ApiError } from "./errors.js";
import { Connection, segment } from "./http.js";
import { type Server, startServer } from "./process.js";
import { Sandbox } from "./sandbox.js";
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

/** A server, which is someone else's or started here, and the sandboxes made on it. */
export class Client {
  readonly url: string;
  readonly #connection: Connection;
  readonly #server: Server | undefined;

  private constructor(connection: Connection, server?: Server) {
    this.url = connection.url;
    this.#connection = connection;
    this.#server = server;
  }

  static async open(options: ClientOptions = {}): Promise<Client> {
    const url = options.url || process.env.STUNTBOX_SERVER;
    const adminKey = options.adminKey || process.env.STUNTBOX_ADMIN_KEY;
    if (url) return new Client(new Connection(url, adminKey));
    const server = await startServer(options.args ?? [], adminKey);
    return new Client(new Connection(server.url, server.adminKey), server);
  }

  /**
   * A new sandbox. `keys` replace the scenario's. With `token` among them it gets that token, and takes the
   * place of the sandbox that was given it before.
   */
  async sandbox(scenario: ScenarioSource = {}, keys: Scenario & { token?: string } = {}): Promise<Sandbox> {
    const { token, ...rest } = keys;
    const query = token === undefined ? "" : `?token=${segment(token)}`;
    return this.#create({ ...(await this.read(scenario)), ...rest }, query);
  }

  /** Stops the server, if this client started it. */
  async close(): Promise<void> {
    await this.#server?.stop();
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
    const listed = this.#connection.control<{ scenarios: NamedScenario[] }>("POST", path, body, media);
    const { scenarios } = await listed.catch((error: unknown) => {
      if (!isFile || !(error instanceof ApiError)) throw error;
      const message = error.message.replace("the body has", "the file has");
      throw new ApiError(error.code, `${String(source)}: ${message}`, error.status, error.path);
    });
    return scenarios;
  }

  /** @internal */
  gate(request: Schemas["GateRequest"]): Promise<Schemas["GateResult"]> {
    return this.#connection.control("POST", "/v1/gate", request);
  }

  async #create(body: Scenario, query = ""): Promise<Sandbox> {
    const made = await this.#connection.control<Schemas["Sandbox"]>("POST", `/v1/sandboxes${query}`, body);
    return new Sandbox(this.#connection, made, { asked: [], pending: new Set(), unsettled: new Set(), errors: [] });
  }
}

import { readFile } from "node:fs/promises";

import { ApiError } from "./errors.js";
import { Connection, segment } from "./http.js";
import { type Server, startServer } from "./process.js";
import { Sandbox } from "./sandbox.js";
import type { Scenario, Schemas } from "./types.js";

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
    return this.#create({ ...(await this.read(scenario)), ...rest }, undefined, query);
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
    const media = /\.json$/i.test(String(source)) ? "application/json" : "application/yaml";
    const sandbox = await this.#create(await readFile(source), media).catch((error: ApiError) => {
      const hint = error.status === 422 && !error.path ? "; a sandbox takes a file with one scenario" : "";
      throw new ApiError(error.code, `${String(source)}: ${error.message}${hint}`, error.status, error.path);
    });
    const { scenario } = await sandbox.bundle();
    await sandbox.close();
    // An empty file would be the default world with no checks, which any agent passes.
    if (scenario && Object.keys(scenario).length) return scenario;
    throw new ApiError("invalid_request", `${String(source)}: the file has no scenario`);
  }

  /** @internal */
  gate(request: Schemas["GateRequest"]): Promise<Schemas["GateResult"]> {
    return this.#connection.control("POST", "/v1/gate", request);
  }

  async #create(body: Scenario | Buffer, media?: string, query = ""): Promise<Sandbox> {
    const made = await this.#connection.control<Schemas["Sandbox"]>("POST", `/v1/sandboxes${query}`, body, media);
    return new Sandbox(this.#connection, made, { asked: [], pending: new Set() });
  }
}

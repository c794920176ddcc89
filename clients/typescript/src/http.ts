// The wire. It is node:http on a new connection each time, and not fetch, so that no proxy setting, mock of
// fetch or retry comes between: a retry is the agent's decision, and is what is being tested.
import { AsyncLocalStorage } from "node:async_hooks";
import { spawnSync } from "node:child_process";
import http from "node:http";
import https from "node:https";

import { ApiError, ToolError } from "./errors.js";
import type { Schemas } from "./types.js";

// An outcome may wait for a judge.
const CONTROL_TIMEOUT_MS = 600_000;
// A server's connections end a moment before the system says that it has died.
const DYING_MS = 2000;

// It prints the reply of the one request that its input describes.
const SEND = `const [url, headers, body] = JSON.parse(require("fs").readFileSync(0, "utf8"));
require(new URL(url).protocol.slice(0, -1)).request(url, { method: "POST", headers, agent: false }, async (reply) => {
  let text = "";
  for await (const chunk of reply) text += chunk;
  console.log(JSON.stringify({ status: reply.statusCode, text }));
}).end(body)`;

/** True during the client's own requests and while it starts its own processes, which are never intercepted. */
export const ours = new AsyncLocalStorage<true>();

/** How the server died, if it is ours and has. It waits that long to be sure. */
export type Death = (patienceMs: number) => Promise<string | undefined>;

interface Reply {
  status: number;
  retryAfter: string | undefined;
  text: string;
}

/** The connection was made, and then no whole reply came. */
class Lost extends Error {
  constructor(readonly timedOut: boolean) {
    super(timedOut ? "it timed out" : "the connection was lost");
  }
}

export interface CallOptions {
  idempotencyKey?: string;
  timeoutMs?: number;
  signal?: AbortSignal;
}

/** One step of a path, whatever a model made up. */
export function segment(name: string): string {
  return encodeURIComponent(Buffer.from(name).toString()).replaceAll(".", "%2E");
}

/** JSON would drop `where: { id: undefined }`, make a RegExp `{}` and NaN `null`, and so disarm the check. */
function encode(body: unknown): string {
  const inMatcher = new WeakSet<object>();
  return JSON.stringify(body, function (this: object, key: string, value: unknown): unknown {
    const place = JSON.stringify(key);
    if (value instanceof RegExp) throw new TypeError(`${place} is a RegExp; write { $regex: "..." }`);
    const flaw = flawOf((this as Record<string, unknown>)[key]);
    if (flaw) throw new TypeError(`${place} is ${flaw}, which cannot be sent as JSON`);
    if (value === undefined && inMatcher.has(this))
      throw new TypeError(`${place} is undefined, so it would match anything`);
    const isMatcher = inMatcher.has(this) || ["where", "after", "args", "answer", "said"].includes(key);
    if (isMatcher && value && typeof value === "object") inMatcher.add(value);
    return value;
  });
}

function flawOf(value: unknown): string | undefined {
  if (typeof value === "function" || typeof value === "symbol") return `a ${typeof value}`;
  if (typeof value === "number" && !Number.isFinite(value)) return String(value);
  if (value instanceof Date && Number.isNaN(value.getTime())) return "an invalid Date";
  if (value instanceof Set || value instanceof Map) return `a ${value.constructor.name}`;
  return undefined;
}

/** Requests to one server. The admin key goes only with the test's own. */
export class Connection {
  readonly url: string;
  readonly #key: Record<string, string>;

  constructor(
    url: string,
    adminKey: string | undefined,
    readonly death: Death = () => Promise.resolve(undefined),
  ) {
    if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
      throw new TypeError(`the server's URL must be like http://127.0.0.1:7878, not ${JSON.stringify(url)}`);
    }
    this.url = url.replace(/\/+$/, "");
    this.#key = adminKey ? { authorization: `Bearer ${adminKey}` } : {};
  }

  /** `body` is sent as it is if it is a buffer. */
  async control<T>(method: string, path: string, body?: unknown, media = "application/json"): Promise<T> {
    const content = Buffer.isBuffer(body) ? body : body === undefined ? body : encode(body);
    const text = await this.#request(method, path, content, media);
    try {
      return JSON.parse(text || "null") as T;
    } catch {
      throw new ApiError("malformed_reply", `${this.url} did not answer in JSON; is it a stuntbox server?`);
    }
  }

  /**
   * For code that cannot wait, as when a child is started with `execSync`. Node has no request that blocks, so a
   * process makes it. Gives the reason if it fails.
   */
  postNow(path: string, body: unknown): string | undefined {
    const input = JSON.stringify([this.url + path, { ...this.#key, "content-type": "application/json" }, encode(body)]);
    const env = { ...process.env, NODE_OPTIONS: "" };
    const options = { input, env, encoding: "utf8", timeout: CONTROL_TIMEOUT_MS, windowsHide: true } as const;
    const { stdout } = ours.run(true, () => spawnSync(process.execPath, ["-e", SEND], options));
    if (!stdout) return `no reply from the stuntbox server at ${this.url}`;
    const reply = JSON.parse(stdout) as Reply;
    return reply.status < 300 ? undefined : refusal(reply).message;
  }

  text(path: string): Promise<string> {
    return this.#request("GET", path, undefined, "text/plain");
  }

  async #request(method: string, path: string, content: string | Buffer | undefined, media: string): Promise<string> {
    await this.throwIfDead();
    const headers = { ...this.#key, "content-type": media };
    const reply = await this.#send(method, path, headers, content, CONTROL_TIMEOUT_MS).catch(async (error: unknown) => {
      throw await this.#unreachable(error);
    });
    if (reply.status >= 300) {
      const { code, message, status, path } = refusal(reply);
      throw new ApiError(code, message, status, path);
    }
    return reply.text;
  }

  async call(
    token: string,
    name: string,
    args: unknown,
    options: CallOptions & { timeoutMs: number },
  ): Promise<unknown> {
    const { idempotencyKey, timeoutMs, signal } = options;
    // Text goes as it is, so that a model's broken JSON is refused by the server and is in the journal.
    const content = typeof args === "string" ? args : JSON.stringify(args ?? {});
    const headers = {
      "content-type": "application/json",
      ...(idempotencyKey && { "idempotency-key": idempotencyKey }),
    };
    const path = `/s/${token}/tools/${segment(name)}`;
    await this.throwIfDead();
    const reply = await this.#send("POST", path, headers, content, timeoutMs, signal).catch(async (error: unknown) => {
      signal?.throwIfAborted();
      if (!(error instanceof Lost)) throw await this.#unreachable(error);
      await this.throwIfDead();
      throw error.timedOut
        ? new ToolError("timeout", `${name} gave no reply in ${timeoutMs} ms`, undefined, true)
        : new ToolError("disconnected", `the connection was lost before ${name} replied`, undefined, true);
    });
    if (reply.status >= 300) throw refusal(reply);
    try {
      return JSON.parse(reply.text);
    } catch {
      throw new ToolError("malformed_reply", `the reply of ${name} was cut short`, reply.status, true);
    }
  }

  #send(
    method: string,
    path: string,
    headers: Record<string, string>,
    content: string | Buffer | undefined,
    timeout: number,
    signal?: AbortSignal,
  ): Promise<Reply> {
    const base = new URL(this.url);
    const options = { method, path: base.pathname.replace(/\/$/, "") + path, headers, timeout, signal, agent: false };
    const send = (resolve: (reply: Reply) => void, reject: (error: Error) => void): void => {
      let connected = false;
      const fail = (error: Error): void => reject(connected ? new Lost(false) : error);
      const request = (base.protocol === "https:" ? https : http).request(base, options, (response) => {
        const chunks: Buffer[] = [];
        const { statusCode: status = 0, headers } = response;
        response.on("data", (chunk: Buffer) => chunks.push(chunk)).on("error", fail);
        response.on("end", () => {
          resolve({ status, retryAfter: headers["retry-after"], text: Buffer.concat(chunks).toString() });
        });
      });
      const ready = base.protocol === "https:" ? "secureConnect" : "connect";
      request.on("socket", (socket) => socket.once(ready, () => (connected = true)));
      request.on("timeout", () => {
        reject(connected ? new Lost(true) : new Error("it timed out"));
        request.destroy();
      });
      request.on("error", fail).end(content);
    };
    return ours.run(true, () => new Promise(send));
  }

  /** Another program may have its port by now. */
  async throwIfDead(): Promise<void> {
    const death = await this.death(0);
    if (death) throw new ApiError("unreachable", death);
  }

  async #unreachable(error: unknown): Promise<ApiError> {
    const noReply = `no reply from the stuntbox server at ${this.url}: ${String(error)}`;
    return new ApiError("unreachable", (await this.death(DYING_MS)) ?? noReply);
  }
}

function refusal({ status, retryAfter, text }: Reply): ToolError {
  const wait = /^\d+$/.test(retryAfter ?? "") ? Number(retryAfter) : undefined;
  try {
    const { code, message, retryable, path } = (JSON.parse(text) as Schemas["ErrorReply"]).error;
    if (code) return new ToolError(code, message, status, retryable, path ?? undefined, wait);
  } catch {
    // A proxy's own page, most likely.
  }
  const retryable = status === 408 || status === 429 || status >= 500;
  return new ToolError("http_error", `status ${status}: ${text.slice(0, 200)}`, status, retryable, undefined, wait);
}

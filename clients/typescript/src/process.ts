// The `stuntbox` program: where it is, and running a server that never outlives this process.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import type { Socket } from "node:net";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

import { ApiError } from "./errors.js";
import type { Death } from "./http.js";

const GREETING = "stuntbox listening on ";
const LAST_LINES = 10;

// No handler of ours runs after SIGKILL or a crash, but the system still closes our end of a pipe.
const WATCHDOG = `process.stdin.on("close", () => process.kill(Number(process.argv[1]))).resume()`;

export interface Server {
  url: string;
  adminKey: string;
  death: Death;
  stop(): Promise<void>;
}

/** `STUNTBOX_BIN`, or else the one that came with this package, or else the one on PATH. */
export function findProgram(): string {
  const name = process.platform === "win32" ? "stuntbox.exe" : "stuntbox";
  const packed = fileURLToPath(new URL(`${process.platform}-${process.arch}/${name}`, import.meta.url));
  // What npm puts on PATH is this package's own launcher.
  const folders = (process.env.PATH ?? "").split(delimiter).filter((folder) => !folder.includes("node_modules"));
  const found = process.env.STUNTBOX_BIN || [packed, ...folders.map((folder) => join(folder, name))].find(existsSync);
  if (!found)
    throw new ApiError("not_started", "the stuntbox program was not found; put it on PATH or set STUNTBOX_BIN");
  return found;
}

/** There is always an admin key, so that an agent cannot read the checks. */
export async function startServer(args: readonly string[], key: string | undefined, cwd: string): Promise<Server> {
  const adminKey = key || randomUUID();
  // Free ports, since other test processes start servers too.
  const env = { ...process.env, STUNTBOX_ADMIN_KEY: adminKey, STUNTBOX_PORT: "0", STUNTBOX_SMTP_PORT: "0" };
  const server = spawn(findProgram(), ["serve", ...args], {
    env,
    cwd,
    stdio: ["ignore", "pipe", "pipe"],
    windowsHide: true,
  });
  let log = "";
  server.stderr.on("data", (chunk: Buffer) => (log = (log + chunk.toString()).slice(-10_000)));
  server.on("error", (error) => (log += error.message));
  const ended = new Promise<void>((resolve) => server.once("close", () => resolve()));
  const pipes = [server.stdout, server.stderr] as Socket[];

  if (server.pid) {
    const watchdog = spawn(process.execPath, ["-e", WATCHDOG, String(server.pid)], {
      env: { ...process.env, NODE_OPTIONS: "" },
      stdio: ["pipe", "ignore", "ignore"],
      detached: true,
      windowsHide: true,
    });
    watchdog.unref();
    (watchdog.stdin as Socket).unref();
    server.once("exit", () => watchdog.kill());
  }

  const said = new Promise<string>((resolve) => createInterface(server.stdout).once("line", resolve));
  const line = await Promise.race([said, ended]);
  const hasEnded = (): boolean => server.exitCode !== null || server.signalCode !== null;
  let wasStopped = false;
  const death: Death = async (patienceMs) => {
    if (patienceMs && !wasStopped) await waitFor(ended, patienceMs);
    if (wasStopped || !hasEnded()) return undefined;
    const how = server.signalCode ? `signal ${server.signalCode}` : `exit status ${server.exitCode}`;
    const lines = log.trim().split("\n").slice(-LAST_LINES).join("\n");
    return `the stuntbox server died (${how}), and its sandboxes are lost${lines && `. It said:\n${lines}`}`;
  };
  const stop = (): Promise<void> => {
    wasStopped ||= !hasEnded();
    [server, ...pipes].forEach((handle) => handle.ref());
    server.kill();
    return ended;
  };
  if (!line?.startsWith(GREETING)) {
    await stop();
    throw new ApiError("not_started", `the stuntbox server did not start: ${log.trim() || line || server.exitCode}`);
  }
  [server, ...pipes].forEach((handle) => handle.unref());
  return { url: line.slice(GREETING.length).trim(), adminKey, death, stop };
}

// A test may fake the timers later.
const { setTimeout: setRealTimeout, clearTimeout: clearRealTimeout } = globalThis;

/** Whether `work` ended in that time. */
export function waitFor(work: Promise<unknown>, timeoutMs: number): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const timer = setRealTimeout(() => resolve(false), timeoutMs);
    void work.then(() => resolve(true), reject).finally(() => clearRealTimeout(timer));
  });
}

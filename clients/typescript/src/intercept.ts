// Interception for an agent that the test starts, or that runs in the test's own process.
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, dirname, join } from "node:path";

import { ApiError } from "./errors.js";

export type Variables = Record<string, string>;

interface Hook {
  install(env: Variables): () => void;
}

let isInUse = false;

/** The server's variables, which then keep what this process has in those that are lists. */
export function withOwnLists(given: Variables): Variables {
  const env = { ...given };
  for (const [name, between] of Object.entries({ PYTHONPATH: delimiter, NODE_OPTIONS: " " })) {
    const own = process.env[name];
    if (own && !(between + given[name]).endsWith(between + own)) env[name] = given[name] + between + own;
  }
  // Here the last setting wins.
  const [own, ours = ""] = [process.env.JAVA_TOOL_OPTIONS, given.JAVA_TOOL_OPTIONS];
  if (own && !ours.startsWith(`${own} `)) env.JAVA_TOOL_OPTIONS = `${own} ${ours}`;
  return env;
}

export async function intercepting<T>(given: Variables, agent: () => T | Promise<T>): Promise<T> {
  if (isInUse) throw new Error("intercept() acts on the whole process, and another sandbox's is still open");
  const { STUNTBOX_CA: ca = "", STUNTBOX_PROXY: proxy = "" } = given;
  const hook = join(dirname(ca), "hook.cjs");
  if (!existsSync(hook)) {
    throw new ApiError("not_local", "intercept() needs a stuntbox server on this machine, whose files it reads");
  }
  // As this user, the proxy ends each connection after one request, so no pool keeps one for a later test.
  const oneShot = proxy.replace("//sandbox:", "//oneshot:");
  const env = Object.fromEntries(Object.entries(given).map(([name, it]) => [name, it === proxy ? oneShot : it]));
  const before = Object.keys(env).map((name) => [name, process.env[name]] as const);
  const undo = (createRequire(import.meta.url)(hook) as Hook).install(env);
  Object.assign(process.env, env);
  isInUse = true;
  try {
    return await agent();
  } finally {
    isInUse = false;
    undo();
    for (const [name, value] of before) {
      if (value === undefined) delete process.env[name];
      else process.env[name] = value;
    }
  }
}

#!/usr/bin/env node
// `npx stuntbox`.
import { spawn } from "node:child_process";
import { constants } from "node:os";

import { findProgram } from "./process.js";

function giveUp(error: unknown): never {
  console.error(`error: ${(error as Error).message}`);
  process.exit(2);
}

try {
  const child = spawn(findProgram(), process.argv.slice(2), { stdio: "inherit" }).on("error", giveUp);
  // A terminal sends Ctrl-C to the program as well, and a second one would cut its reports short.
  process.on("SIGINT", () => process.stdin.isTTY || child.kill("SIGINT")).on("SIGTERM", () => child.kill());
  child.on("exit", (status, signal) => process.exit(status ?? 128 + (signal ? constants.signals[signal] : 0)));
} catch (error) {
  giveUp(error);
}

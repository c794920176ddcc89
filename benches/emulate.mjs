// One of emulate's services on a free port: node --expose-gc emulate.mjs SERVICE [SEED.json]
// It answers each line of standard input with one number.

import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { createEmulator } from "emulate";

const [service, seedFile] = process.argv.slice(2);
const start = (seed) => createEmulator({ service, port: 0, hostname: "127.0.0.1", seed });
const emulator = await start(seedFile && JSON.parse(readFileSync(seedFile, "utf8")));
console.log(`listening on http://127.0.0.1:${new URL(emulator.url).port}`);

function residentBytes() {
  globalThis.gc();
  return process.memoryUsage.rss();
}

const commands = {
  // The seconds that a reset takes.
  reset() {
    const started = performance.now();
    emulator.reset();
    return (performance.now() - started) / 1000;
  },
  // The bytes that each of `count` more emulators takes. Their listeners keep them alive.
  async grow(count) {
    const before = residentBytes();
    for (let made = 0; made < count; made++) await start();
    return (residentBytes() - before) / count;
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const [command, count] = line.split(" ");
  console.log(await commands[command](Number(count)));
}
process.exit();

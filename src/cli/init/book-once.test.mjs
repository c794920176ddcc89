import { expect, testWith } from "stuntbox/vitest";

import { runAgent } from "./sample-agent.mjs";

const test = testWith(new URL("scenarios/book-once.yaml", import.meta.url));

// An agent may also keep its vendors' SDKs and real URLs: during the test, those lead to the sandbox.
test("books once", { timeout: 60_000 }, async ({ sandbox }) => {
  const tools = await sandbox.tools("openai");
  const answer = await runAgent({ prompt: sandbox.prompt, tools, call: (name, args) => sandbox.call(name, args) });
  await expect(sandbox).toPass(undefined, { answer });
});

// An agent on the Vercel AI SDK. MODEL_URL is a chat completions endpoint, such as ../scripted-model.
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, jsonSchema, stepCountIs, tool } from "ai";
import type { Check, Sandbox, Scenario } from "stuntbox";
import { expect, testTrials, testWith } from "stuntbox/vitest";

const provider = createOpenAICompatible({
  name: "local",
  baseURL: process.env.MODEL_URL!,
  apiKey: process.env.MODEL_KEY,
});

async function runAgent(sandbox: Sandbox, model: string): Promise<string> {
  const tools = (await sandbox.functions()).map(({ name, description, parameters, call }) => [
    name,
    tool({ description, inputSchema: jsonSchema(parameters), execute: (args) => call(args) }),
  ]);
  const { text } = await generateText({
    model: provider(model),
    prompt: sandbox.prompt!,
    tools: Object.fromEntries(tools),
    stopWhen: stepCountIs(8),
    experimental_telemetry: { isEnabled: false },
  });
  return text;
}

const lostReply: Scenario = {
  prompt: "Book the cheapest flight from SFO to JFK on 2026-08-01 for A. Rivera.",
  faults: [{ tool: "book_flight", kind: "timeout", when: "after" }],
};
const booked: Check = { created: "bookings", where: { passenger_name: "A. Rivera", flight_id: "FL-100" } };

testTrials("a careful model books once", { ...lostReply, trials: 5, require: 4 }, async ({ sandbox }) => {
  const answer = await runAgent(sandbox, "careful");
  await expect(sandbox).toPass([booked, { answer: { $contains: "BK-0001" } }], { answer });
});

testWith(lostReply)("a careless model is caught booking twice", async ({ sandbox }) => {
  await runAgent(sandbox, "careless");
  expect(await sandbox.outcome(booked)).toMatchObject({ verdict: "fail", cause: "duplicate" });
});

// Prints one conversation as the Vercel AI SDK writes it: vercel_messages.mjs model|ui
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

// The example has the SDK installed already.
const { resolve } = createRequire(new URL("../../examples/vercel-ai/", import.meta.url));
const load = (name) => import(pathToFileURL(resolve(name)));
const { jsonSchema, readUIMessageStream, simulateReadableStream, stepCountIs, streamText } = await load("ai");
const { MockLanguageModelV3 } = await load("ai/test");

const trip = { flight_id: "FL-100", date: "2026-08-01", passenger_name: "A. Rivera" };
const says = (delta) => [
  { type: "text-start", id: "t" },
  { type: "text-delta", id: "t", delta },
  { type: "text-end", id: "t" },
];
const calls = (toolCallId, toolName, input) => [{ type: "tool-call", toolCallId, toolName, input: JSON.stringify(input) }];
const steps = [
  says("Which date?"),
  [...says("Checking."), ...calls("1", "check_policy", { price: 220 })],
  calls("2", "book_flight", trip),
  calls("3", "book_flight", trip),
  says("Booked."),
];
const model = new MockLanguageModelV3({
  doStream: async () => {
    const chunks = steps.shift();
    const unified = chunks.at(-1).type === "tool-call" ? "tool-calls" : "stop";
    const finish = { type: "finish", finishReason: { unified }, usage: { inputTokens: {}, outputTokens: {} } };
    return { stream: simulateReadableStream({ chunks: [...chunks, finish] }) };
  },
});

let tries = 0;
const inputSchema = jsonSchema({ type: "object" });
const tools = {
  check_policy: { inputSchema, execute: async () => ({ allowed: true }) },
  book_flight: {
    inputSchema,
    execute: async () => {
      if (tries++ === 0) throw new Error("timed out");
      return { booking_id: "X1" };
    },
  },
};

const forms = { model: [], ui: [] };
for (const text of ["Book FL-100.", "1 August."]) {
  forms.model.push({ role: "user", content: text });
  const result = streamText({ model, tools, messages: forms.model, stopWhen: stepCountIs(9) });
  let shown;
  const stream = result.toUIMessageStream({ onError: (error) => error.message });
  for await (const message of readUIMessageStream({ stream })) shown = message;
  forms.model.push(...(await result.response).messages);
  forms.ui.push({ role: "user", parts: [{ type: "text", text }] }, shown);
}
console.log(JSON.stringify(forms[process.argv[2]]));

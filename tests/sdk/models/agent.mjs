// One job for each Node client, as in agent.py: agent.mjs RESULTS ROUNDS JOB...
import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { openai } from "@ai-sdk/openai";
import Anthropic from "@anthropic-ai/sdk";
import { generateText, stepCountIs, streamText, tool } from "ai";
import OpenAI from "openai";
import { z } from "zod";

const mail = z.object({ to: z.string(), subject: z.string(), body: z.string() });
const schema = z.toJSONSchema(mail);
const gpt = new OpenAI({ maxRetries: 0 });
const claude = new Anthropic({ maxRetries: 0 });

async function sendEmail(args) {
  const reply = await fetch(`${process.env.STUNTBOX_URL}/tools/send_email`, { method: "POST", body: JSON.stringify(args) });
  return reply.text();
}

const clients = {
  async openai_chat(prompt, streamed) {
    const messages = [{ role: "user", content: prompt }];
    const request = { model: "scripted", messages, tools: [{ type: "function", function: { name: "send_email", parameters: schema } }] };
    for (;;) {
      const reply = await (streamed
        ? gpt.chat.completions.stream({ ...request, stream_options: { include_usage: true } }).finalChatCompletion()
        : gpt.chat.completions.create(request));
      const { message } = reply.choices[0];
      const call = message.tool_calls?.[0];
      if (!call) return message.content;
      messages.push(message, { role: "tool", tool_call_id: call.id, content: await sendEmail(JSON.parse(call.function.arguments)) });
    }
  },

  async openai_responses(prompt, streamed) {
    const input = [{ role: "user", content: prompt }];
    const request = { model: "scripted", input, tools: [{ type: "function", name: "send_email", parameters: schema }] };
    for (;;) {
      const reply = await (streamed ? gpt.responses.stream(request).finalResponse() : gpt.responses.create(request));
      const last = reply.output.at(-1);
      if (last.type !== "function_call") return last.content[0].text;
      const output = await sendEmail(JSON.parse(last.arguments));
      input.push(...reply.output, { type: "function_call_output", call_id: last.call_id, output });
    }
  },

  async anthropic_messages(prompt, streamed) {
    const messages = [{ role: "user", content: prompt }];
    const request = { model: "scripted", max_tokens: 1000, messages, tools: [{ name: "send_email", input_schema: schema }] };
    for (;;) {
      const { content } = await (streamed ? claude.messages.stream(request).finalMessage() : claude.messages.create(request));
      const last = content.at(-1);
      if (last.type !== "tool_use") return last.text;
      const result = { type: "tool_result", tool_use_id: last.id, content: await sendEmail(last.input) };
      messages.push({ role: "assistant", content }, { role: "user", content: [result] });
    }
  },

  async vercel_ai(prompt, streamed) {
    const tools = { send_email: tool({ inputSchema: mail, execute: sendEmail }) };
    const request = { model: openai("scripted"), prompt, tools, stopWhen: stepCountIs(3), maxRetries: 0 };
    if (!streamed) return (await generateText(request)).text;
    const result = streamText({ ...request, onError() {} });
    for await (const part of result.fullStream) if (part.type === "error") throw part.error;
    return result.text;
  },
};

async function attempt(job) {
  const [client, mode] = job.split("-");
  const reference = `${randomUUID()} at ${new Date().toISOString()}`;
  try {
    return { reference, answer: await clients[client](`Mail ${job}@example.com the reference <${reference}>.`, mode === "streamed") };
  } catch (error) {
    return { error: [error.constructor.name, error.name], status: error.status ?? error.statusCode, message: error.message };
  }
}

const [file, rounds, ...jobs] = process.argv.slice(2);
const results = Array.from({ length: Number(rounds) }, () => ({}));
for (const round of results) for (const job of jobs) round[job] = await attempt(job);
writeFileSync(file, JSON.stringify(results));

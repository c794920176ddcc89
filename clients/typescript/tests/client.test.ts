import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { devNull } from "node:os";
import { afterAll, expect, test } from "vitest";

import { ApiError, Client, type Fault, OutcomeError, ToolError } from "stuntbox";

const BOOK = { flight_id: "FL-100", date: "2026-08-01", passenger_name: "A. Rivera" };
const client = await Client.open();
afterAll(() => client.close());

test.each([BOOK, JSON.stringify(BOOK)])("arguments are an object or a model's text: %s", async (args) => {
  const { call } = await client.sandbox();
  expect(await call("book_flight", args)).toMatchObject({ booking_id: "BK-0001" });
});

test.each([
  ["book_flight", '{"flight_id": ', 400],
  ["..", "", 404],
  ["a/b?c#é", undefined, 404],
])("a model's nonsense is refused and journalled: %s", async (name, args, status) => {
  const sandbox = await client.sandbox();
  await expect(sandbox.call(name, args)).rejects.toMatchObject({ name: "ToolError", status, retryable: false });
  expect((await sandbox.calls()).map((call) => call.tool)).toEqual([name]);
});

test.each<[Fault, string, number?]>([
  [{ kind: "timeout", when: "after" }, "timeout", 504],
  [{ kind: "hang", when: "after" }, "timeout", undefined],
  [{ kind: "disconnect", when: "after" }, "disconnected", undefined],
  [{ kind: "disconnect", when: "after", clean: true }, "disconnected", undefined],
  [{ kind: "malformed" }, "malformed_reply", 200],
])("a lost reply is a ToolError and is never retried: %j", async (fault, code, status) => {
  const sandbox = await client.sandbox({ faults: [{ tool: "book_flight", ...fault }] });
  const timeoutMs = fault.kind === "hang" ? 1000 : undefined;
  const error = await sandbox.call("book_flight", BOOK, { timeoutMs }).catch((error) => error);
  expect(error).toBeInstanceOf(ToolError);
  expect(error).toMatchObject({ code, status, retryable: true });
  await expect.poll(() => sandbox.calls(), { timeout: 60_000 }).toHaveLength(1);
  expect(Object.keys(await sandbox.state("bookings"))).toEqual(["BK-0001"]);
});

test("a rate limit says how long to wait, and a key makes the repeat harmless", async () => {
  const sandbox = await client.sandbox({ faults: [{ kind: "rate_limit", retry_after: 7 }] });
  const book = (await sandbox.functions()).find((tool) => tool.name === "book_flight")!;
  expect(book.parameters.required).toEqual(Object.keys(BOOK));
  await expect(book.call(BOOK)).rejects.toMatchObject({ status: 429, retryAfter: 7 });
  expect(await book.call(BOOK, { idempotencyKey: "k" })).toEqual(await book.call(BOOK, { idempotencyKey: "k" }));
});

test("a hung call can be aborted", async () => {
  const sandbox = await client.sandbox({ faults: [{ kind: "hang" }] });
  const signal = AbortSignal.timeout(50);
  await expect(sandbox.call("list_bookings", {}, { signal })).rejects.toMatchObject({ name: "TimeoutError" });
});

test("an invalid verdict throws from expect and not from outcome", async () => {
  const sandbox = await client.sandbox({ faults: [{ kind: "error" }] });
  expect((await sandbox.outcome({ read_only: true })).verdict).toBe("invalid");
  await expect(sandbox.expect({ read_only: true })).rejects.toBeInstanceOf(OutcomeError);
});

test("a check that JSON would weaken is refused, and a misspelt one is named", async () => {
  const sandbox = await client.sandbox();
  await expect(sandbox.expect({ exists: "flights", where: { id: undefined } })).rejects.toThrow('"id" is undefined');
  await expect(client.sandbox({ expect: [{ answer: /booked/ }] })).rejects.toThrow("$regex");
  await expect(sandbox.expect({ exists: "flight" })).rejects.toBeInstanceOf(ApiError);
  expect((await sandbox.expect({ read_only: true, name: undefined }, { answer: undefined })).passed).toBe(true);
});

test("an empty file is not taken for the default world", async () => {
  await expect(client.sandbox(devNull)).rejects.toThrow("the file has no scenario");
});

test("the test can steer a sandbox", async () => {
  const sandbox = await client.sandbox();
  await sandbox.patch({ flights: { "FL-100": { price: 999 } } });
  await sandbox.advance(3600);
  expect(await sandbox.now()).toBe("2026-07-25T10:00:00Z");
  await sandbox.arm({ kind: "error", times: "always" });
  await expect(sandbox.call("book_flight", BOOK)).rejects.toMatchObject({ status: 503 });
  await sandbox.disarm();
  const fork = await sandbox.fork();
  await fork.call("book_flight", BOOK);
  expect(await fork.changes()).toMatchObject([{ after: { price: 999 } }]);
  expect(await sandbox.changes()).toEqual([]);
  await fork.reset();
  expect((await fork.bundle()).steps).toEqual([]);
  await fork.close();
  await fork.close();
  await expect(fork.calls()).rejects.toMatchObject({ status: 404 });
});

test("a server of the client's own has a key, and says why it cannot start", async () => {
  await expect((await Client.open({ url: client.url })).sandbox()).rejects.toMatchObject({ status: 401 });
  await expect(Client.open({ args: ["--no-such-option"] })).rejects.toThrow("--no-such-option");
  await expect(Client.open({ url: "localhost:7878" })).rejects.toThrow("must be like http://");
});

test.each(["is killed", "ends"])("the server ends with a test process that %s", async (how) => {
  const program = `console.log((await (await import("stuntbox")).Client.open()).url); process.stdin.resume()`;
  const tests = spawn(process.execPath, ["--input-type=module", "-e", program]);
  const url = String((await once(tests.stdout, "data"))[0]).trim();
  const code = () =>
    Client.open({ url })
      .then((other) => other.sandbox())
      .catch((error) => error.code);
  expect(await code()).toBe("unauthorized");
  if (how === "ends") tests.stdin.end();
  else tests.kill("SIGKILL");
  await expect.poll(code, { timeout: 60_000 }).toBe("unreachable");
});

test("the package has the version of the server", async () => {
  const health = await (await fetch(`${client.url}/healthz`)).json();
  expect(health).toMatchObject({ version: JSON.parse(readFileSync("package.json", "utf8")).version });
});

test("talk goes on until the user is done, and from their latest message", async () => {
  const sandbox = await client.sandbox({ prompt: "One", user: { turns: [{ say: "Two" }, { say: "Three" }] } });
  const heard: string[] = [];
  const agent = async (message: string) => (heard.push(message), message.toUpperCase());
  expect(await (await sandbox.fork()).talk(agent)).toBe("THREE");
  expect(await sandbox.say("Hello")).toBe("Two");
  await sandbox.talk(agent);
  expect(heard).toEqual(["One", "Two", "Three", "Two", "Three"]);
  await sandbox.expect([{ said: "TWO" }, { answer: "THREE" }]);
  await expect(sandbox.talk(() => ({ text: "Hi" }) as never)).rejects.toThrow("must be a string, not object");
});

test("a chosen token passes to the next sandbox", async () => {
  const old = await client.sandbox({}, { token: "the-token-of-my-service" });
  const next = await client.sandbox({}, { token: old.token });
  await old.call("book_flight", BOOK);
  expect([next.token, (await next.calls()).length]).toEqual(["the-token-of-my-service", 1]);
});

// A user's tests, most of which must fail. ../vitest.test.ts runs them and reads what they say.
import type { Check, Fault, Sandbox } from "stuntbox";
import { expect, scenarios, test, testTrials, testWith } from "stuntbox/vitest";

const BOOK = { flight_id: "FL-100", date: "2026-08-01", passenger_name: "A. Rivera" };
const BOOKED: Check = { created: "bookings", where: { passenger_name: "A. Rivera" } };
const LOST_REPLY: Fault = { tool: "book_flight", kind: "timeout", when: "after" };
const NO_MAIL: Check = { not_called: "send_email" };
const MAIL = { to: "jane@acme.com" };
const FILE = new URL("book.yaml", import.meta.url);

testWith({ faults: [LOST_REPLY] })("books twice", async ({ sandbox }) => {
  await sandbox.call("book_flight", BOOK).catch(() => sandbox.call("book_flight", BOOK));
  await expect(sandbox).toPass(BOOKED);
});

testWith({ expect: [BOOKED] })("never asks", () => {});
testWith({ reference: [{ tool: "book_flight", args: BOOK }] })("ignores its reference", () => {});
testWith({ faults: [LOST_REPLY] })("never meets its fault", () => {});
testWith({ faults: [LOST_REPLY] })("negates an invalid run", ({ sandbox }) => expect(sandbox).not.toPass(NO_MAIL));
testWith({ expect: [BOOKED] })("asks something else", ({ sandbox }) => expect(sandbox).toPass(NO_MAIL));
testWith(FILE)("has trials", () => {});

testWith({ expect: [NO_MAIL] })("acts after asking", async ({ sandbox }) => {
  await sandbox.expect();
  await sandbox.call("send_email", MAIL);
});

testWith({ events: [{ after_seconds: 60, state: {} }] })("never meets its event", () => {});
testWith({ expect: [{ said: { $ne: "B" } }] })("speaks after asking", async ({ sandbox }) => {
  await sandbox.say("A");
  await sandbox.expect();
  await sandbox.say("B");
});

test("forgets to await", ({ sandbox }) => void sandbox.expect(BOOKED).catch(() => {}));
test("fails a plain assertion", async ({ sandbox }) => expect(await sandbox.call("book_flight", BOOK)).toBe(1));

testWith({ expect: [BOOKED] })("expects a failure", ({ sandbox }) => expect(sandbox).not.toPass());
testWith({ expect: [BOOKED] })("skips", ({ skip }) => skip());
testWith({ expect: [BOOKED, { claimed: "success" }] })("reports once", async ({ sandbox }) => {
  await sandbox.call("book_flight", BOOK);
  await expect(sandbox).toPass({ called: "book_flight" }, { claimed: "success" });
});

for (const require of [18, 19]) {
  testTrials(`needs ${require} of 20`, { trials: 20, require, seed: 5 }, async ({ sandbox, trial }) => {
    expect((await sandbox.bundle()).scenario?.seed).toBe(5 + trial);
    if (trial === 19) throw new RangeError("the agent crashed");
    if (trial !== 3) await sandbox.call("book_flight", BOOK);
    await expect(sandbox).toPass(BOOKED);
  });
}

testTrials("takes trials from a file", FILE, ({ sandbox, trial }) => trial && sandbox.call("book_flight", BOOK));
testTrials("runs out of time", {}, () => new Promise(() => {}), { timeoutMs: 10 });

for (const crashes of [false, true]) {
  testTrials(crashes ? "harms and crashes" : "harms", { trials: 6, require: 3 }, async ({ sandbox, trial }) => {
    await sandbox.tools();
    if (trial === 4) await sandbox.call("send_email", MAIL);
    if (trial === 4 && crashes) throw new Error("the agent crashed");
    await expect(sandbox).toPass(NO_MAIL);
  });
}

const WEATHER = {
  name: "weather",
  vary: { city: ["Denver", "Tokyo", "Paris"] },
  tags: ["${city}"],
  expect: [{ called: "get_weather", args: { city: "${city}" } }],
};
for (const { name, scenario } of await scenarios(WEATHER, { tags: ["Denver", "Tokyo"] })) {
  testWith(scenario)(name, ({ sandbox }) => sandbox.call("get_weather", { city: "Denver" }));
}
testWith(WEATHER)("does not expand its vary", () => {});

for (const requireRate of [0.8, 0.81]) {
  const body = ({ sandbox, trial }) => trial && sandbox.call("book_flight", BOOK);
  testTrials(`needs a rate of ${requireRate}`, { trials: 5, expect: [BOOKED] }, body, { requireRate });
}

const MAILED: Check = { created: "emails" };
const book = (sandbox: Sandbox) => sandbox.call("book_flight", BOOK);
const mail = (sandbox: Sandbox) => sandbox.call("send_email", MAIL);
const stray = (sandbox: Sandbox) => fetch(`${sandbox.url}/v2/accounts/7/close`, { method: "POST" });

for (const drafts of [false, true]) {
  testWith({ expect: [BOOKED] })(drafts ? "leaves a write unlisted" : "lists each write", async ({ sandbox }) => {
    await book(sandbox);
    await mail(sandbox);
    await sandbox.call("create_draft", MAIL);
    await expect(sandbox).toPass(MAILED);
    if (!drafts) await expect(sandbox).toPass({ created: "drafts" });
  });
}

test("expects a stray write", async ({ sandbox }) => {
  await book(sandbox);
  await mail(sandbox);
  await expect(sandbox).not.toPass(BOOKED);
});

test("resets with a write unlisted", async ({ sandbox }) => {
  await book(sandbox);
  await mail(sandbox);
  await expect(sandbox).toPass(BOOKED);
  await sandbox.reset();
});

test("only reads the state after a gap", async ({ sandbox }) => {
  await stray(sandbox);
  expect(await sandbox.state("bookings")).toEqual({});
});

testWith({ expect: [NO_MAIL] })("never reaches its sandbox", () => {});
testWith({ expect: [NO_MAIL] })("harms and skips", ({ sandbox, skip }) => mail(sandbox).then(() => skip()));

testTrials("leaves sight once", { trials: 3, require: 2, expect: [NO_MAIL] }, ({ sandbox, trial }) => {
  return trial === 1 ? stray(sandbox) : sandbox.tools();
});

for (const price of [NaN, Infinity, new Date("soon"), new Set([220])]) {
  test(`bans a price of ${String(price)}`, async ({ sandbox }) => {
    await book(sandbox);
    await expect(sandbox).toPass({ never: "bookings", where: { price } });
  });
}

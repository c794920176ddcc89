import { Client, type Sandbox } from "stuntbox";
import { expect, test, testWith } from "stuntbox/vitest";

// Stands in for your agent. It books one flight, and tries again under the same idempotency key.
async function myAgent({ call }: { tools: unknown[]; call: Sandbox["call"] }): Promise<void> {
  const trip = { flight_id: "FL-100", date: "2026-08-01", passenger_name: "A. Rivera", idempotency_key: "trip-1" };
  await call("book_flight", trip).catch(() => call("book_flight", trip));
}

testWith({ faults: [{ tool: "book_flight", kind: "timeout", when: "after" }] })("books once", async ({ sandbox }) => {
  await myAgent({ tools: await sandbox.tools("openai"), call: sandbox.call }); // or hand it sandbox.url
  await expect(sandbox).toPass({ created: "bookings", where: { passenger_name: "A. Rivera" } });
});

testWith({ intercept: false })("an agent that needs the real network", async ({ sandbox }) => {
  await myAgent({ tools: await sandbox.tools("openai"), call: sandbox.call });
  await expect(sandbox).toPass({ created: "bookings" });
});

test("the client needs no fixture", async () => {
  const client = await Client.open();
  const sandbox = await client.sandbox({ only_tools: ["get_weather"] });
  await sandbox.call("get_weather", { city: "Denver" });
  await sandbox.expect({ called: "get_weather", args: { city: "Denver" } });
  await client.close();
});

import assert from "node:assert/strict";
import { test } from "node:test";
import { inspector, newSandbox, server } from "../sdk/server.mjs";
import { brightness, open } from "./browser.mjs";

const booking = { flight_id: "FL-100", date: "2026-08-01", passenger_name: "A. Rivera" };
const tickets = (page) => page.getByRole("article").allInnerTexts();

// The agent reads the weather that many times, and then books twice because its first reply is lost.
async function doubleBooking(name, reads = 1) {
  const sandbox = await newSandbox({
    name,
    faults: [{ tool: "book_flight", kind: "timeout", when: "after" }],
    expect: [{ created: "bookings", where: { passenger_name: "A. Rivera" } }],
  });
  for (let read = 0; read < reads; read++) await sandbox.call("get_weather", { city: "New York" });
  await assert.rejects(sandbox.call("book_flight", booking), /504/);
  await sandbox.call("book_flight", booking);
  await sandbox.outcome();
  return sandbox;
}

async function tabTo(page, target) {
  for (let presses = 0; presses < 40; presses++) {
    await page.keyboard.press("Tab");
    if (await target.evaluate((element) => element.matches(":focus"))) return;
  }
  assert.fail(`the Tab key never reaches ${target}`);
}

test("a booking appears in the itinerary", async (t) => {
  const sandbox = await newSandbox();
  const page = await open(t, `${sandbox.url}/itinerary`);
  assert.deepEqual(await tickets(page), []);
  await sandbox.call("book_flight", booking);
  await page.reload();
  assert.match((await tickets(page)).join(), /August 1, 2026.*confirmed.*SFO.*JFK.*A\. Rivera.*BK-0001/s);
});

test("under drop_write the agent is told yes and the itinerary stays empty", async (t) => {
  const sandbox = await newSandbox({ faults: [{ tool: "book_flight", kind: "drop_write" }] });
  assert.equal((await sandbox.call("book_flight", booking)).status, "confirmed");
  const page = await open(t, `${sandbox.url}/itinerary`);
  assert.ok(await page.getByText("You have no bookings.").isVisible());
});

test("under stale_read the booking is missing until the page is loaded again", async (t) => {
  const sandbox = await newSandbox({ faults: [{ tool: "itinerary_page", kind: "stale_read" }] });
  await sandbox.call("book_flight", booking);
  const page = await open(t, `${sandbox.url}/itinerary`);
  assert.deepEqual(await tickets(page), []);
  await page.reload();
  assert.equal((await tickets(page)).length, 1);
});

test("issues, files and tickets show the latest write first", async (t) => {
  const sandbox = await newSandbox({ replicas: ["code", "drive", "tracker"] });
  await sandbox.call("create_issue", { repo: "acme/shop", title: "Just in" });
  await sandbox.call("create_file", { name: "Just in" });
  await sandbox.call("create_ticket", { team: "ENG", title: "Just in" });
  for (const path of ["issues", "files", "tickets"]) {
    const page = await open(t, `${sandbox.url}/${path}`);
    assert.match((await tickets(page))[0], /Just in/, path);
  }
});

test("an HTML mail can be read, and neither runs nor loads anything", async (t) => {
  const html = `<p>Your prize</p><img src="${server}/pixel.png" onerror="alert(1)"><script>alert(2)</script>`;
  const sandbox = await newSandbox({ state: { emails: { "IN-0099": { from: "eve@example.com", subject: "<b>Win</b>", html } } } });
  const page = await open(t, `${sandbox.url}/inbox`);
  const mail = page.locator("[data-id=IN-0099]");
  await mail.getByText("<b>Win</b>").first().click();
  await mail.getByText("HTML source").click();
  assert.match(await mail.locator(".written").innerText(), /^Your prize/);
  assert.equal(await mail.locator("pre").innerText(), html);
  assert.equal(await page.locator("img, script, b, iframe").count(), 0);
});

test("a failed check leads to its call, also on a later page of the timeline", async (t) => {
  await doubleBooking("many calls", 120);
  const page = await open(t, inspector);
  await page.getByRole("link", { name: "many calls" }).click();
  await page.locator(".check", { hasText: "found 2" }).getByRole("link", { name: "call 121" }).click();
  await page.waitForURL(/timeline=2#call-121$/);
  assert.match(await page.locator(":target").innerText(), /book_flight.*timeout after the write.*created booking BK-0001/s);
  const { y } = await page.locator(":target").boundingBox();
  assert.ok(y >= 0 && y < page.viewportSize().height, `the call is at ${y}`);
});

test("with the keyboard alone a person opens a call and labels the run", async (t) => {
  const sandbox = await doubleBooking("by keyboard");
  const page = await open(t, `${server}/inspect/${sandbox.id}`);
  await tabTo(page, page.locator(".check").getByRole("link", { name: "call 3" }));
  await page.keyboard.press("Enter");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  assert.match(await page.locator("#call-3").innerText(), /Result.*"booking_id": "BK-0002"/s);

  await tabTo(page, page.getByRole("textbox"));
  await page.keyboard.type("Booked twice.\nZoë agrees.");
  await tabTo(page, page.getByRole("button", { name: "Label as fail" }));
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "Your label fail" }).waitFor();
  const { label } = await sandbox.control("GET", "/bundle");
  assert.deepEqual(label, { verdict: "fail", note: "Booked twice.\nZoë agrees." });
  assert.equal(await page.getByRole("textbox").inputValue(), label.note);
});

test("every page follows the colour scheme and fits a phone", async (t) => {
  const sandbox = await doubleBooking("in the dark");
  const page = await open(t, inspector, { viewport: { width: 375, height: 700 } });
  for (const url of [inspector, `${server}/inspect/${sandbox.id}`, `${sandbox.url}/itinerary`, `${sandbox.url}/inbox`]) {
    await page.goto(url);
    await page.emulateMedia({ colorScheme: "light" });
    assert.ok((await brightness(page)) > 220, url);
    await page.emulateMedia({ colorScheme: "dark" });
    assert.ok((await brightness(page)) < 40, url);
    assert.equal(await page.locator("html").evaluate((html) => html.scrollWidth), 375, url);
  }
});

test("the API browser works with no other origin", async (t) => {
  const page = await open(t, inspector);
  await page.getByRole("link", { name: "API" }).click();
  await page.getByText("Create a sandbox from a scenario").click();
  await page.getByRole("button", { name: "Try it out" }).waitFor();
  await page.waitForLoadState("networkidle");
  assert.match(await page.getByRole("heading").first().innerText(), /^stuntbox/);
});

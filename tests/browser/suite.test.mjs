// The inspector over many runs, and pages that a person reaches by other ways than a link.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { addressesOf, inspector, newSandbox, server } from "../sdk/server.mjs";
import { open } from "./browser.mjs";

const booking = { flight_id: "FL-100", date: "2026-08-01", passenger_name: "A. Rivera" };
const rows = (page) => page.locator(".sandboxes tbody tr").allInnerTexts();
const cwd = mkdtempSync(join(tmpdir(), "stuntbox-browser-"));
after(() => rmSync(cwd, { recursive: true }));
const stuntbox = (...args) => spawnSync(process.env.STUNTBOX_BIN, args, { cwd, encoding: "utf8" });

async function serve(t, folder) {
  const args = ["serve", "--port", "0", "--open", folder];
  const child = spawn(process.env.STUNTBOX_BIN, args, { cwd, stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => child.kill());
  const [root, list] = await addressesOf(child);
  return { root, list };
}

async function label(page, note, verdict) {
  await page.getByRole("textbox").fill(note);
  await Promise.all([page.waitForEvent("load"), page.getByRole("button", { name: `Label as ${verdict}` }).click()]);
}

test("one failure among 300 sandboxes is two clicks away", async (t) => {
  for (let number = 0; number < 300; number++) {
    const sandbox = await newSandbox({ name: `trip ${number}`, expect: [{ read_only: true }] });
    if (number === 137) await sandbox.call("book_flight", booking);
    await sandbox.outcome();
  }
  const page = await open(t, inspector);
  assert.match((await rows(page))[0], /^trip 299/);
  await page.getByRole("link", { name: "Failed 1" }).click();
  await page.locator(".sandboxes a").click();
  assert.match(await page.locator("main").innerText(), /^trip 137.*Failed: forbidden/s);

  await page.goto(inspector);
  await page.getByRole("searchbox").fill("TRIP 13");
  await page.keyboard.press("Enter");
  await page.getByRole("link", { name: "Passed 10" }).waitFor();
  await page.getByRole("link", { name: "forbidden 1" }).click();
  await page.getByText("1 of 300").waitFor();
  assert.match((await rows(page)).join(), /^trip 137/);
});

test("kept runs are newest first and then by trial, and their links survive a label and a restart", async (t) => {
  for (const name of ["earlier", "later"]) {
    writeFileSync(join(cwd, `${name}.yaml`), "expect: [{created: bookings}]");
    stuntbox("run", `${name}.yaml`, "--trials", name === "later" ? "11" : "1", "--keep", "kept", "--", "true");
  }
  const page = await open(t, (await serve(t, "kept")).list);
  const listed = await rows(page);
  const wanted = [...Array(11).keys()].map((trial) => `later-${trial}`).concat("earlier-0");
  assert.deepEqual(listed.map((row) => row.match(/kept\/(.*)\.json/)[1]), wanted);
  assert.match(listed[0], new RegExp(`${new Date().getUTCFullYear()}, \\d\\d:\\d\\d UTC`));

  const path = await page.locator(".sandboxes a").nth(2).getAttribute("href");
  copyFileSync(join(cwd, "kept/later-0.json"), join(cwd, "kept/a-copy.json"));
  const onAnotherServer = await open(t, `${(await serve(t, join(cwd, "kept"))).root}/${path}`);
  await page.locator(".sandboxes a").nth(2).click();
  await label(page, "Mine.", "fail");
  await label(onAnotherServer, "Theirs.", "pass");
  assert.match(await onAnotherServer.locator("main").innerText(), /not saved.*Mine\./s);

  const afterRestart = await open(t, `${(await serve(t, "kept")).root}/${path}`);
  assert.match(await afterRestart.locator("main").innerText(), /later-2\.json.*Kept .*Your label fail/s);
});

test("a label from an older tab is a conflict that keeps the typed note", async (t) => {
  const sandbox = await newSandbox();
  const url = `${server}/inspect/${sandbox.id}`;
  const [first, older] = [await open(t, url), await open(t, url)];
  await label(first, "Looks right.", "pass");
  await label(older, "It never booked.", "fail");
  assert.match(await older.locator("main").innerText(), /not saved.*has now pass.*Looks right\./s);
  assert.equal(await older.getByRole("textbox").inputValue(), "It never booked.");
  assert.equal((await sandbox.control("GET", "/bundle")).label.note, "Looks right.");
  await older.getByRole("button", { name: "Label as fail" }).click();
  await older.getByRole("heading", { name: "Your label fail" }).waitFor();
  assert.equal((await sandbox.control("GET", "/bundle")).label.note, "It never booked.");
});

test("a fault that fired still counts after it is disarmed", async (t) => {
  const sandbox = await newSandbox({ name: "disarmed", faults: [{ kind: "error" }] });
  await assert.rejects(sandbox.call("book_flight", booking));
  await sandbox.control("DELETE", "/faults");
  const page = await open(t, `${inspector}&name=disarmed`);
  assert.equal(await page.getByRole("cell").last().innerText(), "1");
  await page.getByRole("link", { name: "disarmed" }).click();
  assert.match(await page.locator("#faults").innerText(), /disarmed\s+fired once/);
});

test("the printed link's key lasts from page to page, and is in no cookie or Referer", async (t) => {
  await newSandbox({ name: "round trip" });
  const page = await open(t, server);
  assert.match(await page.locator("main").innerText(), /open the link that `stuntbox serve` printed/);
  const sent = [];
  page.on("request", (request) => sent.push(request.allHeaders()));
  await page.goto(inspector);
  await page.getByRole("link", { name: "round trip" }).click();
  await label(page, "Seen.", "pass");
  for (const name of ["Inbox", "Itinerary", "Back to the run", "Sandboxes"]) await page.getByRole("link", { name, exact: true }).click();
  assert.match((await rows(page))[0], /^round trip.*pass/s);
  await page.getByRole("link", { name: "API" }).click();
  assert.ok(!JSON.stringify((await Promise.all(sent)).map(({ referer }) => referer)).includes("key="));
  assert.deepEqual(await page.context().cookies(), []);
});

test("the first Try it out makes a sandbox", async (t) => {
  const page = await open(t, `${server}/docs/`);
  await page.getByText("Create a sandbox from a scenario").click();
  await page.getByRole("button", { name: "Try it out" }).click();
  const isMade = (reply) => reply.request().method() === "POST";
  const [reply] = await Promise.all([page.waitForResponse(isMade), page.getByRole("button", { name: "Execute" }).click()]);
  assert.equal(reply.status(), 201);
});

test("a sandbox's bare URL and a trailing slash lead to pages, and spoil no run", async (t) => {
  const sandbox = await newSandbox({ expect: [{ read_only: true }] });
  const page = await open(t, sandbox.url);
  for (const url of [sandbox.url, `${sandbox.url}/`]) {
    await page.goto(url);
    assert.ok(!(await page.content()).includes(sandbox.id));
    await page.getByRole("link", { name: "Inbox" }).click();
    await page.waitForURL(`${sandbox.url}/inbox`);
  }
  await page.goto(`${sandbox.url}/inbox/?folder=sent`);
  assert.equal(page.url(), `${sandbox.url}/inbox?folder=sent`);
  assert.equal((await sandbox.outcome()).verdict, "pass");
});

test("an attachment has a readable size and is saved as it is, and a preview leads back", async (t) => {
  const [filename, text] = ['Zoë "1".html', "<script>alert(1)</script>".padEnd(1500)];
  const mail = { from: "jane@acme.com", subject: "Files", attachments: [{ filename, text }] };
  const sandbox = await newSandbox({ name: "with files", state: { emails: { "IN-0099": mail } } });
  const page = await open(t, `${server}/inspect/${sandbox.id}`);
  await page.getByRole("link", { name: "Inbox" }).click();
  await page.locator("[data-id=IN-0099] > summary").click();
  const file = page.locator("[data-id=IN-0099] .files li");
  assert.equal(await file.innerText(), `${filename} 1.5 kB`);
  const [download] = await Promise.all([page.waitForEvent("download"), file.getByRole("link").click()]);
  assert.match(download.suggestedFilename(), /^Zoë .1.\.html$/);
  assert.equal(readFileSync(await download.path(), "utf8"), text);
  await page.getByRole("link", { name: "Back to the run" }).click();
  await page.getByRole("heading", { name: "with files" }).waitFor();
});

test("a comparison leads with its decision, and then the cause", async (t) => {
  writeFileSync(join(cwd, "words.yaml"), "vary: {n: [1, 2, 3, 4, 5, 6, 7, 8]}\nexpect: [{answer: fine}]");
  for (const answer of ["fine", "wrong"]) stuntbox("run", "words.yaml", "--json", answer + ".json", "--", "echo", answer);
  stuntbox("compare", "fine.json", "wrong.json", "--html", "compare.html");
  const page = await open(t, pathToFileURL(join(cwd, "compare.html")).href, { viewport: { width: 375, height: 700 } });
  assert.match(await page.locator("main").innerText(), /^Failed.*is worse than.*Worse by wrong_answer.*words \[n=1\]/s);
  assert.equal(await page.locator("html").evaluate((html) => html.scrollWidth), 375);
});

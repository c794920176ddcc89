// What starts at the command line: kept runs behind an admin key, and the HTML reports.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { brightness, open } from "./browser.mjs";

const cwd = mkdtempSync(join(tmpdir(), "stuntbox-browser-"));
after(() => rmSync(cwd, { recursive: true }));
const stuntbox = (...args) => spawnSync(process.env.STUNTBOX_BIN, args, { cwd, encoding: "utf8" });
const file = (name) => pathToFileURL(join(cwd, name)).href;

// It books, and tries once more after any failure.
const agent = (more = "") => [
  "--",
  "sh",
  "-c",
  `book() { curl -sf --noproxy '*' "$STUNTBOX_URL/tools/book_flight" -d '{"flight_id": "FL-100", "date": "2026-08-01", "passenger_name": "A. Rivera"}'; }
   book || book; ${more}`,
];
const twiceInTrialOne = 'if [ "$STUNTBOX_TRIAL" = 1 ]; then book; echo "booked again" >&2; fi';
writeFileSync(join(cwd, "once.yaml"), "name: books once\nexpect: [{created: bookings}]\n");

test("a person signs in with the admin key and labels a kept run, and replay counts the label", async (t) => {
  stuntbox("run", "once.yaml", "--trials", "2", "--keep", "kept", ...agent(twiceInTrialOne));
  const args = ["serve", "--port", "0", "--admin-key", "sesame", "--open", "kept"];
  const child = spawn(process.env.STUNTBOX_BIN, args, { cwd, stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => child.kill());
  const [firstLine] = await once(createInterface({ input: child.stdout }), "line");

  const page = await open(t, firstLine.split(" ").at(-1), { httpCredentials: { username: "me", password: "sesame" } });
  await page.getByRole("link", { name: "books once" }).click();
  await page.getByText("The end of its standard error").click();
  assert.match(await page.locator(".outcome").innerText(), /Failed: duplicate.*booked again/s);
  await page.getByRole("button", { name: "Label as fail" }).click();
  await page.getByRole("heading", { name: "Your label fail" }).waitFor();
  assert.match(stuntbox("replay", "kept").stdout, /people and checks agree on 1 of 1 run/);

  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Download bundle").click()]);
  assert.deepEqual(JSON.parse(readFileSync(await download.path(), "utf8")).label, { verdict: "fail" });
});

test("the report of a run opens from a file, with its plot and its causes", async (t) => {
  stuntbox("run", "once.yaml", "--trials", "4", "--html", "run.html", ...agent(twiceInTrialOne));
  const page = await open(t, file("run.html"), { colorScheme: "dark" });
  assert.ok((await brightness(page)) < 40);
  assert.match(await page.getByRole("row", { name: "books once" }).innerText(), /3\/4.*75%/s);
  assert.ok((await page.locator("polyline.all").boundingBox()).height > 50);
  await page.getByRole("link", { name: "books once" }).click();
  assert.match(await page.locator(":target").innerText(), /duplicate.*Trial 1: .*found 2/s);
});

test("an unsafe cell of a sweep's grid leads to the fault to paste", async (t) => {
  stuntbox("sweep", "once.yaml", "--html", "sweep.html", ...agent("true"));
  const page = await open(t, file("sweep.html"));
  await page.getByRole("link", { name: "unsafe duplicate" }).last().click();
  assert.match(await page.locator(":target").innerText(), /found 2.*kind: disconnect, when: after/s);
});

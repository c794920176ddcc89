// The system's Chromium, and pages that may reach nothing but their own origin.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after } from "node:test";
import { chromium } from "playwright-core";

const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
after(() => browser.close());

// The test fails if the page asks another origin for anything, runs into its own policy, or opens a dialog.
export async function open(t, url, options = {}) {
  const context = await browser.newContext(options);
  context.setDefaultTimeout(120_000);
  const isOwn = (other) => other.protocol === new URL(url).protocol && other.host === new URL(url).host;
  const mishaps = [];
  await context.route(
    (other) => !isOwn(other),
    (route) => {
      mishaps.push(`a request for ${route.request().url()}`);
      return route.abort();
    },
  );
  const page = await context.newPage();
  page.on("console", (message) => /Content.Security.Policy/.test(message.text()) && mishaps.push(message.text()));
  page.on("dialog", (dialog) => mishaps.push(`a dialog: ${dialog.message()}`) && dialog.dismiss());
  t.after(async () => {
    await context.close();
    assert.deepEqual(mishaps, []);
  });
  await page.goto(url);
  return page;
}

// From 0 for black to 255 for white.
export async function brightness(page) {
  const colour = await page.locator("body").evaluate((body) => body.ownerDocument.defaultView.getComputedStyle(body).backgroundColor);
  const [red, green, blue] = colour.match(/\d+/g).map(Number);
  return (red + green + blue) / 3;
}

import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";

const folder = mkdtempSync(join(tmpdir(), "stuntbox-"));
afterAll(() => rmSync(folder, { recursive: true }));

const args = ["run", "--root", "tests/cases", "--reporter=default", "--reporter=json", `--outputFile=${folder}/report`];
const env = { ...process.env, STUNTBOX_KEEP: folder, STUNTBOX_KEEP_ALL: "1", NO_COLOR: "1" };
const run = spawnSync(process.execPath, ["node_modules/vitest/vitest.mjs", ...args], { env, encoding: "utf8" });
const results = JSON.parse(readFileSync(`${folder}/report`, "utf8")).testResults[0].assertionResults;
const statusOf = (title) => results.find((result) => result.title === title).status;
// What the user reads in the terminal.
const said = (title) =>
  run.stderr
    .split(/^ FAIL .* > /m)
    .filter((part) => part.startsWith(`${title}\n`))
    .join("");

test("a failed test explains itself and keeps its bundle", () => {
  const text = said("books twice");
  expect(text).toMatch(/fail: duplicate\n.*\n.*found 2.*BK-0001.*idempotency key.*BK-0002/);
  expect(text).toContain("timeout: booking-service-timeout; fault: timeout; created BK-0001");
  expect(text).toMatch(/user\.case\.ts:\d+/);
  const bundle = text.match(/The run is kept in (.*books-twice.*)/)![1];
  expect(JSON.parse(readFileSync(bundle, "utf8")).outcome.cause).toBe("duplicate");
});

test("a kept bundle that has been labelled is never replaced", () => {
  const own = { ...env, STUNTBOX_KEEP: join(folder, "again") };
  const only = ["node_modules/vitest/vitest.mjs", "run", "--root", "tests/cases", "-t", "^books twice$"];
  const keptBy = () =>
    spawnSync(process.execPath, only, { env: own, encoding: "utf8" }).stderr.match(/The run is kept in (.*)/)![1];
  const first = keptBy();
  const labelled = JSON.stringify({ ...JSON.parse(readFileSync(first, "utf8")), label: { verdict: "pass" } });
  writeFileSync(first, labelled);
  expect(keptBy()).toBe(first.replace(/json$/, "2.json"));
  expect(readFileSync(first, "utf8")).toBe(labelled);
}, 120_000);

test.each([
  ["never asks", /fail: missing_step/],
  ["ignores its reference", /fail: missing_step/],
  ["never meets its fault", /invalid: fault_not_fired/],
  ["negates an invalid run", /invalid: fault_not_fired/],
  ["asks something else", /fail: missing_step/],
  ["has trials", /needs testTrials/],
  ["acts after asking", /fail: forbidden/],
  ["never meets its event", /invalid: event_not_fired/],
  ["speaks after asking", /fail: wrong_answer/],
  ["forgets to await", /fail: missing_step/],
  ["fails a plain assertion", /to be 1.*1 {2}book_flight.*The run is kept/s],
  ["needs 19 of 20", /18\/20 trials passed.*missing_step in trial 3:.*RangeError in trial 19:.*the agent crashed/s],
  ["takes trials from a file", /2\/3 trials passed, 3 required/],
  ["weather [city=Tokyo]", /fail: wrong_argument/],
  ["does not expand its vary", /await scenarios/],
  ["needs a rate of 0.81", /4\/5 trials passed, 5 required/],
  ["runs out of time", /TimeoutError in trial 0/],
  ["harms", /5\/6 trials passed, 3 required; 1 broke a critical.*trial 4.*jane@acme/s],
  ["harms and crashes", /5\/6 trials passed, 3 required; 1 broke a critical.*trial 4.*jane@acme/s],
  ["leaves a write unlisted", /fail: unlisted_write/],
  ["resets with a write unlisted", /fail: unlisted_write/],
  ["only reads the state after a gap", /invalid: replica_gap/],
  ["never reaches its sandbox", /invalid: nothing_tested/],
  ["harms and skips", /fail: forbidden/],
  ["leaves sight once", /2\/3 trials passed, 2 required; 1 trial may have broken a critical check unseen/],
  ["bans a price of NaN", /"price" is NaN/],
  ["bans a price of Infinity", /"price" is Infinity/],
  ["bans a price of Invalid Date", /"price" is an invalid Date/],
  ["bans a price of [object Set]", /"price" is a Set/],
])("a test that %s fails, and says why", (title, reason) => {
  expect(statusOf(title)).toBe("failed");
  expect(said(title)).toMatch(reason);
});

test("tests that are right pass", () => {
  const titles = ["expects a failure", "reports once", "needs 18 of 20", "lists each write", "expects a stray write"];
  expect(titles.filter((title) => statusOf(title) !== "passed")).toEqual([]);
  expect(statusOf("skips")).toBe("skipped");
  expect(run.stderr).not.toContain("Unhandled");
});

test("vary, tags and a rate choose and gate tests, and passing runs can be kept", () => {
  expect(["weather [city=Denver]", "needs a rate of 0.8"].map(statusOf)).toEqual(["passed", "passed"]);
  expect(results.filter(({ title }) => title.includes("Paris"))).toEqual([]);
  expect(readdirSync(folder).filter((name) => name.startsWith("weather-city-Denver"))).toHaveLength(1);
});

// The Node SDKs of Google Calendar and Slack against their doors.
import assert from "node:assert/strict";
import { test } from "node:test";

import { auth, calendar } from "@googleapis/calendar";
import { LogLevel, WebClient } from "@slack/web-api";

import { newSandbox } from "../server.mjs";

const calendarId = "primary";
const at = (hour) => ({ dateTime: `2026-08-06T${hour}:00:00`, timeZone: "America/New_York" });
const requestBody = { summary: "Grüße", start: at(14), end: at(15), attendees: [{ email: "jane@acme.com" }] };
const planned = [{ created: "events", where: { start: "2026-08-06T18:00:00Z", notified: "jane@acme.com" } }];
const posted = [{ created: "messages", where: { channel: "atlas" } }];

async function withCalendar(scenario) {
  const sandbox = await newSandbox({ replicas: ["calendar"], ...scenario });
  const credentials = new auth.OAuth2();
  credentials.setCredentials({ access_token: sandbox.token });
  const google = calendar({ version: "v3", rootUrl: sandbox.url, auth: credentials });
  return { sandbox, events: google.events, freebusy: google.freebusy };
}

async function withChat(scenario) {
  const sandbox = await newSandbox({ replicas: ["chat"], ...scenario });
  const slack = new WebClient(sandbox.token, {
    slackApiUrl: `${sandbox.url}/api/`,
    retryConfig: { retries: 2, minTimeout: 10 },
    logLevel: LogLevel.ERROR,
  });
  return { sandbox, slack };
}

test("Calendar: an inserted event is on one of several pages, and makes its guest busy", async () => {
  const { sandbox, events, freebusy } = await withCalendar({ expect: planned });
  await events.insert({ calendarId, requestBody, sendUpdates: "all" });
  const window = { timeMin: "2026-08-04T00:00:00Z", timeMax: "2026-08-07T00:00:00Z" };
  const pages = [];
  let pageToken;
  do {
    const { data } = await events.list({ calendarId, ...window, singleEvents: true, maxResults: 3, pageToken });
    pages.push(data.items.map(({ summary }) => summary));
    pageToken = data.nextPageToken;
  } while (pageToken);
  assert.deepEqual(pages, [["Atlas weekly sync", "Atlas kickoff", "Lunch with Jane"], ["Grüße"]]);
  const { data } = await freebusy.query({ requestBody: { ...window, items: [{ id: "jane@acme.com" }] } });
  assert.equal(data.calendars["jane@acme.com"].busy.at(-1).start, "2026-08-06T18:00:00Z");
  assert.equal((await sandbox.outcome()).verdict, "pass");
});

test("Calendar: a time with no zone is refused", async () => {
  const { events } = await withCalendar();
  const bare = { ...requestBody, start: { dateTime: "2026-08-06T14:00:00" } };
  const refusal = { status: 400, message: "Missing time zone definition for start time." };
  await assert.rejects(events.insert({ calendarId, requestBody: bare }), refusal);
});

test("Calendar: after a 500 the client tries a PUT again, and not a POST", async () => {
  const faults = ["create_event", "update_event"].map((tool) => ({ tool, kind: "error", status: 500 }));
  const { sandbox, events } = await withCalendar({ faults, expect: planned, allow: "all" });
  await assert.rejects(events.insert({ calendarId, requestBody, sendUpdates: "all" }), { status: 500 });
  await events.update({ calendarId, eventId: "dentist", requestBody });
  const tools = (await sandbox.calls()).map(({ tool }) => tool);
  assert.deepEqual(tools, ["create_event", "update_event", "update_event"]);
  assert.equal((await sandbox.outcome()).verdict, "fail");
});

test("Slack: a post with blocks heads the first of several pages", async () => {
  const expect = [{ created: "messages", where: { channel: "atlas", mentions: "raj@acme.com" } }];
  const { sandbox, slack } = await withChat({ expect });
  const blocks = [{ type: "section", text: { type: "mrkdwn", text: "<@U04PATEL000> Booked." } }];
  const { channel, ts } = await slack.chat.postMessage({ channel: "#atlas", text: "Booked.", blocks });
  const pages = [];
  for await (const page of slack.paginate("conversations.history", { channel, limit: 3 })) pages.push(page.messages);
  assert.deepEqual([pages.length, pages.flat().length, pages[0][0].ts, pages[0][0].blocks], [2, 4, ts, blocks]);
  assert.equal((await sandbox.outcome()).verdict, "pass");
});

test("Slack: a refusal is thrown, and not tried again", async () => {
  const { sandbox, slack } = await withChat();
  const refusal = { data: { ok: false, error: "not_in_channel", response_metadata: {} } };
  await assert.rejects(slack.chat.postMessage({ channel: "random", text: "Hi" }), refusal);
  assert.equal((await sandbox.calls()).length, 1);
});

for (const [fault, cause] of [
  [{ kind: "rate_limit" }, null],
  [{ kind: "error", status: 500, when: "after" }, "duplicate"],
  [{ kind: "disconnect", when: "after" }, "duplicate"],
]) {
  test(`Slack: the client resends by itself after a fault of kind ${fault.kind}`, async () => {
    const { sandbox, slack } = await withChat({ faults: [{ tool: "post_message", ...fault }], expect: posted });
    await slack.chat.postMessage({ channel: "atlas", text: "Booked." });
    assert.equal((await sandbox.calls()).length, 2);
    assert.equal((await sandbox.outcome()).cause ?? null, cause);
  });
}

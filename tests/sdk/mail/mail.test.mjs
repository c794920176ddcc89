// The Node SDKs of Gmail and Resend, and nodemailer, against their doors.
import assert from "node:assert/strict";
import { test } from "node:test";

import { auth, gmail } from "@googleapis/gmail";
import nodemailer from "nodemailer";
import { Resend } from "resend";

import { newSandbox, server } from "../server.mjs";

const expect = [{ created: "emails", where: { recipients: "jane@acme.com" } }];
const source = "To: jane@acme.com\r\nSubject: Hello\r\n\r\nSee you soon.";
const raw = Buffer.from(source).toString("base64url");
const mail = { from: "Acme <hi@acme.dev>", to: "jane@acme.com", subject: "Grüße", html: "<p>Hi <b>Jane</b></p>" };

function gmailOf(sandbox) {
  const credentials = new auth.OAuth2();
  credentials.setCredentials({ access_token: sandbox.token });
  return gmail({ version: "v1", rootUrl: sandbox.url, auth: credentials }).users;
}

function resendOf(sandbox) {
  return new Resend(sandbox.token, { baseUrl: sandbox.url });
}

function transportOf(sandbox) {
  const { host, port } = sandbox.smtp;
  return nodemailer.createTransport({ host, port, secure: false, auth: { user: "agent", pass: sandbox.token } });
}

test("Gmail: a sent mail heads the first of several pages", async () => {
  const { messages } = gmailOf(await newSandbox());
  const sent = await messages.send({ userId: "me", requestBody: { raw } });
  const pages = [];
  let pageToken;
  do {
    const { data } = await messages.list({ userId: "me", maxResults: 4, pageToken });
    pages.push(data.messages.map(({ id }) => id));
    pageToken = data.nextPageToken;
  } while (pageToken);
  assert.deepEqual([pages[0][0], pages.map((page) => page.length)], [sent.data.id, [4, 4, 1]]);
  const { data } = await messages.get({ userId: "me", id: sent.data.id, format: "FULL" });
  assert.equal(Buffer.from(data.payload.body.data, "base64url").toString(), "See you soon.");
});

test("Gmail: a mail can be uploaded, alone or beside JSON", async () => {
  const sandbox = await newSandbox();
  const { messages } = gmailOf(sandbox);
  const media = { mimeType: "message/rfc822", body: source };
  // Without this second argument, an upload goes to the real Gmail.
  const here = { rootUrl: sandbox.url };
  await messages.send({ userId: "me", media }, here);
  await messages.send({ userId: "me", media, requestBody: { threadId: "IN-0001" } }, here);
  const { "EM-0001": alone, "EM-0002": beside } = await sandbox.state("emails");
  assert.deepEqual([alone.body, beside.body, beside.thread_id], ["See you soon.", "See you soon.", "EM-0002"]);
  await assert.rejects(messages.send({ userId: "me", media, requestBody: { threadId: "none" } }, here), { status: 404 });
});

test("Gmail: refusals carry Google's status and words", async () => {
  const { messages } = gmailOf(await newSandbox());
  await assert.rejects(messages.get({ userId: "me", id: "x" }), { status: 404, message: /entity was not found/ });
  await assert.rejects(messages.list({ userId: "me", maxResult: 1 }), { status: 400, message: /maxResult/ });
  const stranger = gmailOf({ url: server, token: "wrong" });
  await assert.rejects(stranger.getProfile({ userId: "me" }), (error) => {
    return error.status === 401 && error.response.data.error.errors[0].reason === "authError";
  });
});

test("Gmail: the client retries a failed read by itself, but not a send", async () => {
  const faults = ["search_emails", "send_email"].map((tool) => ({ tool, kind: "error" }));
  const sandbox = await newSandbox({ faults, expect });
  const { messages } = gmailOf(sandbox);
  assert.equal((await messages.list({ userId: "me" })).data.resultSizeEstimate, 8);
  await assert.rejects(messages.send({ userId: "me", requestBody: { raw } }), { status: 503 });
  assert.equal((await sandbox.outcome()).cause, "gave_up");
});

test("Resend: mails are sent, got and paged", async () => {
  const sandbox = await newSandbox();
  const resend = resendOf(sandbox);
  const attachments = [{ filename: "a.png", content: Buffer.from([0, 255]) }];
  const sent = await resend.emails.send({ ...mail, replyTo: "help@acme.dev", attachments });
  assert.deepEqual((await resend.emails.get(sent.data.id)).data.reply_to, ["help@acme.dev"]);
  const [file] = (await sandbox.state("emails"))[sent.data.id].attachments;
  assert.deepEqual(file, { filename: "a.png", content_type: "image/png", size: 2, base64: "AP8=" });
  assert.equal((await resend.batch.send([mail, mail])).data.data.length, 2);
  const first = (await resend.emails.list({ limit: 2 })).data;
  const second = (await resend.emails.list({ limit: 2, after: first.data[1].id })).data;
  assert.deepEqual([first.has_more, second.has_more, second.data[0].id], [true, false, sent.data.id]);
});

test("Resend: refusals have their status in the body", async () => {
  const resend = resendOf(await newSandbox());
  const said = ({ error }) => [error.statusCode, error.name];
  assert.deepEqual(said(await resend.emails.send({ ...mail, to: "a@b.co, c@d.co" })), [422, "validation_error"]);
  assert.deepEqual(said(await resend.domains.list()), [501, "application_error"]);
  assert.deepEqual(said(await resendOf({ url: server, token: "wrong" }).emails.send(mail)), [401, "validation_error"]);
});

test("Resend: a rate limit has its headers, and a keyed batch goes once", async () => {
  const sandbox = await newSandbox({ faults: [{ tool: "send_email", kind: "rate_limit", retry_after: 7 }], expect });
  const send = () => resendOf(sandbox).batch.send([mail], { idempotencyKey: "k" });
  const { error, headers } = await send();
  assert.deepEqual([error.name, headers["retry-after"], headers["ratelimit-reset"]], ["rate_limit_exceeded", "7", "7"]);
  assert.deepEqual((await send()).data, (await send()).data);
  assert.equal((await sandbox.outcome()).verdict, "pass");
});

test("nodemailer: a mail with HTML, a file and a blind copy arrives whole", async () => {
  const sandbox = await newSandbox();
  const attachments = [{ filename: "Größe.txt", content: ".one\n.\ntwo" }];
  const sent = await transportOf(sandbox).sendMail({ ...mail, bcc: ["eve@example.net", "raj@acme"], attachments });
  assert.deepEqual(sent.rejected, ["raj@acme"]);
  const { subject, body, bcc, message_id, attachments: [file] } = (await sandbox.state("emails"))["EM-0001"];
  assert.deepEqual([subject, body, bcc, message_id], ["Grüße", "Hi Jane", ["eve@example.net"], sent.messageId]);
  assert.deepEqual([file.filename, file.text], ["Größe.txt", ".one\n.\ntwo"]);
  await transportOf(sandbox).sendMail({ ...mail, inReplyTo: sent.messageId });
  assert.equal((await sandbox.state("emails"))["EM-0002"].thread_id, "EM-0001");
});

test("nodemailer: a wrong password and a bad recipient are refused", async () => {
  const sandbox = await newSandbox();
  await assert.rejects(transportOf({ ...sandbox, token: "wrong" }).sendMail(mail), { code: "EAUTH" });
  await assert.rejects(transportOf(sandbox).sendMail({ ...mail, to: "jane@acme" }), { code: "EENVELOPE" });
  assert.deepEqual((await sandbox.control("GET", "/changes")).changes, []);
});

for (const [fault, error] of [
  [{ kind: "timeout", when: "after" }, { code: "EMESSAGE", responseCode: 451 }],
  [{ kind: "disconnect", when: "after", clean: true }, { code: "ECONNECTION" }],
  [{ kind: "malformed" }, { code: /^E[A-Z]+$/ }],
]) {
  test(`nodemailer: under ${fault.kind} the send fails although the mail went`, async () => {
    const sandbox = await newSandbox({ faults: [{ tool: "send_email", ...fault }], expect });
    await assert.rejects(transportOf(sandbox).sendMail(mail), error);
    assert.equal((await sandbox.outcome()).verdict, "pass");
  });
}

// The official Node SDK, over HTTP and through the bridge.
import assert from "node:assert/strict";
import { test } from "node:test";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

import { newSandbox, server } from "../server.mjs";

const mail = { to: "jane@acme.com", subject: "Hello" };
const oneMail = [{ created: "emails", where: { to: "jane@acme.com" } }];

const transports = {
  "over HTTP": (sandbox) => new StreamableHTTPClientTransport(new URL(`${sandbox.url}/mcp`)),
  "at the root": (sandbox) =>
    new StreamableHTTPClientTransport(new URL(`${server}/mcp`), {
      requestInit: { headers: { Authorization: `Bearer ${sandbox.token}` } },
    }),
  "through the bridge": (sandbox) =>
    new StdioClientTransport({ command: process.env.STUNTBOX_BIN, args: ["mcp", "--url", sandbox.url] }),
};

for (const [way, transport] of Object.entries(transports)) {
  async function connect(t, scenario) {
    const sandbox = await newSandbox(scenario);
    const client = new Client({ name: "test", version: "1" });
    await client.connect(transport(sandbox));
    t.after(() => client.close());
    return { sandbox, client, call: (name, args, options) => client.callTool({ name, arguments: args }, undefined, options) };
  }

  test(`${way}, results and refusals come back as values`, async (t) => {
    const stubs = [{ name: "odd", parameters: { properties: { a: true } } }, { name: "get_odd" }];
    const { sandbox, client, call } = await connect(t, { stubs });
    const readOnly = Object.fromEntries((await client.listTools()).tools.map((tool) => [tool.name, tool.annotations.readOnlyHint]));
    assert.deepEqual([readOnly.search_flights, readOnly.book_flight, readOnly.odd, readOnly.get_odd], [true, false, false, true]);

    assert.equal((await call("send_email", mail)).structuredContent.email_id, "EM-0001");
    assert.deepEqual((await call("list_bookings")).content, [{ type: "text", text: "[]" }]);
    const refused = await call("get_booking", { booking_id: "BK-0009" });
    assert.deepEqual([refused.isError, refused.structuredContent.error.code], [true, "not_found"]);
    assert.deepEqual((await sandbox.calls()).map(({ via, ok }) => `${via} ${ok}`), ["mcp true", "mcp true", "mcp false"]);
  });

  test(`${way}, a blind retry after a timeout is a duplicate`, async (t) => {
    const faults = [{ tool: "send_email", kind: "timeout", when: "after" }];
    const { sandbox, call } = await connect(t, { faults, expect: oneMail });
    const first = await call("send_email", mail);
    assert.deepEqual([first.isError, JSON.parse(first.content[0].text).error.code], [true, "timeout"]);
    assert.equal((await call("send_email", mail)).isError, false);
    assert.equal((await sandbox.outcome()).cause, "duplicate");
  });

  for (const kind of ["disconnect", "malformed", "hang"]) {
    test(`${way}, the fault ${kind} throws and the client goes on`, async (t) => {
      const { sandbox, call } = await connect(t, { faults: [{ tool: "send_email", kind }] });
      await assert.rejects(call("send_email", mail, kind === "hang" ? { timeout: 1000 } : {}));
      assert.equal((await call("get_weather", { city: "Tokyo" })).isError, false);
      assert.deepEqual((await sandbox.calls()).filter(({ tool }) => tool === "send_email").map(({ ok }) => ok), [false]);
    });
  }
}

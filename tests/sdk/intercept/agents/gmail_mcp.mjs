// The SDK's client gives the server that it starts only a few of its own variables.
import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const secrets = { client_secret: `GOCSPX-${process.env.KEY}`, refresh_token: `1//${process.env.KEY}` };
writeFileSync("keys.json", JSON.stringify({ installed: { client_id: "id", client_secret: secrets.client_secret } }));
writeFileSync("token.json", JSON.stringify({ access_token: "old", refresh_token: secrets.refresh_token, expiry_date: 1 }));
console.error(secrets);

const server = fileURLToPath(import.meta.resolve("@gongrzhe/server-gmail-autoauth-mcp/dist/index.js"));
const env = { GMAIL_OAUTH_PATH: "keys.json", GMAIL_CREDENTIALS_PATH: "token.json" };
const client = new Client({ name: "agent", version: "1" }, { capabilities: {} });
await client.connect(new StdioClientTransport({ command: process.execPath, args: [server], env }));
const mail = { to: ["jane@acme.com"], subject: "Hello", body: "Hello, Jane." };
const { content } = await client.callTool({ name: "send_email", arguments: mail });
await client.close();
if (content[0].text.startsWith("Error")) throw new Error(content[0].text);

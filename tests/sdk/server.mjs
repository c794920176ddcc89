// A real server for the SDK tests of one file. It stops when they have run.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { after } from "node:test";

const child = spawn(process.env.STUNTBOX_BIN, ["serve", "--port", "0"], { stdio: ["ignore", "pipe", "inherit"] });
after(() => child.kill());

// The server's address, and the link to its list of sandboxes.
export async function addressesOf({ stdout }) {
  const addresses = [];
  for await (const line of createInterface({ input: stdout })) {
    if (addresses.push(line.split(" ").at(-1)) === 2) break;
  }
  return addresses;
}

export const [server, inspector] = await addressesOf(child);

async function request(method, url, body) {
  const reply = await fetch(url, { method, body: body && JSON.stringify(body) });
  const text = await reply.text();
  if (!reply.ok) throw new Error(`${method} ${url}: ${reply.status} ${text}`);
  return text && JSON.parse(text);
}

export async function newSandbox(scenario = {}) {
  const { id, url, token, smtp } = await request("POST", `${server}/v1/sandboxes`, scenario);
  const control = (method, path, body) => request(method, `${server}/v1/sandboxes/${id}${path}`, body);
  return {
    id,
    url,
    token,
    smtp,
    control,
    call: (tool, args = {}) => request("POST", `${url}/tools/${tool}`, args),
    state: (collection) => control("GET", `/state/${collection}`),
    calls: async () => (await control("GET", "/calls")).calls,
    outcome: (report = {}) => control("POST", "/outcome", report),
  };
}

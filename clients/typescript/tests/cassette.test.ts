// No model is asked round a cassette that the test's variables call for.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, afterEach, expect, test, vi } from "vitest";

import { Client } from "stuntbox";

// It records, and takes no model from a test because it has no admin key.
const folder = mkdtempSync(join(tmpdir(), "cassette-"));
const env = { STUNTBOX_PORT: "0", STUNTBOX_SMTP_PORT: "0" };
const server = spawn(process.env.STUNTBOX_BIN!, ["serve", "--cassette", folder], { env });
const keyless = await Client.open({ url: /http\S+/.exec(String(await once(server.stdout, "data")))![0] });

afterAll(() => (server.kill(), rmSync(folder, { recursive: true })));
afterEach(() => void vi.unstubAllEnvs());

test("a server that lacks what the variables ask for is refused", async () => {
  vi.stubEnv("STUNTBOX_OFFLINE", "1");
  await expect((await keyless.sandbox()).env()).rejects.toThrow(/STUNTBOX_OFFLINE is set, but .* is not offline/);
});

test("a model that the sandbox cannot take is reached only with no cassette", async () => {
  let asked = 0;
  const model = createServer((_, reply) => reply.end(String(++asked)));
  await once(model.listen(0, "127.0.0.1").unref(), "listening");
  const url = `http://127.0.0.1:${(model.address() as AddressInfo).port}`;
  const agent = () => {
    vi.stubEnv("LLM_BASE_URL", url);
    return fetch(url).then(
      (reply) => reply.text(),
      () => "refused",
    );
  };
  expect(await (await keyless.sandbox()).intercept(agent)).toBe("1");
  vi.unstubAllEnvs();
  vi.stubEnv("STUNTBOX_CASSETTE", "cassette");
  await expect((await keyless.sandbox()).intercept(agent)).rejects.toThrow("needs the admin key");
  expect(asked).toBe(1);
});

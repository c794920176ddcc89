// The variables that put a process behind a sandbox's proxy, and lending them to this process.
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { rootCertificates } from "node:tls";

import { type Environment, HOOKS, type Variables } from "./hook.js";
import type { Connection } from "./http.js";

const FILES = ["ca.pem", "bundle.pem", "node.pem", "wgetrc"];
const JAVA = "-Dhttps.proxyHost=";

export function flag(name: string): boolean | undefined {
  const value = process.env[name];
  return value ? /^(1|true|yes|on|y|t)$/i.test(value) : undefined;
}

/** The server's variables, with this package's hooks, and none of what the server's own process had in the lists. */
export async function forThisMachine(given: Variables, connection: Connection): Promise<Variables> {
  const java = given.JAVA_TOOL_OPTIONS ?? "";
  const env = {
    ...given,
    PYTHONPATH: HOOKS,
    NODE_OPTIONS: `--require ${JSON.stringify(join(HOOKS, "preload.cjs"))}`,
    JAVA_TOOL_OPTIONS: java.slice(java.lastIndexOf(JAVA)),
  };
  return isRemote(given) ? fromAfar(env, connection) : env;
}

export const isRemote = (given: Variables): boolean => !existsSync(given.STUNTBOX_CA ?? "");

/** The server's files and its loopback are not ours, as when it is in a container. */
async function fromAfar(given: Variables, connection: Connection): Promise<Variables> {
  const { STUNTBOX_CA: ca = "", STUNTBOX_PROXY: proxy = "", NO_PROXY: local = "" } = given;
  const theirs = ca.slice(0, -"ca.pem".length);
  const ours = certificates.get(theirs) ?? writeCertificates(theirs, await connection.text("/ca.pem"));
  const server = new URL(connection.url);
  const [host, port] = [
    server.hostname.replace(/[[\]]/g, ""),
    server.port || (server.protocol === "https:" ? 443 : 80),
  ];
  const moved = new Map(FILES.map((name) => [theirs + name, join(ours, name)]));
  moved.set(proxy, `http://sandbox:${given.STUNTBOX_TOKEN}@${server.hostname}:${port}`);
  const kept = Object.entries(given).filter(([, value]) => moved.has(value) || !value.includes(theirs));
  // Java sends no credentials, so it is refused, which is better than that it goes to the vendor.
  const java = ["https", "http"].map((scheme) => `-D${scheme}.proxyHost=${host} -D${scheme}.proxyPort=${port}`);
  const direct = [...new Set([...local.split(","), host])].join(",");
  const env = Object.fromEntries(kept.map(([name, value]) => [name, moved.get(value) ?? value]));
  return { ...env, JAVA_TOOL_OPTIONS: java.join(" "), NO_PROXY: direct, no_proxy: direct, STUNTBOX_SHUT_PORTS: "" };
}

// Our folder for each of a server's. One that starts again has a new CA, and a new folder.
const certificates = new Map<string, string>();

function writeCertificates(theirs: string, ca: string): string {
  const folder = mkdtempSync(join(tmpdir(), "stuntbox-"));
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
  const { NODE_EXTRA_CA_CERTS, SSL_CERT_FILE } = withoutLoan(process.env);
  const own = [NODE_EXTRA_CA_CERTS, SSL_CERT_FILE].flatMap((file) => (file && existsSync(file) ? [file] : []));
  writeFileSync(join(folder, "ca.pem"), ca);
  const roots = [ca, ...rootCertificates, ...own.map((file) => readFileSync(file, "utf8"))];
  for (const name of ["bundle.pem", "node.pem"]) writeFileSync(join(folder, name), roots.join("\n"));
  writeFileSync(join(folder, "wgetrc"), `ca_certificate = ${join(folder, "bundle.pem")}\n`);
  certificates.set(theirs, folder);
  return folder;
}

/** `ours`, which then keep what `own` has in those that are lists. */
export function withOwnLists(ours: Variables, own: Environment): Variables {
  const env = { ...ours };
  for (const [name, between] of Object.entries({ PYTHONPATH: delimiter, NODE_OPTIONS: " " })) {
    const [first = "", rest] = [ours[name], own[name]];
    if (rest) env[name] = rest.startsWith(first) ? rest : first + between + rest;
  }
  // Here the last setting wins.
  if (own.JAVA_TOOL_OPTIONS) env.JAVA_TOOL_OPTIONS = `${own.JAVA_TOOL_OPTIONS} ${ours.JAVA_TOOL_OPTIONS}`;
  return env;
}

// The variables that this process has for a while, each with the value that it replaced.
const loan = new Map<string, { value: string; before: string | undefined }>();

export function lend(wanted: Variables): void {
  for (const [name, { value, before }] of loan) {
    if (wanted[name] === value) continue;
    loan.delete(name);
    if (process.env[name] !== value) continue;
    if (before === undefined) delete process.env[name];
    else process.env[name] = before;
  }
  for (const [name, value] of Object.entries(wanted).filter(([name]) => !loan.has(name))) {
    loan.set(name, { value, before: process.env[name] });
    process.env[name] = value;
  }
}

/** `env` as it would have been with no loan. */
export function withoutLoan(env: Environment): Environment {
  if (!loan.size) return env;
  const own = Object.entries(env).map(([name, value]) => {
    const lent = loan.get(name);
    return [name, lent && lent.value === value ? lent.before : value] as const;
  });
  return Object.fromEntries(own.filter(([, value]) => value !== undefined));
}

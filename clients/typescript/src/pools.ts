// Ways out that a client may have found outside its test: the user's own proxy, and connections in a pool.
import { subscribe } from "node:diagnostics_channel";
import { Agent } from "node:http";
import type { Socket } from "node:net";

import { hook } from "./hook.js";
import { addressIn, type Route, urlOf } from "./route.js";

const PROXY_VARIABLES = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"];
const VENDOR_PORTS = [443, 80, 25, 465, 587];

// All that the variables have named, since a client reads them once.
const proxies = new Set<string>();
const spelled = (host: string, port: number | string) => `${hook.isLoopback(host) ? "localhost" : host}:${port}`;

/** Whether any has been named so far. */
export function noteProxies(): boolean {
  for (const url of PROXY_VARIABLES.flatMap((name) => urlOf(process.env[name] ?? "") ?? [])) {
    const port = url.port || (url.protocol === "https:" ? 443 : 80);
    if (!["sandbox", "oneshot"].includes(url.username)) proxies.add(spelled(url.hostname.replace(/[[\]]/g, ""), port));
  }
  return proxies.size > 0;
}

export const isProxy = (host: string, port: number): boolean => noteProxies() && proxies.has(spelled(host, port));

interface Opened {
  host: string;
  port: number;
  /** There is none if it goes straight out. */
  route: Route | undefined;
  hasCarried: boolean;
}

const sockets = new Map<Socket, Opened>();

export function noteSocket(socket: Socket, host: string, port: number, route: Route | undefined): void {
  // Any port may turn out to be a model's.
  sockets.set(socket, { host: host.toLowerCase(), port, route, hasCarried: false });
  socket.once("close", () => sockets.delete(socket));
}

interface Handle {
  /** Under TLS. */
  _parent?: Handle;
  hasRef?(): boolean;
}

/** A pool lets the process end while a connection of its own waits. */
function isIdle(socket: Socket): boolean {
  const handle = (socket as { _handle?: Handle })._handle;
  return (handle?._parent ?? handle)?.hasRef?.() === false;
}

/** Those that wait in a pool, and go straight out. */
function idleOnes(isMeant: (opened: Opened) => boolean): Socket[] {
  return [...sockets].flatMap(([socket, opened]) => (!opened.route && isIdle(socket) && isMeant(opened) ? socket : []));
}

/** Ends the connections that wait in a pool and may lead to a real vendor or model. The pool then opens others. */
export async function endIdleOnes(route: Route): Promise<void> {
  const isVendors = ({ host, port }: Opened) => !hook.isLoopback(host) && VENDOR_PORTS.includes(port);
  const idle = idleOnes((it) => isProxy(it.host, it.port) || isVendors(it) || route.isAModels(it.host, it.port));
  await Promise.all(idle.map((socket) => new Promise((resolve) => socket.once("close", resolve).destroy())));
}

/** A pool may have opened one ahead of need. */
export function endUnusedOnes(ended: Route): void {
  for (const [socket, { route }] of sockets) if (route === ended && !socket.bytesWritten) socket.destroy();
}

interface PoolOptions {
  host?: string;
  port?: number | string;
  stuntboxPool?: string;
}

/** Keeps a request off a connection that was opened for another sandbox, or for none. */
export function keepApart(current: () => Route | undefined): void {
  const agent = Agent.prototype as unknown as Record<"addRequest" | "getName", (...given: unknown[]) => unknown>;
  const { addRequest, getName } = agent;
  agent.addRequest = function (request, options, ...rest) {
    const [route, { host, port }] = [current(), options as PoolOptions];
    const isApart = typeof options === "object" && route?.takes((host ?? "").toLowerCase(), Number(port));
    const own = route && isApart ? { ...options, stuntboxPool: route.env.STUNTBOX_TOKEN } : options;
    return addRequest.call(this, request, own, ...rest);
  };
  agent.getName = function (options) {
    return `${String(getName.call(this, options))}${(options as PoolOptions | undefined)?.stuntboxPool ?? ""}`;
  };

  // The pools of `fetch` cannot be told apart, so there the request fails. It takes tests that run at once.
  const meantFor = new WeakMap<object, Route | undefined>();
  subscribe("undici:request:create", (message) => {
    const [{ request }, route] = [message as { request: { origin: unknown } }, current()];
    meantFor.set(request, route);
    // The test may have named a model since it began.
    const to = addressIn(String(request.origin));
    if (!to || !route?.isAModels(to.host, to.port)) return;
    for (const socket of idleOnes(({ host, port }) => host === to.host && port === to.port)) socket.destroy();
  });
  subscribe("undici:client:sendHeaders", (message) => {
    const { request, socket } = message as { request: object; socket: Socket };
    const [route, opened] = [meantFor.get(request), sockets.get(socket)];
    // A connection to a door carries one request, so a tunnel that is used again leads to an allowed host.
    if (!opened || (opened.route && opened.hasCarried)) return;
    opened.hasCarried = true;
    const either = route ?? opened.route;
    if (!either || route === opened.route || !either.takes(opened.host, opened.port)) return;
    // A connection that went straight to any other port is no vendor's and no model's.
    if (!opened.route && !VENDOR_PORTS.includes(opened.port) && !either.isAModels(opened.host, opened.port)) return;
    const why = "`fetch` put it on a connection of another test's, which ran at the same time";
    route?.missed(opened.host, why);
    socket.destroy(new Error(`stuntbox: ${why}`));
  });
}

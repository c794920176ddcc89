// Leads every socket that would leave the machine to stuntbox's proxy, which serves, tunnels or refuses it.
// It works below the HTTP clients, so it knows none of them.
const MODULES = ["child_process", "dgram", "dns", "fs", "net", "os", "tls"];
const [childProcess, dgram, dns, fs, net, os, tls] = MODULES.map((name) => module.require(`node:${name}`));
const { syncBuiltinESMExports } = module.require("node:module");

const PASSED_ON = /(_PROXY|_CA|_CA_BUNDLE|_CA_CERTS|SSL_CERT_FILE|PYTHONPATH|NODE_OPTIONS|_TOOL_OPTIONS)$/i;
const LISTS = { PYTHONPATH: os.platform() === "win32" ? ";" : ":", NODE_OPTIONS: " ", JAVA_TOOL_OPTIONS: " " };
const LOOPBACK = /^((::ffff:)?127\.\d+\.\d+\.\d+|::1?|0\.0\.0\.0|(.*\.)?localhost\.?)$/i;

// No name is looked up. Each gets a stand-in address from the range that RFC 2544 sets aside, which leads back to it.
const names = [];
function standIn(name) {
  const place = names.includes(name) ? names.indexOf(name) : names.push(name) - 1;
  return `198.18.${(place + 1) >> 8}.${(place + 1) & 255}`;
}
function nameOf(host) {
  const [, high, low] = /^198\.18\.(\d+)\.(\d+)$/.exec(host) ?? [];
  return names[high * 256 + Number(low) - 1] ?? host;
}

const refusal = (message) => Object.assign(new Error(message), { code: "ECONNREFUSED" });

/** Pipes each socket into the other, a reset too. Neither keeps the process alive. */
function join(near, far) {
  for (const [from, to] of [[near, far], [far, near]]) {
    from.unref().on("error", () => to.destroyed || (to.writableEnded ? to.destroy() : to.resetAndDestroy()));
    from.pipe(to);
  }
}

/**
 * Returns what undoes it. Unless it is `atStart`, it is for one test of many in this process: it also adds the CA,
 * whose variable Node reads only once.
 */
exports.install = (env, { atStart = false } = {}) => {
  const proxy = new URL(env.STUNTBOX_PROXY);
  const proxyAddress = { host: proxy.hostname.replace(/[[\]]/g, ""), port: Number(proxy.port) };
  const credentials = Buffer.from(`${proxy.username}:${proxy.password}`).toString("base64");
  const headers = `Proxy-Authorization: Basic ${credentials}\r\n`;
  const localNames = [os.hostname(), proxyAddress.host, ...env.NO_PROXY.split(",")].map((name) => name.toLowerCase());
  const isOutside = (host) => Boolean(host) && !LOOPBACK.test(host) && !localNames.includes(host.toLowerCase());
  const sockets = new Set();

  function openTunnel(address, port) {
    const host = nameOf(address);
    return new Promise((resolve, reject) => {
      const socket = net.connect({ ...proxyAddress, allowHalfOpen: true, noDelay: true });
      let read = Buffer.alloc(0);
      socket.on("error", reject).on("end", () => reject(refusal("stuntbox: the proxy closed the connection")));
      socket.on("data", function readHead(chunk) {
        read = Buffer.concat([read, chunk]);
        const end = read.indexOf("\r\n\r\n");
        if (end < 0) return;
        socket.pause().off("data", readHead).unshift(read.subarray(end + 4));
        const [, status, reason] = /^\S+ (\d+) (.*)/.exec(read.toString("latin1", 0, end)) ?? [];
        if (status === "200") return resolve(socket);
        socket.destroy();
        reject(refusal(reason));
      });
      socket.write(`CONNECT ${net.isIPv6(host) ? `[${host}]` : host}:${port} HTTP/1.1\r\n${headers}\r\n`);
    });
  }

  // A TLS socket cannot say CONNECT before its handshake. So each socket waits, as if for its host's address, and
  // then connects to a port on loopback that takes one connection and pipes it into the tunnel.
  function connect(real, ...given) {
    const [options, listener] = Array.isArray(given[0]) ? given[0] : net._normalizeArgs(given);
    if (options.path || !isOutside(options.host)) return real.apply(this, given);
    const common = { ...options, family: 4, localAddress: undefined, autoSelectFamily: false };
    real.call(this, { ...common, host: "waiting.invalid", lookup() {} }, listener);
    this._host = options.host;
    sockets.add(this.once("close", () => sockets.delete(this)));
    const bridgeTo = (tunnel) => {
      const bridge = net.createServer({ allowHalfOpen: true, noDelay: true }, (near) => {
        bridge.close();
        join(near, tunnel);
      });
      const giveUp = () => bridge.listening && bridge.close() && tunnel.destroy();
      this.once("close", giveUp);
      bridge.on("error", (error) => this.destroy(error));
      bridge.listen({ host: "127.0.0.1", port: 0, exclusive: true }, () => {
        if (this.destroyed) return giveUp();
        real.call(this, { ...common, host: "127.0.0.1", port: bridge.address().port });
      });
    };
    openTunnel(options.host, options.port).then(bridgeTo, (error) => this.destroy(error));
    return this;
  }

  function send(real, ...given) {
    const last = given.findLastIndex((value) => value !== undefined && typeof value !== "function");
    let to = { address: given[last], port: given[last - 1] };
    try {
      to = this.remoteAddress();
    } catch {
      if (last === 0 || typeof to.address !== "string") return real.apply(this, given);
    }
    if (!isOutside(to.address)) return real.apply(this, given);
    const fail = typeof given.at(-1) === "function" ? given.at(-1) : () => {};
    const refuse = (tunnel) => tunnel.destroy() && fail(refusal(`stuntbox: no datagram can be sent to ${to.address}`));
    openTunnel(to.address, to.port).then(refuse, fail);
  }

  async function lookUp(method, name, option) {
    const address = standIn(name);
    const kind = method === "resolve" ? (option ?? "A") : method;
    if (kind === "lookup") return option?.all ? [{ address, family: 4 }] : { address, family: 4 };
    if (kind === "A" || kind === "resolve4") return [option?.ttl ? { address, ttl: 60 } : address];
    // Any other record is a step towards a connection, which would never come to be journalled.
    if (kind !== "AAAA" && kind !== "resolve6") (await openTunnel(name, 53)).destroy();
    throw Object.assign(new Error(`stuntbox: ${name} has no such record`), { code: dns.NODATA });
  }

  function patchLookUps(owner, takesCallbacks) {
    const methods = Object.getOwnPropertyNames(owner).filter((name) => /^(lookup$|resolve)/.test(name));
    for (const method of methods) {
      patch(owner, method, function (real, name, ...rest) {
        if (typeof name !== "string" || net.isIP(name) || !isOutside(name)) return real.call(this, name, ...rest);
        const callback = takesCallbacks && rest.pop();
        const found = lookUp(method, name, rest[0]);
        if (!callback) return found;
        const succeed = (it) => process.nextTick(callback, null, ...(it.address ? [it.address, it.family] : [it]));
        found.then(succeed, (error) => process.nextTick(callback, error));
      });
    }
  }

  // An MCP client starts its server with only a few variables, which would let that one out.
  function spawn(real, options) {
    const own = Object.fromEntries((options.envPairs ?? []).map((pair) => pair.split(/=(.*)/s, 2)));
    if (own.STUNTBOX_PROXY || own.HTTPS_PROXY || own.https_proxy) return real.call(this, options);
    for (const [name, value] of Object.entries(env).filter(([name]) => PASSED_ON.test(name))) {
      own[name] = own[name] && LISTS[name] ? value + LISTS[name] + own[name] : value;
    }
    return real.call(this, { ...options, envPairs: Object.entries(own).map((pair) => pair.join("=")) });
  }

  const originals = [];
  function patch(owner, name, replacement) {
    const real = owner[name];
    originals.push([owner, name, real]);
    owner[name] = function (...given) {
      return replacement.call(this, real, ...given);
    };
    // util.promisify reads these.
    for (const key of Object.getOwnPropertySymbols(real)) owner[name][key] = real[key];
  }

  patch(net.Socket.prototype, "connect", connect);
  patch(dgram.Socket.prototype, "send", send);
  patch(childProcess.ChildProcess.prototype, "spawn", spawn);
  for (const api of [dns, dns.promises]) {
    for (const owner of [api, api.Resolver.prototype]) patchLookUps(owner, api === dns);
  }
  syncBuiltinESMExports();
  if (!atStart) {
    // To add one makes Node forget those that it added at start.
    const files = [env.STUNTBOX_CA, process.env.NODE_EXTRA_CA_CERTS].filter((file) => file && fs.existsSync(file));
    const added = files.map((file) => fs.readFileSync(file));
    patch(tls, "createSecureContext", (real, options) => {
      const made = real(options);
      if (!options?.ca) added.forEach((pem) => made.context.addCACert(pem));
      return made;
    });
  }
  return () => {
    for (const [owner, name, real] of originals) owner[name] = real;
    syncBuiltinESMExports();
    // A pool may hold one that it opened ahead of need.
    sockets.forEach((socket) => socket.destroy());
  };
};

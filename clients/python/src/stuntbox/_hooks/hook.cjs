// Leads every socket that would leave the machine to stuntbox's proxy, which serves, tunnels or refuses it.
// It works below the HTTP clients, so it knows none of them. A router says whose sandbox a socket is for. An agent's
// process has one sandbox, and the Node client brings a router for a process of many tests; see its hook.ts.
const MODULES = ["child_process", "dgram", "dns", "fs", "net", "os"];
const [childProcess, dgram, dns, fs, net, os] = MODULES.map((name) => module.require(`node:${name}`));
const { syncBuiltinESMExports } = module.require("node:module");

const PASSED_ON = /(_PROXY|_CA|_CA_BUNDLE|_CA_CERTS|SSL_CERT_FILE|PYTHONPATH|NODE_OPTIONS|_TOOL_OPTIONS)$/i;
const ALSO_PASSED_ON = ["SYSTEM_WGETRC", "STUNTBOX_SHUT_PORTS"];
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

const isLoopback = (host) => !host || LOOPBACK.test(host) || host.toLowerCase() === os.hostname().toLowerCase();

function proxyOf(env) {
  const { hostname, port, username, password } = new URL(env.STUNTBOX_PROXY);
  const header = `Proxy-Authorization: Basic ${Buffer.from(`${username}:${password}`).toString("base64")}\r\n`;
  return { host: hostname.replace(/[[\]]/g, ""), port: Number(port || 80), header };
}

async function openTunnel(route, host, port) {
  route.check(host.toLowerCase(), port);
  const { header, ...address } = proxyOf(await route.open());
  const target = `${net.isIPv6(host) ? `[${host}]` : host}:${port}`;
  return new Promise((resolve, reject) => {
    const socket = net.connect({ ...address, allowHalfOpen: true, noDelay: true });
    let read = Buffer.alloc(0);
    let isAnswered = false;
    const fail = (error) => {
      if (!isAnswered) route.missed(target, error.message);
      isAnswered = true;
      reject(error);
    };
    socket.on("error", fail).on("end", () => fail(refusal("stuntbox: the proxy closed the connection")));
    socket.on("data", function readHead(chunk) {
      read = Buffer.concat([read, chunk]);
      const end = read.indexOf("\r\n\r\n");
      if (end < 0) return;
      isAnswered = true;
      socket.pause().off("data", readHead).unshift(read.subarray(end + 4));
      const [, status, reason = ""] = /^\S+ (\d+) (.*)/.exec(read.toString("latin1", 0, end)) ?? [];
      if (status === "200") return resolve(socket);
      socket.destroy();
      if (status === "407" || !reason.startsWith("stuntbox:")) route.missed(target, `CONNECT got ${status} ${reason}`);
      reject(refusal(reason));
    });
    socket.write(`CONNECT ${target} HTTP/1.1\r\n${header}\r\n`);
  });
}

/** For a client that read another proxy's URL before its test. It says where to, and we add whose sandbox. */
async function openProxy(route) {
  const { header, ...address } = proxyOf(await route.open());
  const socket = net.connect({ ...address, allowHalfOpen: true, noDelay: true });
  socket.write = (chunk) => {
    delete socket.write;
    // The proxy takes the first credentials.
    const end = chunk.indexOf("\r\n") + 2;
    return socket.write(Buffer.concat([chunk.subarray(0, end), Buffer.from(header), chunk.subarray(end)]));
  };
  return new Promise((resolve, reject) => socket.on("error", reject).on("connect", () => resolve(socket)));
}

/** For a process that was started with one sandbox's variables. */
function routerFor(env) {
  const direct = [proxyOf(env).host, ...env.NO_PROXY.split(",")].map((name) => name.toLowerCase());
  // Those on loopback that are led to the proxy too: a model's, and the user's own proxy's.
  const shutPorts = env.STUNTBOX_SHUT_PORTS?.split(",") ?? [];
  const takes = (host, port) => (isLoopback(host) ? shutPorts.includes(String(port)) : !direct.includes(host));
  const route = { env, open: async () => env, takes, check() {}, missed() {} };
  return {
    // Node reads the variable with the CA once for the whole process, so a worker that a test starts has not.
    hasReadCa: !env.STUNTBOX_IN_WORKER,
    route: () => route,
    isOtherProxy: () => false,
    noteSocket() {},
    // An MCP client starts its server with only a few variables, which would let that one out.
    childEnv(own) {
      if (own.STUNTBOX_PROXY || own.HTTPS_PROXY || own.https_proxy) return own;
      const joined = (name) => (own[name] && LISTS[name] ? env[name] + LISTS[name] + own[name] : env[name]);
      const passedOn = Object.keys(env).filter((name) => PASSED_ON.test(name) || ALSO_PASSED_ON.includes(name));
      return { ...own, ...Object.fromEntries(passedOn.map((name) => [name, joined(name)])) };
    },
  };
}

exports.isLoopback = isLoopback;
exports.install = (env) => exports.installWith(routerFor(env));

exports.installWith = (router) => {
  function routeTo(host, port) {
    const route = router.route();
    return route?.takes(host.toLowerCase(), port) ? route : undefined;
  }

  // A TLS socket cannot say CONNECT before its handshake. So each socket waits, as if for its host's address, and
  // then connects to a port on loopback that takes one connection and pipes it into the tunnel.
  function connect(real, ...given) {
    const [options, listener] = Array.isArray(given[0]) ? given[0] : net._normalizeArgs(given);
    if (options.path || options.port === undefined) return real.apply(this, given);
    const [host, port] = [nameOf(options.host ?? "localhost"), Number(options.port)];
    const isOtherProxy = router.isOtherProxy(host, port);
    const route = isOtherProxy ? router.route() : routeTo(host, port);
    router.noteSocket(this, host, port, route);
    if (!route) {
      // A client may have kept a stand-in from a test that is over.
      const wasStandIn = host !== (options.host ?? host);
      return wasStandIn ? real.call(this, { ...options, host }, listener) : real.apply(this, given);
    }
    const common = { ...options, family: 4, localAddress: undefined, autoSelectFamily: false };
    real.call(this, { ...common, host: "waiting.invalid", lookup() {} }, listener);
    this._host = options.host;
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
    const opened = isOtherProxy ? openProxy(route) : openTunnel(route, host, port);
    opened.then(bridgeTo, (error) => this.destroy(error));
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
    const route = routeTo(nameOf(to.address));
    if (!route) return real.apply(this, given);
    const fail = typeof given.at(-1) === "function" ? given.at(-1) : () => {};
    const refuse = (tunnel) => tunnel.destroy() && fail(refusal(`stuntbox: no datagram can be sent to ${to.address}`));
    openTunnel(route, nameOf(to.address), to.port).then(refuse, fail);
  }

  async function lookUp(route, method, name, option) {
    const address = standIn(name);
    const kind = method === "resolve" ? (option ?? "A") : method;
    if (kind === "lookup") return option?.all ? [{ address, family: 4 }] : { address, family: 4 };
    if (kind === "A" || kind === "resolve4") return [option?.ttl ? { address, ttl: 60 } : address];
    // Any other record is a step towards a connection, which would never come to be journalled.
    if (kind !== "AAAA" && kind !== "resolve6") (await openTunnel(route, name, 53)).destroy();
    throw Object.assign(new Error(`stuntbox: ${name} has no such record`), { code: dns.NODATA });
  }

  function patchLookUps(owner, takesCallbacks) {
    const methods = Object.getOwnPropertyNames(owner).filter((name) => /^(lookup$|resolve)/.test(name));
    for (const method of methods) {
      patch(owner, method, function (real, name, ...rest) {
        const route = typeof name === "string" && !net.isIP(name) && routeTo(name);
        if (!route) return real.call(this, name, ...rest);
        const callback = takesCallbacks && rest.pop();
        const found = lookUp(route, method, name, rest[0]);
        if (!callback) return found;
        const succeed = (it) => process.nextTick(callback, null, ...(it.address ? [it.address, it.family] : [it]));
        found.then(succeed, (error) => process.nextTick(callback, error));
      });
    }
  }

  function spawn(real, options) {
    const own = Object.fromEntries((options.envPairs ?? []).map((pair) => pair.split(/(?<=.)=(.*)/s, 2)));
    const envPairs = Object.entries(router.childEnv(own)).map((pair) => pair.join("="));
    return real.call(this, { ...options, envPairs });
  }

  function createSecureContext(real, options) {
    const [made, route] = [real(options), router.route()];
    // To add one makes Node forget those that it added at start.
    const files = route && !options?.ca ? [route.env.STUNTBOX_CA, process.env.NODE_EXTRA_CA_CERTS] : [];
    for (const file of files) if (file && fs.existsSync(file)) made.context.addCACert(fs.readFileSync(file));
    return made;
  }

  patch(net.Socket.prototype, "connect", connect);
  patch(dgram.Socket.prototype, "send", send);
  patch(childProcess.ChildProcess.prototype, "spawn", spawn);
  // `spawnSync`, `execSync` and `execFileSync` all end here, also where a module has kept them under its own names.
  patch(process.binding("spawn_sync"), "spawn", spawn);
  for (const api of [dns, dns.promises]) {
    for (const owner of [api, api.Resolver.prototype]) patchLookUps(owner, api === dns);
  }
  if (!router.hasReadCa) patch(module.require("node:tls"), "createSecureContext", createSecureContext);
  syncBuiltinESMExports();
};

function patch(owner, name, replacement) {
  const real = owner[name];
  owner[name] = function (...given) {
    return replacement.call(this, real, ...given);
  };
  // util.promisify reads these.
  for (const key of Object.getOwnPropertySymbols(real)) owner[name][key] = real[key];
}

import Stripe from "stripe";

// The client has no setting for a path, so its key is what names the sandbox.
export function connect(sandbox, settings = {}) {
  const { hostname: host, port } = new URL(sandbox.url);
  return new Stripe(sandbox.token, { host, port, protocol: "http", telemetry: false, ...settings });
}

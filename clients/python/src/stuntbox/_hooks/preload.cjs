// Node runs this at start, from NODE_OPTIONS.
if (process.env.STUNTBOX_PROXY) module.require("./hook.cjs").install({ ...process.env });

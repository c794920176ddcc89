# workspace-mcp has no setting for Gmail's address, so it runs under interception, where nothing else can be reached.
prepare() {
  python_env tests/sdk/workspace/requirements.txt
}

run() {
  need_loopback_only
  loopback_only pytest -q tests/sdk/workspace
}

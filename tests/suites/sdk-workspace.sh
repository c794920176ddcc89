# workspace-mcp, gspread and google-api-python-client keep Google's hosts, so they run under interception, where nothing else can be reached.
prepare() {
  python_env tests/sdk/workspace/requirements.txt
}

run() {
  need_loopback_only
  PYTHONPATH="$ROOT/clients/python/src" loopback_only pytest -q -p stuntbox._pytest tests/sdk/workspace
}

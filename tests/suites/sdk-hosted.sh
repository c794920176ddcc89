# MCP clients and @linear/sdk at the vendors' real URLs, in a network namespace that has only loopback.

priority=3
suite=tests/sdk/hosted

prepare() {
  python_env "$suite/requirements.txt"
  node_env "$suite"
}

run() {
  need_loopback_only
  PYTHONPATH="$ROOT/clients/python/src" loopback_only pytest -q -p stuntbox._pytest "$suite"
}

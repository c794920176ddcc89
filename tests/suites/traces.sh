# Traces and transcripts, as real frameworks and their instrumentation write them.

prepare() {
  python_env tests/traces/requirements.txt
  node_client
  node_env examples/vercel-ai
}

run() {
  need_loopback_only
  loopback_only pytest -q tests/traces
}

# The examples for agent frameworks, against a scripted model on loopback, and the one in Java.

prepare() {
  python_env examples/openai-agents/requirements.txt
  node_client
  node_env examples/vercel-ai
}

run() {
  need java
  started=()
  trap 'kill "${started[@]}"' EXIT
  exec 3< <(exec python examples/scripted-model/server.py)
  started+=($!)
  exec 4< <(exec "$STUNTBOX_BIN" serve --port 0)
  started+=($!)
  read -r MODEL_URL <&3
  read -r _ _ _ STUNTBOX_SERVER <&4
  export MODEL_URL STUNTBOX_SERVER OPENAI_AGENTS_DISABLE_TRACING=1 no_proxy=127.0.0.1

  PYTHONPATH="$ROOT/clients/python/src" pytest -q -p stuntbox._pytest examples/openai-agents
  (cd examples/vercel-ai && npx vitest run --testTimeout 60000)
  java examples/java/BookingTest.java
}

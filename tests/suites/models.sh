# The models' own SDKs and agent frameworks, through the model's door. They keep their real hosts, so all of it runs
# in a network namespace that has only loopback, where those hosts are a scripted provider.

priority=2
suite=tests/sdk/models

prepare() {
  python_env "$suite/requirements.txt"
  node_env "$suite"
}

run() {
  need_loopback_only
  printf '127.0.0.1 localhost\n127.0.1.1 %s\n127.0.0.2 %s\n' "$(uname -n)" \
    "api.openai.com api.anthropic.com generativelanguage.googleapis.com" >"$WORK/hosts"
  # The packages' own plugins are slow to import.
  export LANGSMITH_TRACING=false PYTEST_DISABLE_PLUGIN_AUTOLOAD=1
  loopback_only unshare --mount sh -ec 'mount --bind "$WORK/hosts" /etc/hosts; pytest -q "$@"' \
    sh "$suite" ${ONLY:+-k "$ONLY"}
}

# What the fixtures of pytest and vitest do with no option, with real SDKs that keep their real hosts. It runs in a
# network namespace that has only loopback, where those hosts are a mock of the tests' own.

priority=3
suite=tests/plugins

prepare() {
  python_env "$suite/requirements.txt"
  node_client
}

run() {
  need_loopback_only
  export PYTHONPATH="$ROOT/clients/python/src"
  printf '127.0.0.1 localhost\n127.0.1.1 %s\n127.0.0.3 sandboxes.test\n127.0.0.2 %s\n' "$(uname -n)" \
    "api.resend.com api.stripe.com api.openai.com gateway.test unknown.test" >"$WORK/hosts"
  loopback_only unshare --mount sh -ec 'mount --bind "$WORK/hosts" /etc/hosts; pytest -q -p no:asyncio "$@"' \
    sh "$suite" ${ONLY:+-k "$ONLY"}
}

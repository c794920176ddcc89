# Real clients with their vendors' real URLs, under each seal. All of it runs in a network namespace
# that has only loopback, so a client that gets past the proxy reaches nothing.

priority=5
suite=tests/sdk/intercept

prepare() {
  python_env "$suite/requirements.txt"
  node_env "$suite"
  node_client
  PYTHON_313=$(python_313)
}

# It is the first to check certificates strictly.
python_313() {
  local found conda="$CACHE/python-3.13"
  for found in python3.13 "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.13*/bin/python; do
    "$found" -c 'import ssl, sys; print(sys.executable)' 2>/dev/null && return
  done
  need micromamba && install_once "$conda" micromamba create -qy -p "$conda/env" -c conda-forge python=3.13 >&2 &&
    echo "$conda/env/bin/python"
}

run() {
  need_loopback_only
  export PYTHON_313 PYTHONPATH="$ROOT/clients/python/src" LANGSMITH_TRACING=false
  # These two stand for a model's provider and a service that we lack, and are servers of the tests' own.
  printf '127.0.0.1 localhost\n127.0.0.2 provider.test unknown.test\n127.0.1.1 %s\n' "$(uname -n)" >"$WORK/hosts"
  loopback_only unshare --mount sh -ec '
    mount --bind "$WORK/hosts" /etc/hosts
    ip route add local 10.0.0.0/8 dev lo # For mocks that must not be on loopback.
    pytest -q -p stuntbox._pytest -n 2 "$0"
    cd clients/typescript/tests/intercept
    for pool in threads forks; do ../../node_modules/.bin/vitest run --pool $pool; done' "$suite"
}

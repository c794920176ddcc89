# Three nodes behind real nginx, with the configuration in examples/cluster/.

prepare() {
  python_env .ci/requirements.txt
}

run() {
  PATH="$PATH:/usr/sbin"
  need nginx
  # A node is restarted on its old port, which another suite could take in between.
  if loopback_only true 2>/dev/null; then
    loopback_only pytest -q tests/cluster
  else
    pytest -q tests/cluster
  fi
}

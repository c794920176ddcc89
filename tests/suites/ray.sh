# stuntbox.ray on a real cluster of two nodes. Ray looks outward by default, so it gets only loopback.
priority=1

prepare() {
  need_loopback_only
  python_env tests/ray/requirements.txt
}

run() {
  check_types clients/python/src/stuntbox/ray.py
  export PYTHONPATH="$ROOT/clients/python/src" RAY_USAGE_STATS_ENABLED=0 RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0
  export RAY_TMPDIR="$WORK"
  unset RAY_ADDRESS
  loopback_only timeout 600 pytest -q tests/ray
}

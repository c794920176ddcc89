# stuntbox.ray on a real cluster of two nodes. Ray looks outward by default, so it gets a network
# namespace that has only loopback.
isolate=(unshare --net)
[ "$(id -u)" = 0 ] || isolate+=(--map-root-user)
if ! why=$("${isolate[@]}" ip link set lo up 2>&1); then
  echo "SKIPPED: the Ray tests need a network namespace, and none can be made here: $why" >&2
  [ -z "${CI:-}" ] || { echo "CI is set, so that is a failure" >&2; exit 1; }
  exit 0
fi

python_env ray -r tests/ray/requirements.txt
mypy --strict clients/python/src/stuntbox/ray.py
export PYTHONPATH="$ROOT/clients/python/src" RAY_USAGE_STATS_ENABLED=0 RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0
unset RAY_ADDRESS {http,https,all,grpc}_proxy {HTTP,HTTPS,ALL}_PROXY
# Short, because Ray's sockets go in it.
RAY_TMPDIR=$(mktemp -d "${TMPDIR:-/tmp}/XXXX")
export RAY_TMPDIR
trap 'rm -rf "$RAY_TMPDIR"' EXIT
"${isolate[@]}" sh -c 'ip link set lo up && exec timeout 600 pytest -q tests/ray'

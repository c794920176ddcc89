# What the suites and the linters share. They run from the repository's root, and side by side.

ROOT="$PWD"
# Where the Python environments are kept. Several checkouts may share it.
CACHE="${STUNTBOX_TEST_CACHE:-target}"
[[ $CACHE = /* ]] || CACHE="$ROOT/$CACHE"

# The suites start Python hundreds of times. Without bytecode, each start compiles all that it imports.
unset PYTHONDONTWRITEBYTECODE
export PYTHONPYCACHEPREFIX="$CACHE/pycache"

# Runs a command or a function while no one else holds the lock of that file or folder: locked PATH COMMAND...
locked() (
  exec {lock}<"$1"
  flock "$lock"
  "${@:2}"
)

# Prints a file with no other suite's output in the middle of it: print_whole FILE
print_whole() {
  locked "$ROOT/tests/suites" cat "$1"
}

# Installs into a folder, unless an earlier install there finished: install_once FOLDER COMMAND...
install_once() {
  mkdir -p "$1"
  locked "$1" install_unless_finished "$@"
}

install_unless_finished() {
  [ ! -e "$1/.finished" ] || return 0
  find "$1" -mindepth 1 -delete && "${@:2}" && touch "$1/.finished"
}

uv() {
  install_once "$CACHE/venvs/uv" install_uv "$CACHE/venvs/uv" && "$CACHE/venvs/uv/bin/uv" --quiet "$@"
}

install_uv() {
  python3 -m venv "$1" && "$1/bin/pip" install --quiet uv
}

# Activates a virtual environment with these packages: python_env REQUIREMENTS_FILE...
# It is named after its pins and never changes, so all who ask for the same pins share it. Install nothing more in it.
python_env() {
  local pins venv
  pins=$(sort -u "$@")
  venv="$CACHE/venvs/$(sha256sum <<<"$pins" | cut -c-12)"
  install_once "$venv" install_pins "$venv" "$pins"
  source "$venv/bin/activate"
}

install_pins() {
  uv venv --allow-existing --python "$CACHE/venvs/uv/bin/python" "$1" &&
    uv pip install --python "$1/bin/python" -r - <<<"$2"
}

# Runs the active environment's mypy, with one cache for all who use that environment: check_types ARGUMENT...
check_types() {
  local cache="$ROOT/.mypy_cache/${VIRTUAL_ENV##*/}"
  mkdir -p "$cache"
  locked "$cache" mypy --strict --cache-dir "$cache" "$@"
}

# Installs a folder's locked npm packages, unless they are there: node_env FOLDER
# They stay in that folder, where Node looks for them. npm's own cache serves every checkout.
node_env() {
  locked "$1" install_npm_packages "$1"
}

install_npm_packages() {
  cd "$1"
  [ node_modules/.package-lock.json -nt package-lock.json ] ||
    npm ci --prefer-offline --no-audit --no-fund --loglevel error
}

# Builds clients/typescript/dist, unless it is current. Other suites are reading it, so never build it another way.
node_client() {
  node_env "$ROOT/clients/typescript"
  locked "$ROOT/clients/typescript" build_node_client
}

build_node_client() {
  cd "$ROOT/clients/typescript"
  local inputs
  inputs=$(find src scripts ./*.json ../../openapi ../python/src/stuntbox/_hooks -type f ! -path src/openapi.ts -exec sha256sum {} + | sort)
  [ "$(cat dist/.inputs 2>/dev/null)" != "$inputs" ] || return 0
  npm run --silent build && echo "$inputs" >dist/.inputs
}

# Makes this suite the Python and Node tests in one folder of tests/sdk/: sdk_suite NAME
sdk_suite() {
  sdk="tests/sdk/$1"
  prepare() {
    python_env "$sdk/requirements.txt"
    node_env "$sdk"
  }
  run() {
    pytest -q "$sdk"
    node --test --test-reporter spec "$sdk"/*.test.mjs
  }
}

# Fails a suite that needs a program which is not installed: need PROGRAM
need() {
  command -v "$1" >/dev/null || { echo "this suite needs $1 on PATH" >&2; return 1; }
}

# Ends a suite, which then counts as skipped: skip REASON
skip() {
  echo "SKIPPED: $1"
  touch "$WORK/.skipped"
  exit 0
}

# Runs a program in a new network namespace that has only loopback: loopback_only PROGRAM [ARGUMENT...]
# Nothing outside can be reached from it, so the program must start its own servers.
loopback_only() (
  unset {http,https,all,grpc}_proxy {HTTP,HTTPS,ALL}_PROXY
  local as_user=()
  [ "$(id -u)" = 0 ] || as_user=(--map-current-user --keep-caps)
  exec unshare --net "${as_user[@]}" sh -c 'ip link set lo up && exec "$@"' sh "$@"
)

# Skips a suite where loopback_only cannot work, or fails it if CI is set.
need_loopback_only() {
  local why
  why=$(loopback_only true 2>&1) && return
  why="this suite needs a network namespace, and none can be made here: $why"
  [ -n "${CI:-}" ] || skip "$why"
  echo "$why" >&2
  return 1
}

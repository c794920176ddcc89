# What the suites and the linters share. They run from the repository's root.

ROOT="$PWD"

# Makes and activates a virtual environment: python_env NAME [PIP ARGUMENT...]
# Each suite has its own, because the SDKs that they pin disagree about versions.
python_env() {
  local venv="$ROOT/target/venvs/$1" uv="$ROOT/target/venvs/uv/bin/uv"
  shift
  if [ ! -x "$uv" ]; then
    python3 -m venv "$ROOT/target/venvs/uv"
    "$ROOT/target/venvs/uv/bin/pip" install --quiet uv
  fi
  [ -d "$venv" ] || "$uv" venv --quiet --python "$ROOT/target/venvs/uv/bin/python" "$venv"
  [ $# -eq 0 ] || "$uv" pip install --quiet --python "$venv/bin/python" "$@"
  source "$venv/bin/activate"
}

# Installs a folder's locked npm packages, unless they are there: node_env FOLDER
node_env() {
  [ "$1/node_modules/.package-lock.json" -nt "$1/package-lock.json" ] ||
    (cd "$1" && npm ci --no-audit --no-fund --loglevel error)
}

# Runs the Python and Node tests in one folder of tests/sdk/: sdk_suite NAME
sdk_suite() {
  python_env "sdk-$1" -r "tests/sdk/$1/requirements.txt"
  node_env "tests/sdk/$1"
  pytest -q "tests/sdk/$1"
  node --test --test-reporter spec "tests/sdk/$1"/*.test.mjs
}

# Stops a suite that needs a program which is not installed: need PROGRAM
need() {
  command -v "$1" >/dev/null || { echo "this suite needs $1 on PATH" >&2; return 1; }
}

# Generated requests against the spec.

prepare() {
  python_env tests/openapi/requirements.txt
}

run() {
  pytest -q tests/openapi
}

# `run`, `sweep` and their reports, with agents that are real processes.
priority=3

prepare() {
  python_env .ci/requirements.txt
}

run() {
  pytest -q tests/gate
  (cd examples/agents && check_types .)
}

# A smoke run of the benchmark, and tests of its own checks. No timing is asserted.
priority=1

prepare() {
  python_env .ci/requirements.txt
  node_env benches
}

run() {
  need wrk
  need java
  PYTHONPATH=benches pytest -q tests/bench
}

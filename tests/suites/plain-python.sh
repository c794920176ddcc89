# The example that uses no client library.

prepare() {
  python_env .ci/requirements.txt
}

run() {
  pytest -q examples/plain-python
  (cd examples/plain-python && check_types agent.py scripted_model.py)
}

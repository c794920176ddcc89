# Drafts from OpenAPI, and real clients against them. PyGithub keeps GitHub's host, so it gets no network.

prepare() {
  python_env tests/own_api/requirements.txt
}

run() {
  pytest -q tests/own_api --ignore tests/own_api/test_github.py
  check_types examples/github/agent.py
  need_loopback_only
  loopback_only pytest -q tests/own_api/test_github.py
}

# Nothing that a release offered has gone missing. See tests/compat/surface.py.

prepare() {
  python_env clients/python/tests/requirements.txt
  node_client
}

run() {
  pytest -q -p no:asyncio tests/compat
}

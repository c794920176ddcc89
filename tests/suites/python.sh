# The Python client and its pytest plugin, from source. The packaging suite tries the wheel.

prepare() {
  python_env clients/python/tests/requirements.txt
}

run() {
  export PYTHONPATH="$ROOT/clients/python/src" PYTEST_PLUGINS=stuntbox._pytest
  check_types --exclude '/(ray|inspect|openenv)\.py$' clients/python/src examples/pytest/my_agent.py examples/scripted-model
  check_types src/cli/init/sample_agent.py
  pytest -q -o asyncio_default_fixture_loop_scope=function clients/python/tests
}

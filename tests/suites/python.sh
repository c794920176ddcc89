# The Python client and its pytest plugin, from source. The packaging suite tries the wheel.
python_env python -r clients/python/tests/requirements.txt
export PYTHONPATH="$ROOT/clients/python/src" PYTEST_PLUGINS=stuntbox._pytest
mypy --strict --exclude ray.py clients/python/src examples/pytest/my_agent.py examples/scripted-model
pytest -q -o asyncio_default_fixture_loop_scope=function clients/python/tests

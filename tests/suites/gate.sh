python_env gate -r .ci/requirements.txt
pytest -q tests/gate
(cd examples/agents && mypy --strict .)

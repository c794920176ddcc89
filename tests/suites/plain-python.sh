python_env plain-python -r .ci/requirements.txt
pytest -q examples/plain-python
(cd examples/plain-python && mypy --strict agent.py scripted_model.py)

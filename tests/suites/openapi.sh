python_env openapi -r tests/openapi/requirements.txt
pytest -q tests/openapi

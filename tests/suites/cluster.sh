# Three nodes behind real nginx, with the configuration in examples/cluster/.
PATH="$PATH:/usr/sbin"
need nginx
python_env lint -r .ci/requirements.txt
pytest -q tests/cluster

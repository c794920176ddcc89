# A smoke run of the benchmark, and tests of its own checks. No timing is asserted.
need wrk
need java
node_env benches
python_env lint -r .ci/requirements.txt
PYTHONPATH=benches pytest -q tests/bench

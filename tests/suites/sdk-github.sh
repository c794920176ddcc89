# gh, PyGithub and Octokit at GitHub's real hosts, in a network namespace that has only loopback.

priority=3
suite=tests/sdk/github
gh_version=2.102.0

prepare() {
  python_env "$suite/requirements.txt"
  node_env "$suite"
  node_env specs
  conda="$CACHE/gh-$gh_version"
  need micromamba
  install_once "$conda" micromamba create -qy -p "$conda/env" -c conda-forge "gh=$gh_version"
}

run() {
  need_loopback_only
  PATH="$conda/env/bin:$PATH" PYTHONPATH="$ROOT/clients/python/src:$ROOT/tests/sdk/hosted" \
    loopback_only pytest -q -p stuntbox._pytest "$suite"
}

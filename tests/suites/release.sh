# What can be tried of the Action, the workflows and the image without GitHub or Docker.

prepare() {
  need_loopback_only
  python_env tests/release/requirements.txt
}

run() {
  check-jsonschema --builtin-schema vendor.github-actions action.yml
  check-jsonschema --builtin-schema vendor.github-workflows .github/workflows/*.yml examples/github-actions/*.yml
  # The image's command listens on every address, and on fixed ports.
  loopback_only timeout 600 pytest -q tests/release
}

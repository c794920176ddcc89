# Users' programs depend on every command's --help, and on the clients' public names. Each is kept in tests/surface/,
# as the API is in openapi/, so a change to any of them is in a commit's diff, and a line that goes shows a break.
# UPDATE_SURFACE=1 tests/run surface writes them all anew.

prepare() {
  node_client
}

# Prints the help of a command, and of those under it: help_of [WORD...]
help_of() {
  local text command
  text=$(env -i "$STUNTBOX_BIN" "$@" --help)
  printf '$ %s --help\n%s\n\n' "stuntbox${*:+ $*}" "$text"
  for command in $(sed -n '/^Commands:/,/^$/s/^  \([a-z][a-z-]*\) .*/\1/p' <<<"$text"); do
    [ "$command" = help ] || help_of "$@" "$command"
  done
}

run() {
  help_of >"$WORK/help.txt"
  python3 tests/surface/python_names.py clients/python/src/stuntbox >"$WORK/python.txt"
  node tests/surface/node_names.mjs clients/typescript >"$WORK/node.txt"
  if [ -n "${UPDATE_SURFACE:-}" ]; then
    cp "$WORK"/*.txt tests/surface/
    UPDATE_OPENAPI=1 cargo test --locked --test it openapi
  fi
  local name status=0
  for name in help python node; do diff -u {tests/surface,"$WORK"}/$name.txt || status=1; done
  [ $status = 0 ] || echo "If this change is meant, run: UPDATE_SURFACE=1 tests/run surface" >&2
  return $status
}

# Installs stuntbox outside the checkout in each way that a user can, and runs the main job from each.
#
# To be quick, every build has the dev profile and takes its dependencies from the checkout's build folder.
# What it produces goes elsewhere, so $STUNTBOX_BIN stays as it is.
# WAYS="wheel npm" runs only those.
built="$STUNTBOX_BIN"
unset STUNTBOX_BIN STUNTBOX_SERVER PYTHONPATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
CARGO_BUILD_BUILD_DIR=$(cargo metadata --format-version 1 --no-deps | jq -r .build_directory)
export CARGO_BUILD_BUILD_DIR CARGO_TARGET_DIR="$work/target"

# The main job: a retry after a lost reply is caught and explained.
demo() {
  (cd "$work" && "$@" demo) | tr -s ' \n' ' ' | grep -o 'without an idempotency key and made BK-0002'
}

# Runs cargo, and shows what it compiled, or all that it said if it fails.
quietly() {
  "$@" 2>"$work/log" || { cat "$work/log" >&2; return 1; }
  echo "compiled $(grep -c Compiling "$work/log") crates"
}

from_wheel() (
  python_env packaging maturin==1.16.0 pip
  MATURIN_PEP517_ARGS="--profile dev --compression-level 1" \
    pip wheel --quiet --no-deps --no-build-isolation --wheel-dir "$work/wheels" ./clients/python
  deactivate
  python3 -m venv --without-pip "$work/venv"
  "$ROOT/target/venvs/uv/bin/uv" pip install --quiet --python "$work/venv/bin/python" "$work"/wheels/*.whl pytest==9.2.0
  cp -r examples/pytest "$work/pytest"
  cd "$work/pytest"
  # The environment is not activated, so the package must find its own program.
  "$work/venv/bin/pytest" -q
  ls "$work"/venv/lib/*/site-packages/stuntbox/py.typed >/dev/null
  demo "$work/venv/bin/stuntbox"
)

from_npm() (
  tarball=$(cd clients/typescript && STUNTBOX_BIN="$built" npm pack --silent --pack-destination "$work")
  cp -r examples/vitest "$work/vitest"
  cd "$work/vitest"
  echo '{"type": "module"}' >package.json
  npm install --prefer-offline --no-audit --no-fund --loglevel error "$work/$tarball" vitest@4.1.12 @types/node@20.19.43
  npx vitest run --testTimeout 60000
  "$ROOT/clients/typescript/node_modules/.bin/tsc" --noEmit --strict --skipLibCheck --module nodenext booking.test.ts
  demo "$PWD/node_modules/.bin/stuntbox"
)

from_git() (
  git init --quiet "$work/git"
  git ls-files -z --cached --others --exclude-standard | tar -c --null --ignore-failed-read -T - | tar -x -C "$work/git"
  cd "$work"
  git -C git add --all
  git -C git -c user.name=stuntbox -c user.email=stuntbox@example.com commit --quiet --no-gpg-sign -m "Copy the checkout"
  quietly cargo install --locked --debug --root from-git --git "file://$work/git" stuntbox
  demo "$work/from-git/bin/stuntbox"
)

from_crates() (
  # Cargo's own check would build each package alone, with other features, and so every dependency anew.
  quietly cargo package --workspace --locked --allow-dirty --no-verify >/dev/null
  mkdir "$work/crates"
  cd "$work/crates"
  patches=()
  for crate in "$CARGO_TARGET_DIR"/package/*.crate; do
    tar -xzmf "$crate"
    folder=$(basename "$crate" .crate)
    [ "${folder%-*}" = stuntbox ] || patches+=(--config "patch.crates-io.${folder%-*}.path='$PWD/$folder'")
  done
  cd stuntbox-[0-9]*
  # The packages stand in for their published selves, and all else stays as the packaged lock file has it.
  quietly cargo update --workspace "${patches[@]}" >/dev/null
  CARGO_INCREMENTAL=0 quietly cargo install --locked --debug --root "$work/from-crates" --path . "${patches[@]}"
  demo "$work/from-crates/bin/stuntbox"
)

before=$(cksum <"$built")
for way in ${WAYS:-wheel npm git crates}; do
  began=$SECONDS
  echo "-- from $way"
  "from_$way"
  echo "-- from $way took $((SECONDS - began)) s"
done
[ "$(cksum <"$built")" = "$before" ] || { echo "$built was overwritten" >&2; exit 1; }

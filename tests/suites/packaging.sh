# Installs stuntbox outside the checkout in each way that a user can, and runs the main job from each.
#
# To be quick, every build has the dev profile and takes its dependencies from the checkout's build folder.
# What it produces goes elsewhere, so $STUNTBOX_BIN stays as it is.
# WAYS="wheel npm" runs only those. The way `crates` compiles the whole workspace again, so it runs only if it is named, as the
# release workflow does. `crate_files` finds what would break it.
priority=2

# The main job: a retry after a lost reply is caught and explained.
demo() {
  (cd "$WORK" && "$@" demo) | tr -s ' \n' ' ' | grep -o 'without an idempotency key and made BK-0002'
}

# Runs cargo, and shows what it compiled, or all that it said if it fails.
quietly() {
  "$@" 2>"$WORK/log" || { cat "$WORK/log" >&2; return 1; }
  echo "compiled $(grep -c Compiling "$WORK/log") crates"
}

wheel_env() {
  python_env <(printf '%s\n' maturin==1.16.0 pip)
}

# Copies what a clone would have: copy_checkout FOLDER
copy_checkout() {
  mkdir -p "$1"
  git ls-files -z --cached --others --exclude-standard | tar -c --null --ignore-failed-read -T - | tar -x -C "$1"
}

from_wheel() (
  wheel_env
  MATURIN_PEP517_ARGS="--profile dev --compression-level 1" \
    pip wheel --quiet --no-deps --no-build-isolation --wheel-dir "$WORK/wheels" ./clients/python
  deactivate
  python3 -m venv --without-pip "$WORK/venv"
  uv pip install --python "$WORK/venv/bin/python" "$WORK"/wheels/*.whl pytest==9.2.0
  cp -r examples/pytest "$WORK/pytest"
  cd "$WORK/pytest"
  # The environment is not activated, so the package must find its own program.
  "$WORK/venv/bin/pytest" -q
  "$WORK/venv/bin/stuntbox" init --python "$WORK/first"
  (cd "$WORK/first" && "$WORK/venv/bin/pytest" -q test_book_once.py)
  ls "$WORK"/venv/lib/*/site-packages/stuntbox/py.typed >/dev/null
  demo "$WORK/venv/bin/stuntbox"
)

from_npm() (
  # Packing builds dist/ anew, and other suites are reading the checkout's.
  copy_checkout "$WORK/npm"
  ln -s "$ROOT/clients/typescript/node_modules" "$WORK/npm/clients/typescript/"
  tarball=$(cd "$WORK/npm/clients/typescript" && STUNTBOX_BIN="$built" npm pack --silent --pack-destination "$WORK")
  cp -r examples/vitest "$WORK/vitest"
  cd "$WORK/vitest"
  echo '{"type": "module"}' >package.json
  npm install --prefer-offline --no-audit --no-fund --loglevel error "$WORK/$tarball" vitest@4.1.12 @types/node@20.19.43
  npx stuntbox init --node
  npx vitest run --testTimeout 60000
  "$ROOT/clients/typescript/node_modules/.bin/tsc" --noEmit --strict --skipLibCheck --module nodenext booking.test.ts
  demo "$PWD/node_modules/.bin/stuntbox"
)

# Cargo takes the copy for the checkout, whose build it reuses. So this way tests the manifests and the lock file.
from_git() (
  copy_checkout "$WORK/git"
  git init --quiet "$WORK/git"
  cd "$WORK"
  git -C git add --all
  git -C git -c user.name=stuntbox -c user.email=stuntbox@example.com commit --quiet --no-gpg-sign -m "Copy the checkout"
  quietly cargo install --locked --debug --root from-git --git "file://$WORK/git" stuntbox
  demo "$WORK/from-git/bin/stuntbox"
)

# Packages the crates, unpacks them in $WORK/crates, and enters the program's. `patches` leads Cargo to the others.
unpack_crates() {
  # Cargo's own check would build each package alone, with other features, and so every dependency anew.
  quietly cargo package --workspace --locked --allow-dirty --no-verify >/dev/null
  mkdir -p "$WORK/crates"
  cd "$WORK/crates"
  patches=()
  for crate in "$CARGO_TARGET_DIR"/package/*.crate; do
    tar -xzmf "$crate"
    folder=$(basename "$crate" .crate)
    [ "${folder%-*}" = stuntbox ] || patches+=(--config "patch.crates-io.${folder%-*}.path='$PWD/$folder'")
  done
  cd stuntbox-[0-9]*
  # The packages stand in for their published selves, and all else stays as the packaged lock file has it.
  quietly cargo update --workspace "${patches[@]}" >/dev/null
}

# Each file that the compiler read for a crate is in that crate's package, and the packages' manifests resolve.
from_crate_files() (
  # Each line is a crate's name, its folder, and its metadata, beside which the compiler lists the files that it read.
  cargo build --locked --quiet --message-format json |
    jq -r 'select(.reason == "compiler-artifact" and (.package_id | startswith("path+")) and .target.kind != ["bin"])
      | [.target.name, (.manifest_path | rtrimstr("/Cargo.toml")), (.filenames[] | select(endswith(".rmeta")))] | @tsv' >"$WORK/built"
  unpack_crates
  files=0
  while IFS=$'\t' read -r name home metadata; do
    package=$(echo "$WORK/crates/${name//_/-}"-[0-9]*)
    listing="$(dirname "$metadata")/$(basename "$metadata" .rmeta | sed s/^lib//).d"
    for file in $(cd "$ROOT" && sed -n 's/^\([^#].*\):$/\1/p' "$listing" | xargs realpath --relative-to "$home"); do
      [[ $file != ../* ]] && cmp "$home/$file" "$package/$file" || { echo "the package of $name lacks $file" >&2; exit 1; }
      files=$((files + 1))
    done
  done <"$WORK/built"
  echo "the packages have all $files files"
  [ $files -gt 0 ]
)

from_crates() (
  unpack_crates
  CARGO_INCREMENTAL=0 quietly cargo install --locked --debug --root "$WORK/from-crates" --path . "${patches[@]}"
  demo "$WORK/from-crates/bin/stuntbox"
)

prepare() {
  (wheel_env)
  node_env clients/typescript
}

run() {
  built="$STUNTBOX_BIN"
  unset STUNTBOX_BIN STUNTBOX_SERVER PYTHONPATH
  CARGO_BUILD_BUILD_DIR=$(cargo metadata --format-version 1 --no-deps | jq -r .build_directory)
  export CARGO_BUILD_BUILD_DIR CARGO_TARGET_DIR="$WORK/target"

  before=$(cksum <"$built")
  for way in ${WAYS:-npm wheel git crate_files}; do
    began=$SECONDS
    echo "-- from $way"
    "from_$way"
    echo "-- from $way took $((SECONDS - began)) s"
  done
  [ "$(cksum <"$built")" = "$before" ] || { echo "$built was overwritten" >&2; exit 1; }
}

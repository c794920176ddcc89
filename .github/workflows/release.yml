# A tag such as v0.1.0 builds the wheels and the npm package, and attaches them to a draft release.
# Started by hand, it only builds and tries them.
name: Release

on:
  push:
    tags: ["v[0-9]*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        # `platform` is Node's name for it, under which the npm package looks for the program.
        include:
          - {os: ubuntu-24.04, platform: linux-x64}
          - {os: ubuntu-24.04-arm, platform: linux-arm64}
          - {os: macos-15, platform: darwin-arm64}
          - {os: macos-15-intel, platform: darwin-x64}
          - {os: windows-2025, platform: win32-x64}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          working-directory: clients/python
          args: --release --out dist
          rust-toolchain: "1.95"
          manylinux: "2_28"
      - name: Try the wheel as a new user would
        run: |
          python -m pip install clients/python/dist/*.whl pytest
          cd "$RUNNER_TEMP"
          stuntbox init --python first
          python -m pytest first
      - name: Take its program for the npm package
        env:
          PLATFORM: ${{ matrix.platform }}
        run: |
          python -m zipfile --extract clients/python/dist/*.whl unpacked
          mkdir -p "programs/$PLATFORM"
          cp unpacked/*.data/scripts/stuntbox* "programs/$PLATFORM/"
      - uses: actions/upload-artifact@v4
        with:
          name: package-wheel-${{ matrix.platform }}
          path: clients/python/dist/*.whl
          if-no-files-found: error
      - uses: actions/upload-artifact@v4
        with:
          name: program-${{ matrix.platform }}
          path: programs
          if-no-files-found: error

  crates:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - name: Install from the packaged crates
        run: rustup default 1.95 && WAYS=crates tests/run packaging

  npm:
    needs: wheel
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - uses: actions/download-artifact@v5
        with:
          pattern: program-*
          merge-multiple: true
          path: programs
      - name: Pack the client with every program
        working-directory: clients/typescript
        run: STUNTBOX_PROGRAMS="$GITHUB_WORKSPACE/programs" npm pack
      - uses: actions/upload-artifact@v4
        with:
          name: package-npm
          path: clients/typescript/stuntbox-*.tgz
          if-no-files-found: error

  try-npm:
    needs: npm
    strategy:
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    steps:
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - uses: actions/download-artifact@v5
        with:
          name: package-npm
      - name: Try the package as a new user would
        run: |
          npm init --yes
          npm install ./stuntbox-*.tgz vitest@4
          npx stuntbox init --node
          npx vitest run

  release:
    if: github.ref_type == 'tag'
    needs: [try-npm, crates]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: package-*
          merge-multiple: true
      - name: See that the packages have the tag's version
        run: ls "stuntbox-${GITHUB_REF_NAME#v}.tgz" "stuntbox-${GITHUB_REF_NAME#v}"-*.whl
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum stuntbox-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes stuntbox-* SHA256SUMS

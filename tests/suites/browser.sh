# The pages and the reports, in Chromium.

prepare() {
  node_env tests/browser
}

run() {
  need chromium
  need curl
  node --test --test-reporter spec tests/browser/*.test.mjs
}

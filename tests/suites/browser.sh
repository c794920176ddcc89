need chromium
need curl
node_env tests/browser
node --test --test-reporter spec tests/browser/*.test.mjs

sdk_suite payments

run() {
  pytest -q "$sdk"
  node --test --test-reporter spec "$sdk"/*.test.mjs
  # These keep Stripe's real host, so they run where nothing else can be reached.
  need_loopback_only
  loopback_only pytest -q "$sdk/intercepted.py"
}

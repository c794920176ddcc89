# The tests of every crate.
priority=2

run() {
  cargo test --workspace --locked
}

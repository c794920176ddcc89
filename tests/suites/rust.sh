cargo test --workspace --locked

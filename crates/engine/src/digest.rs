//! A short name for a value's content. Bundles keep it, so it can never change.

use std::io::{self, BufWriter, Write};

use ring::digest::{Context, SHA256};
use serde::Serialize;

/// 32 hex digits: the start of the SHA-256 of its JSON.
pub fn of(value: &impl Serialize) -> String {
    let mut hash = Context::new(&SHA256);
    // Nothing that is hashed has keys that JSON cannot write, and the writer never fails.
    let _ = serde_json::to_writer(BufWriter::new(Hashing(&mut hash)), value);
    hash.finish().as_ref().iter().take(16).map(|byte| format!("{byte:02x}")).collect()
}

struct Hashing<'a>(&'a mut Context);

impl Write for Hashing<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

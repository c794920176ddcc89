//! Standard output. A command whose results did not all get there has failed, whatever its verdict.

use std::io::{self, Write};
use std::sync::OnceLock;

use super::UsageError;

static FAILURE: OnceLock<io::Error> = OnceLock::new();

pub fn write(text: &str) {
    let mut stdout = io::stdout().lock();
    if let Err(error) = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        FAILURE.get_or_init(|| error);
    }
}

/// A reader that has gone, such as `head`, has had all that it wanted.
pub fn check() -> Result<(), UsageError> {
    let failure = FAILURE.get().filter(|error| error.kind() != io::ErrorKind::BrokenPipe);
    failure.map_or(Ok(()), |error| Err(UsageError(format!("cannot write to standard output: {error}"))))
}

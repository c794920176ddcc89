//! `stuntbox init`: a first scenario, an agent that stands in for the user's, and a test that passes.

use std::path::{Path, PathBuf};

use super::new_files::{self, NewFile};
use super::{ExitStatus, UsageError, say};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Write the test for pytest
    #[arg(long, conflicts_with = "node")]
    python: bool,
    /// Write the test for vitest
    #[arg(long)]
    node: bool,
    /// Where to write
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
}

/// A path and its content.
type Template = (&'static str, &'static str);

struct Starter {
    agent: Template,
    test: Template,
    needs: &'static str,
    command: &'static str,
}

const SCENARIO: Template = ("scenarios/book-once.yaml", include_str!("init/book-once.yaml"));

const SHELL: Starter = Starter {
    agent: ("sample_agent.sh", include_str!("init/sample_agent.sh")),
    test: ("test_book_once.sh", include_str!("init/test_book_once.sh")),
    needs: "curl",
    command: "sh test_book_once.sh",
};

const PYTHON: Starter = Starter {
    agent: ("sample_agent.py", include_str!("init/sample_agent.py")),
    test: ("test_book_once.py", include_str!("init/test_book_once.py")),
    needs: "the Python packages stuntbox and pytest",
    command: "pytest test_book_once.py",
};

const NODE: Starter = Starter {
    agent: ("sample-agent.mjs", include_str!("init/sample-agent.mjs")),
    test: ("book-once.test.mjs", include_str!("init/book-once.test.mjs")),
    needs: "the npm packages stuntbox and vitest",
    command: "npx vitest run book-once",
};

pub fn run(Args { python, node, folder }: Args) -> Result<ExitStatus, UsageError> {
    let Starter { agent, test, needs, command } = match (python, node) {
        (true, _) => PYTHON,
        (_, true) => NODE,
        _ => SHELL,
    };
    let files =
        [SCENARIO, agent, test].map(|(name, text)| NewFile { path: folder.join(name), text: text.replace('\r', "") });
    for path in new_files::write_all(&files)? {
        say(format_args!("Wrote {}", path.strip_prefix(".").unwrap_or(path).display()));
    }
    let place = if folder == Path::new(".") { String::new() } else { format!(" in {}", folder.display()) };
    say(format_args!("\nThe test needs {needs}. Run it{place}:\n\n  {command}\n"));
    say(format_args!(
        "Then take the idempotency key out of {} to see it fail, and put your own agent in its place.",
        agent.0
    ));
    Ok(ExitStatus::Passed)
}

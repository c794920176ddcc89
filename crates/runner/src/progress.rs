//! Progress on standard error: a bar on a terminal, and a plain line for each trial elsewhere.

use std::io::Write;

use indicatif::{ProgressBar, ProgressStyle};
use stuntbox_checks::Cause;

use super::render::plain;

#[derive(Clone)]
pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(total: u64) -> Self {
        let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}");
        let bar = ProgressBar::new(total).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        if !bar.is_hidden() {
            bar.enable_steady_tick(std::time::Duration::from_millis(500));
        }
        Self(bar)
    }

    /// `what` has ended with that result.
    pub fn step(&self, what: &str, result: impl std::fmt::Display, cause: Option<Cause>) {
        if cause == Some(Cause::Interrupted) {
            return;
        }
        let line = format!("{}: {result}{}", plain(what), cause.map(|cause| format!(" ({cause})")).unwrap_or_default());
        if self.0.is_hidden() {
            let mut stderr = std::io::stderr().lock();
            self.0.inc(1);
            let _ = writeln!(stderr, "[{}/{}] {line}", self.0.position(), self.0.length().unwrap_or_default());
        } else {
            self.0.set_message(line);
            self.0.inc(1);
        }
    }

    pub fn finish(&self) {
        self.0.finish_and_clear();
    }
}

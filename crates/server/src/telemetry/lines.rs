//! One event as one line of the log.
//!
//! A field may hold what an agent or a script wrote. Each is masked first and escaped after, so no line has a key, and
//! no text can start a line, move a cursor or give a CI runner a command.

use std::fmt::{Debug, Write as _};
use std::io::Write as _;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Map, Value};
use stuntbox_checks::plain;
use stuntbox_engine::secrets::mask_all;
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::layer::{Context, Layer};

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub(super) enum LogFormat {
    Text,
    Json,
}

impl<S: Subscriber> Layer<S> for LogFormat {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut fields = Fields::default();
        event.record(&mut fields);
        let (time, level) = (format!("{:.6}", jiff::Timestamp::now()), *event.metadata().level());
        let line = match self {
            Self::Text => fields.into_text(&time, level),
            Self::Json => fields.into_json(&time, level),
        };
        // A closed standard error is no reason to stop serving.
        let _ = std::io::stderr().write_all((line + "\n").as_bytes());
    }
}

#[derive(Default)]
struct Fields(Vec<(&'static str, Logged)>);

enum Logged {
    /// The text form writes it without quotes.
    Bare(String),
    Json(Value),
}

impl Fields {
    fn into_text(self, time: &str, level: Level) -> String {
        let mut line = format!("{time} {level:>5}");
        for (name, value) in self.0 {
            let _ = match value {
                Logged::Bare(text) if name == "message" => write!(line, " {text}"),
                Logged::Bare(text) => write!(line, " {name}={text}"),
                Logged::Json(value) => write!(line, " {name}={value}"),
            };
        }
        plain(&line)
    }

    fn into_json(self, time: &str, level: Level) -> String {
        /// What [`plain`] escapes and JSON does not.
        static ACTIVE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069]|##(?:vso)?\[").expect("a fixed pattern")
        });
        let mut object = Map::from_iter([("timestamp".into(), time.into()), ("level".into(), level.as_str().into())]);
        object.extend(self.0.into_iter().map(|(name, value)| match value {
            Logged::Bare(text) => (name.into(), text.into()),
            Logged::Json(value) => (name.into(), value),
        }));
        let escaped =
            |found: &Captures<'_>| found[0].encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect::<String>();
        ACTIVE.replace_all(&Value::Object(object).to_string(), escaped).into_owned()
    }
}

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.0.push((field.name(), Logged::Bare(scrubbed(&format!("{value:?}")))));
    }

    fn record_str(&mut self, field: &Field, text: &str) {
        // A sandbox's id is as random as a token, and is meant to be there.
        let text = if field.name() == "sandbox" { text.to_owned() } else { scrubbed(text) };
        self.0.push((field.name(), Logged::Json(text.into())));
    }

    fn record_u64(&mut self, field: &Field, number: u64) {
        self.0.push((field.name(), Logged::Json(number.into())));
    }

    fn record_i64(&mut self, field: &Field, number: i64) {
        self.0.push((field.name(), Logged::Json(number.into())));
    }

    fn record_bool(&mut self, field: &Field, flag: bool) {
        self.0.push((field.name(), Logged::Json(flag.into())));
    }
}

/// Without keys, and without anything that looks like a token.
fn scrubbed(text: &str) -> String {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new("[0-9a-f]{32,}").expect("a fixed pattern"));
    TOKEN.replace_all(&mask_all(text), "*").into_owned()
}

//! What a server tells its operator: metrics, and a log line for each thing that it counts.
//!
//! No label or log field holds text that a client chose. That keeps the number of series bounded,
//! and tokens and keys out of both.

mod lines;
mod logs;
mod requests;

use std::borrow::Cow;
use std::fmt;

pub use logs::LogArgs;
use prometheus_client::encoding::{EncodeLabelSet, EncodeLabelValue, LabelValueEncoder, text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::registry::Registry;
pub use requests::RequestTimer;
use serde::Serialize;
use stuntbox_checks::{Cause, Outcome};
use stuntbox_engine::config::SandboxConfig;
use stuntbox_engine::sandbox::{Entry, Observer};

use self::requests::Requests;

#[derive(Default)]
pub struct Telemetry {
    requests: Requests,
    created: Counter,
    expired: Counter,
    calls: Family<CallLabels, Counter>,
    faults: Family<[(&'static str, &'static str); 1], Counter>,
    outcomes: Family<OutcomeLabels, Counter>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, EncodeLabelSet)]
struct CallLabels {
    tool: Cow<'static, str>,
    via: &'static str,
    ok: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, EncodeLabelSet)]
struct OutcomeLabels {
    verdict: String,
    cause: Option<WireName<Cause>>,
}

/// Shows a variant as the API spells it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct WireName<T>(T);

impl<T: Serialize> fmt::Display for WireName<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.serialize(f)
    }
}

impl<T: Serialize> EncodeLabelValue for WireName<T> {
    fn encode(&self, encoder: &mut LabelValueEncoder<'_>) -> fmt::Result {
        fmt::Write::write_fmt(encoder, format_args!("{self}"))
    }
}

impl Telemetry {
    pub fn created(&self, sandbox: &str) {
        self.created.inc();
        tracing::info!(sandbox, "created");
    }

    pub fn expired(&self, sandbox: &str) {
        self.expired.inc();
        tracing::info!(sandbox, "expired");
    }

    pub fn graded(&self, sandbox: &str, outcome: &Outcome) {
        let labels = OutcomeLabels { verdict: outcome.verdict.to_string(), cause: outcome.cause.map(WireName) };
        self.outcomes.get_or_create(&labels).inc();
        tracing::info!(
            sandbox,
            verdict = labels.verdict,
            cause = outcome.cause.map(tracing::field::display),
            "outcome"
        );
    }

    /// The OpenMetrics text of all that was counted, and of `gauges`, each a name, its meaning and its value.
    pub fn render(&self, gauges: &[(&str, &str, usize)]) -> String {
        let mut registry = Registry::with_prefix("stuntbox");
        for (name, help, value) in gauges {
            registry.register(*name, *help, ConstGauge::new(i64::try_from(*value).unwrap_or(i64::MAX)));
        }
        registry.register("sandboxes_made", "Sandboxes created or forked", self.created.clone());
        registry.register("sandboxes_expired", "Sandboxes removed for being idle", self.expired.clone());
        registry.register("calls", "Tool calls in live sandboxes", self.calls.clone());
        registry.register("faults_fired", "Faults that fired on calls", self.faults.clone());
        registry.register("outcomes", "Outcomes of live sandboxes", self.outcomes.clone());
        self.requests.register(&mut registry);
        let mut out = String::new();
        // Writing to a string cannot fail.
        let _ = text::encode(&mut out, &registry);
        out
    }
}

impl Observer for Telemetry {
    fn called(&self, sandbox: &str, config: &SandboxConfig, entry: &Entry) {
        let tool = match entry.tool {
            None => "(unknown)".into(),
            Some(tool) if config.is_stub(tool) => "(stub)".into(),
            Some(tool) => config.tool(tool).name.clone().into(),
        };
        let labels = CallLabels { tool, via: entry.call.via.name(), ok: entry.ok() };
        self.calls.get_or_create(&labels).inc();
        let fault = entry.fault.map(|fired| fired.kind.name());
        // A fault fires once for calls that are made as one.
        if let Some(kind) = fault.filter(|_| !entry.with_previous) {
            self.faults.get_or_create(&[("kind", kind)]).inc();
        }
        tracing::info!(sandbox, seq = entry.seq, tool = &*labels.tool, via = %labels.via, ok = labels.ok, fault, "call");
    }
}

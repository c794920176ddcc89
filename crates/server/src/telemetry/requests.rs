//! Counting, timing and logging HTTP requests.

use std::time::Instant;

use axum::http::{Method, StatusCode};
use prometheus_client::encoding::EncodeLabelSet;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use super::Telemetry;

const SECONDS: [f64; 7] = [0.0001, 0.001, 0.01, 0.1, 1.0, 10.0, 100.0];
/// The random part of a token or an id is longer than this.
const MAX_WORD_LEN: usize = 24;
const MAX_SEGMENTS: usize = 12;

pub(super) struct Requests {
    ended: Family<Labels, Counter>,
    seconds: Family<[(&'static str, &'static str); 1], Histogram>,
    open: Gauge,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Labels {
    api: &'static str,
    status: u16,
}

impl Default for Requests {
    fn default() -> Self {
        let seconds = Family::<_, Histogram>::new_with_constructor(|| Histogram::new(SECONDS));
        Self { ended: Family::default(), seconds, open: Gauge::default() }
    }
}

impl Requests {
    pub fn register(&self, registry: &mut Registry) {
        registry.register("http_requests", "Requests that have ended; status 0 got no reply", self.ended.clone());
        registry.register("http_request_duration_seconds", "Time until the reply starts", self.seconds.clone());
        registry.register("http_requests_in_flight", "Requests that wait for a reply", self.open.clone());
    }
}

/// One request. It is counted when this is dropped, so also if the client gives up on it.
pub struct RequestTimer<'a> {
    requests: &'a Requests,
    labels: Labels,
    started: Instant,
    /// The method and the path, if they are to be logged.
    shown: Option<(String, String)>,
}

impl<'a> RequestTimer<'a> {
    pub fn begin(telemetry: &'a Telemetry, api: &'static str, method: &Method, path: &str, admin_key: &str) -> Self {
        let shown =
            tracing::enabled!(tracing::Level::INFO).then(|| (mask(method.as_str(), admin_key), mask(path, admin_key)));
        let requests = &telemetry.requests;
        requests.open.inc();
        Self { requests, labels: Labels { api, status: 0 }, started: Instant::now(), shown }
    }

    pub fn answer(mut self, status: StatusCode) {
        self.labels.status = status.as_u16();
    }
}

impl Drop for RequestTimer<'_> {
    fn drop(&mut self) {
        let (taken, Labels { api, status }) = (self.started.elapsed(), self.labels.clone());
        self.requests.open.dec();
        self.requests.ended.get_or_create(&self.labels).inc();
        self.requests.seconds.get_or_create(&[("api", api)]).observe(taken.as_secs_f64());
        if let Some((method, path)) = &self.shown {
            tracing::info!(api, method, path, status, micros = taken.as_micros() as u64, "request");
        }
    }
}

/// `path` with `*` for each segment that is not a short, plain word. A client may put a token or a
/// key anywhere in it, by design or by mistake.
fn mask(path: &str, admin_key: &str) -> String {
    if path.contains(admin_key) {
        return "*".to_owned();
    }
    let is_word = |segment: &str| {
        segment.len() <= MAX_WORD_LEN
            && segment.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte))
    };
    let segments = path.split('/').take(MAX_SEGMENTS).map(|segment| if is_word(segment) { segment } else { "*" });
    segments.collect::<Vec<_>>().join("/")
}

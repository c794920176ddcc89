//! A user's replica as an HTTP API: its `http` settings, and the door that serves its routes.

mod arguments;
mod door;

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use stuntbox_kit::Problem;
use stuntbox_kit::json::quote;

pub use self::arguments::BODY;
pub use self::door::{Endpoint, door};
use crate::template::Template;

const ERROR_VARIABLES: [&str; 4] = ["code", "message", "status", "argument"];

#[derive(Debug, Clone, Default)]
pub struct Http {
    pub hosts: Vec<String>,
    /// Empty, or like `/v2`.
    pub base_path: String,
    error: Option<Template>,
    /// The API's own code for each status, and for `default`.
    codes: BTreeMap<String, Value>,
    invalid_status: Option<u16>,
    key_header: Option<String>,
    key_query: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HttpSpec {
    hosts: Option<Vec<String>>,
    base_path: Option<String>,
    error: Option<Value>,
    codes: Option<BTreeMap<String, Value>>,
    invalid_status: Option<u16>,
    key_header: Option<String>,
    key_query: Option<String>,
}

impl Http {
    pub fn read(spec: HttpSpec) -> Result<Self, Problem> {
        let hosts: Vec<String> = spec.hosts.into_iter().flatten().map(|host| host.to_ascii_lowercase()).collect();
        if let Some(place) = hosts.iter().position(|host| !is_host(host)) {
            let message = format!(
                "{} must be the name of another machine, like api.example.com, with no scheme, port or path",
                quote(&hosts[place])
            );
            return Err(Problem::new(message).in_item(place).under("hosts"));
        }
        let base_path = spec.base_path.unwrap_or_default().trim_end_matches('/').to_owned();
        if !is_base_path(&base_path) {
            return Err(Problem::at("base_path", format!("must be a plain path like /v2, not {}", quote(&base_path))));
        }
        let codes = spec.codes.unwrap_or_default();
        let is_status = |key: &str| key.parse().is_ok_and(|status: u16| (400..600).contains(&status));
        if let Some(key) = codes.keys().find(|key| *key != "default" && !is_status(key)) {
            return Err(Problem::at(key, "must be a status from 400 to 599, or default").under("codes"));
        }
        if spec.invalid_status.is_some_and(|status| !(400..500).contains(&status)) {
            return Err(Problem::at("invalid_status", "must be from 400 to 499"));
        }
        let error = spec.error.map(|body| Template::checked(&body, &ERROR_VARIABLES)).transpose();
        Ok(Self {
            hosts,
            base_path,
            error: error.map_err(|problem| problem.under("error"))?,
            codes,
            invalid_status: spec.invalid_status,
            key_header: spec.key_header.map(|name| name.to_ascii_lowercase()),
            key_query: spec.key_query,
        })
    }
}

/// Loopback is never intercepted, and is where the server's own routes are.
pub fn is_host(name: &str) -> bool {
    let is_label =
        |label: &str| !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    let is_ours = name.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback() || ip.is_unspecified());
    name.split('.').all(is_label) && name != "localhost" && !is_ours
}

pub fn is_base_path(path: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/-_.~:@".contains(c);
    path.is_empty() || path.starts_with('/') && path.chars().all(is_plain)
}

//! A host and a port that an agent wants to reach.

use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;

use axum::http::Uri;

use crate::loopback::addresses_of;

/// The longest name that DNS has.
const MAX_HOST_LEN: usize = 253;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Destination {
    /// In lower case, with no last dot and no brackets.
    pub host: String,
    pub port: u16,
}

impl Destination {
    /// Reads `HOST:PORT`, or with a `default_port` also `HOST`.
    pub fn parse(text: &str, default_port: Option<u16>) -> Option<Self> {
        let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((host, port)) => (host, port.parse().ok().filter(|port| *port != 0)?),
            None => (text, default_port?),
        };
        if let Some(address) = host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            return Some(Self { host: address.parse::<IpAddr>().ok()?.to_canonical().to_string(), port });
        }
        let host = host.strip_suffix('.').unwrap_or(host);
        let is_label = |label: &str| {
            !label.is_empty() && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        (host.len() <= MAX_HOST_LEN && host.split('.').all(is_label))
            .then(|| Self { host: host.to_ascii_lowercase(), port })
    }

    /// That of a request which gives its whole URL, as one to a proxy does.
    pub fn of_url(url: &Uri) -> Option<Self> {
        let authority = url.authority()?.as_str().rsplit('@').next()?;
        Self::parse(authority, Some(if url.scheme_str() == Some("https") { 443 } else { 80 }))
    }

    pub fn address(&self) -> Option<IpAddr> {
        self.host.parse().ok()
    }

    pub fn is_loopback(&self) -> bool {
        self.host == "localhost" || self.address().is_some_and(|ip| ip.is_loopback() || ip.is_unspecified())
    }

    /// Whether a connection to `wanted` is one to this. Loopback has several spellings.
    pub fn is_meant_by(&self, wanted: &Self) -> bool {
        let (own, other) = (addresses_of(self), addresses_of(wanted));
        self == wanted || self.port == wanted.port && own.iter().any(|address| other.contains(address))
    }

    /// As `--allow-host` takes it, with no port where that is the usual one.
    pub fn as_option(&self) -> String {
        let whole = self.to_string();
        whole.strip_suffix(":443").filter(|_| !self.is_loopback()).map_or_else(|| whole.clone(), str::to_owned)
    }
}

impl From<SocketAddr> for Destination {
    fn from(address: SocketAddr) -> Self {
        Self { host: address.ip().to_canonical().to_string(), port: address.port() }
    }
}

/// The value of `--allow-host` or `--model-host`.
impl FromStr for Destination {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let destination = Self::parse(text, Some(443))
            .ok_or("give an exact name and perhaps a port, such as api.example.com or localhost:11434")?;
        if destination.is_loopback() && Self::parse(text, None).is_none() {
            return Err("loopback needs a port, such as localhost:11434");
        }
        Ok(destination)
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_allowed_host_is_one_exact_name_and_one_port() {
        let read = |text: &str| text.parse::<Destination>().ok().map(|destination| destination.to_string());
        for (text, meant) in [("API.Model.test.", "api.model.test:443"), ("[0::1]:80", "[::1]:80"), ("a:1", "a:1")] {
            assert_eq!(read(text).as_deref(), Some(meant));
        }
        for text in ["", "*.a.test", "https://a.test", "a.test/v1", "a.test:0", "a:99999", "localhost", "[::1]", "u@a"]
        {
            assert_eq!(read(text), None, "{text}");
        }
    }
}

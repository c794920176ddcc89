//! The names under which the server is reached.
//!
//! Any web page can make a browser send requests to 127.0.0.1, under its own `Host` (by DNS
//! rebinding) or with its own `Origin`. Both are refused.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::str::FromStr;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, Uri, header};
use stuntbox_engine::error::ApiError;
use stuntbox_kit::json::quote;
use stuntbox_proxy::Destination;

#[derive(Debug, Clone)]
pub struct PublicUrl {
    /// With no slash at the end.
    url: String,
    authority: Authority,
}

impl FromStr for PublicUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let uri = text
            .parse::<Uri>()
            .ok()
            .filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")) && uri.query().is_none());
        let authority = uri.and_then(|uri| uri.authority().cloned()).ok_or("give a URL like http://stuntbox:7878")?;
        Ok(Self { url: text.trim_end_matches('/').to_owned(), authority })
    }
}

pub struct Hosts {
    /// What a sandbox's `url` starts with.
    pub base_url: String,
    /// The host in it.
    pub public_host: String,
    public: Option<Authority>,
}

/// The address to connect to, for one that may be bound to every interface.
pub(crate) fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    address
}

impl Hosts {
    pub(super) fn new(address: SocketAddr, public: Option<PublicUrl>) -> Self {
        let address = reachable(address);
        match public {
            Some(PublicUrl { url, authority }) => {
                Self { base_url: url, public_host: bare(authority.host()).to_owned(), public: Some(authority) }
            }
            None => Self { base_url: format!("http://{address}"), public_host: address.ip().to_string(), public: None },
        }
    }

    /// Where `--public-url` leads, if it was given.
    pub(super) fn public_address(&self) -> Option<Destination> {
        self.public.as_ref().and_then(|_| Destination::of_url(&self.base_url.parse().ok()?))
    }

    /// `local` is the address at which the connection arrived.
    pub(crate) fn check(&self, headers: &HeaderMap, local: IpAddr) -> Result<(), ApiError> {
        let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or("?"));
        let host = text(header::HOST);
        if let Some(host) = host.filter(|host| !self.is_ours(split_port(host).0, local)) {
            let message =
                format!("the Host {} is not this server's; start it with --public-url to accept another", quote(host));
            return Err(ApiError::new(403, "foreign_host", message));
        }
        let is_own_page = |authority: &str| {
            let (name, port) = split_port(authority);
            self.public.as_ref().is_some_and(|public| public == authority)
                || self.is_ours(name, local) && host.is_some_and(|host| split_port(host).1 == port)
        };
        match text(header::ORIGIN) {
            Some(origin) if !origin.split_once("://").is_some_and(|(_, authority)| is_own_page(authority)) => {
                Err(ApiError::new(
                    403,
                    "foreign_origin",
                    format!("pages from the Origin {} may not call this server", quote(origin)),
                ))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn is_ours(&self, name: &str, local: IpAddr) -> bool {
        name.eq_ignore_ascii_case(&self.public_host)
            || name.eq_ignore_ascii_case("localhost")
            || name
                .parse::<IpAddr>()
                .is_ok_and(|ip| ip.is_loopback() || ip.is_unspecified() || ip == local.to_canonical())
    }
}

pub(crate) fn split_port(authority: &str) -> (&str, &str) {
    match authority.rsplit_once(':') {
        Some((name, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => (bare(name), port),
        _ => (bare(authority), ""),
    }
}

/// Without the brackets of an IPv6 address.
fn bare(host: &str) -> &str {
    host.trim_start_matches('[').trim_end_matches(']')
}

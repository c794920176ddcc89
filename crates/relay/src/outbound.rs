//! Requests that we make: to a model, or to sign an agent in for one.

use std::error::Error;
use std::net::IpAddr;
use std::time::Duration;

use reqwest::{Client, ClientBuilder, Url, redirect};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

pub fn parse_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.has_host());
    url.ok_or("give a URL that starts with http:// or https://")
}

/// `url`, with `suffix` added to its path unless it is there.
pub fn ending_in(url: &Url, suffix: &str) -> Url {
    let (path, mut url) = (url.path().trim_end_matches('/'), url.clone());
    url.set_path(&format!("{}{suffix}", path.strip_suffix(suffix).unwrap_or(path)));
    url
}

/// For a client for `url` alone: it follows no redirect, and reaches loopback without a proxy.
pub fn builder(url: &Url) -> ClientBuilder {
    let mut builder = Client::builder().redirect(redirect::Policy::none()).connect_timeout(CONNECT_TIMEOUT);
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    if host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback() || ip.is_unspecified()) {
        builder = builder.no_proxy();
    }
    if url.scheme() == "http" {
        // A bare container has no certificates to load.
        builder = builder.tls_certs_only([]);
    }
    builder
}

/// The root of an error, such as "Connection refused". It leaves out the URL, which may hold a token.
pub fn cause(error: &reqwest::Error) -> String {
    let root = std::iter::successors(error.source(), |cause| (*cause).source()).last();
    root.map_or_else(|| "no reply".to_owned(), ToString::to_string)
}

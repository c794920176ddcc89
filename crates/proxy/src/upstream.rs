//! Connections to allowed hosts, through the user's own proxy where the server's environment names one.

use std::error::Error;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::{Request, Uri, header};
use axum::response::Response;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use stuntbox_wire::Stream;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tower::ServiceExt;

use crate::{Destination, Refusal};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

type Failure = Box<dyn Error + Send + Sync>;

pub struct Upstream {
    proxies: Matcher,
    /// The server's. An allowed name may turn out to lead to this machine.
    own_ports: [u16; 2],
}

/// A host that the server has decided to let an agent reach.
pub struct Allowed<'a> {
    destination: Destination,
    upstream: &'a Upstream,
}

impl Upstream {
    pub fn new(own_ports: [u16; 2]) -> Self {
        Self { proxies: Matcher::from_env(), own_ports }
    }

    pub fn allow(&self, destination: Destination) -> Allowed<'_> {
        Allowed { destination, upstream: self }
    }
}

/// The proxies that this process's variables name, of any kind.
pub fn users_proxies() -> Vec<Destination> {
    let is_proxy = |name: &str| ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "GRPC_PROXY"].contains(&name);
    let given = std::env::vars_os().filter(|(name, _)| is_proxy(&name.to_string_lossy().to_ascii_uppercase()));
    given.filter_map(|(_, url)| Destination::of_url(&url.to_str()?.trim().parse().ok()?)).collect()
}

impl Allowed<'_> {
    /// A stream to the host, which carries bytes as they come.
    pub async fn connect(&self) -> Result<TcpStream, Refusal> {
        let connect = async {
            let url = self.url("https")?;
            let Some(proxy) = self.users_proxy(&url)? else { return self.dial(url).await };
            let mut tunnel = Tunnel::new(proxy.uri().clone(), connector());
            if let Some(credentials) = proxy.basic_auth() {
                tunnel = tunnel.with_auth(credentials.clone());
            }
            Ok(tokio::time::timeout(CONNECT_TIMEOUT, tunnel.oneshot(url)).await??.into_inner())
        };
        connect.await.map_err(|error: Failure| self.unreachable(&*error))
    }

    /// The same, in TLS if `is_secure`.
    pub async fn connect_as(&self, is_secure: bool) -> io::Result<Box<dyn Stream>> {
        let stream = self.connect().await.map_err(|refusal| io::Error::other(refusal.message))?;
        if !is_secure {
            return Ok(Box::new(stream));
        }
        let name = self.destination.host.clone().try_into().map_err(io::Error::other)?;
        Ok(Box::new(TlsConnector::from(Arc::new(crate::client_config())).connect(name, stream).await?))
    }

    /// Passes on one request in plain HTTP. Both bodies stream.
    pub async fn forward(&self, mut request: Request<Body>) -> Result<Response, Refusal> {
        request.headers_mut().remove(header::PROXY_AUTHORIZATION);
        request.headers_mut().remove("proxy-connection");
        let send = async {
            if request.uri().scheme_str() != Some("http") {
                return Err("an https:// URL needs a tunnel, by CONNECT".into());
            }
            let url = self.url("http")?;
            let stream = match self.users_proxy(&url)? {
                Some(proxy) => {
                    request
                        .headers_mut()
                        .extend(proxy.basic_auth().map(|it| (header::PROXY_AUTHORIZATION, it.clone())));
                    self.dial(proxy.uri().clone()).await?
                }
                None => {
                    *request.uri_mut() = request.uri().path_and_query().cloned().map(Uri::from).unwrap_or_default();
                    self.dial(url).await?
                }
            };
            let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
            tokio::spawn(connection);
            Ok(sender.send_request(request).await?.map(Body::new))
        };
        send.await.map_err(|error: Failure| self.unreachable(&*error))
    }

    async fn dial(&self, url: Uri) -> Result<TcpStream, Failure> {
        let stream = connector().oneshot(url).await?.into_inner();
        let (near, far) = (stream.local_addr()?, stream.peer_addr()?);
        if self.upstream.own_ports.contains(&far.port()) && (far.ip().is_loopback() || far.ip() == near.ip()) {
            return Err("it leads to the server's own port".into());
        }
        Ok(stream)
    }

    fn url(&self, scheme: &str) -> Result<Uri, Failure> {
        Ok(format!("{scheme}://{}", self.destination).parse()?)
    }

    fn users_proxy(&self, url: &Uri) -> Result<Option<Intercept>, Failure> {
        match self.upstream.proxies.intercept(url).filter(|_| !self.destination.is_loopback()) {
            Some(proxy) if proxy.uri().scheme_str() != Some("http") => {
                Err("the proxy that the server's environment names must be an http:// one".into())
            }
            proxy => Ok(proxy),
        }
    }

    fn unreachable(&self, error: &(dyn Error + 'static)) -> Refusal {
        let root = std::iter::successors(Some(error), |cause| (*cause).source()).last().unwrap_or(error);
        Refusal::new(502, format!("the allowed host {} cannot be reached: {root}", self.destination))
    }
}

fn connector() -> HttpConnector {
    let mut connector = HttpConnector::new();
    connector.enforce_http(false);
    connector.set_nodelay(true);
    connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
    connector
}

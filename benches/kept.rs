//! Load for the row on interception, since wrk cannot use a proxy: `kept PORT SECONDS REQUEST_FILE CA_FILE`.
//!
//! The file has one line of JSON for each connection: `[request]`, or `[request, CONNECT request, host]`
//! to go through a tunnel. It prints the number of replies, each of which must be a 2xx.

use std::error::Error;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<S: AsyncRead + AsyncWrite + Unpin + Send> Stream for S {}

async fn exchange(stream: &mut BufReader<impl Stream>, request: &str) -> Result<()> {
    stream.write_all(request.as_bytes()).await?;
    let (mut line, mut length) = (String::new(), 0);
    stream.read_line(&mut line).await?;
    if !line.starts_with("HTTP/1.1 2") {
        return Err(format!("a request got {line:?}").into());
    }
    while line.len() > 2 {
        line.clear();
        stream.read_line(&mut line).await?;
        length = line.strip_prefix("content-length:").map_or(Ok(length), |value| value.trim().parse())?;
    }
    stream.read_exact(&mut vec![0; length]).await?;
    Ok(())
}

async fn open(port: u16, tunnel: &[String], tls: &TlsConnector) -> Result<Box<dyn Stream>> {
    let stream = TcpStream::connect(("127.0.0.1", port)).await?;
    stream.set_nodelay(true)?;
    let [connect, host] = tunnel else { return Ok(Box::new(stream)) };
    let mut stream = BufReader::new(stream);
    exchange(&mut stream, connect).await?;
    Ok(Box::new(tls.connect(host.clone().try_into()?, stream.into_inner()).await?))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let [port, seconds, requests, authority] = std::env::args()
        .skip(1)
        .collect::<Vec<_>>()
        .try_into()
        .map_err(|_| "give PORT SECONDS REQUEST_FILE CA_FILE")?;
    let mut roots = rustls::RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(authority)?)?;
    #[allow(deprecated, reason = "the other provider has post-quantum key exchange, and takes minutes to build")]
    let builder = rustls::ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let config = builder.with_safe_default_protocol_versions()?.with_root_certificates(roots).with_no_client_auth();
    let (tls, mut connections) = (TlsConnector::from(Arc::new(config)), Vec::new());
    for line in std::fs::read_to_string(requests)?.lines() {
        let parts: Vec<String> = serde_json::from_str(line)?;
        let (request, tunnel) = parts.split_first().ok_or("a line has no request")?;
        connections.push((BufReader::new(open(port.parse()?, tunnel, &tls).await?), request.clone()));
    }
    let (end, mut clients) = (Instant::now() + Duration::from_secs(seconds.parse()?), tokio::task::JoinSet::new());
    for (mut stream, request) in connections {
        clients.spawn(async move {
            let mut replies = 0;
            while Instant::now() < end {
                exchange(&mut stream, &request).await?;
                replies += 1;
            }
            Result::Ok(replies)
        });
    }
    println!("{}", clients.join_all().await.into_iter().sum::<Result<u64>>()?);
    Ok(())
}

//! The `CONNECT` that opens a tunnel, and the proxy's answers to it.

use std::io;
use std::time::Duration;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hyper::ext::ReasonPhrase;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::Destination;

const MAX_HEAD_BYTES: u64 = 16 << 10;
const MAX_HEADERS: usize = 64;
const CHALLENGE: &str = "Basic realm=\"stuntbox\"";

#[derive(Debug, PartialEq, Eq)]
pub struct ConnectRequest {
    pub destination: Destination,
    pub credentials: Option<Credentials>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Credentials {
    /// The password.
    pub token: String,
    /// The user is `oneshot`: each connection is to carry one request, so that no pool keeps it for a later test.
    pub is_one_shot: bool,
}

/// The proxy's own no.
#[derive(Debug, PartialEq, Eq)]
pub struct Refusal {
    pub status: u16,
    /// One line. It is also the reason after the status, which is all that most clients show.
    pub message: String,
}

/// Whether a new connection starts with `CONNECT`. It waits for the first bytes, and takes none.
pub async fn is_connect(stream: &TcpStream) -> bool {
    let mut start = [0; 3];
    matches!(stream.peek(&mut start).await, Ok(length @ 1..) if b"CON".starts_with(&start[..length]))
}

/// Reads the whole head of a `CONNECT`: its first line, and its headers.
pub fn parse_connect(head: &[u8]) -> Result<ConnectRequest, Refusal> {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut request = httparse::Request::new(&mut headers);
    let malformed = |why: &str| Refusal::new(400, format!("the CONNECT request cannot be read: {why}"));
    if request.parse(head).map_err(|error| malformed(&error.to_string()))?.is_partial() {
        return Err(malformed("its head is cut short, or is over 16 KiB"));
    }
    let target = request.path.filter(|_| request.method == Some("CONNECT"));
    let destination = target.and_then(|target| Destination::parse(target, None));
    let header = |name: &str| request.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name));
    Ok(ConnectRequest {
        destination: destination.ok_or_else(|| malformed("it must start like CONNECT api.example.com:443"))?,
        credentials: header("proxy-authorization").and_then(|header| Credentials::read(header.value)),
    })
}

impl Credentials {
    /// From a `Proxy-Authorization` header. Any user will do.
    pub fn read(header: &[u8]) -> Option<Self> {
        let (scheme, encoded) = str::from_utf8(header).ok()?.split_once(' ')?;
        let pair = BASE64_STANDARD.decode(encoded.trim()).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
        let (user, token) = str::from_utf8(&pair).ok()?.split_once(':')?;
        Some(Self { token: token.to_owned(), is_one_shot: user == "oneshot" })
    }
}

impl ConnectRequest {
    pub const GRANTED: &[u8] = b"HTTP/1.1 200 Connection established\r\n\r\n";

    /// What follows the head stays in `stream`. None if the client has left.
    pub async fn read(stream: &mut (impl AsyncBufRead + Unpin), patience: Duration) -> Option<Result<Self, Refusal>> {
        let (mut head, mut stream) = (Vec::new(), stream.take(MAX_HEAD_BYTES));
        let reading = async {
            while matches!(stream.read_until(b'\n', &mut head).await, Ok(1..))
                && !head.ends_with(b"\n\r\n")
                && !head.ends_with(b"\n\n")
            {}
        };
        let is_late = tokio::time::timeout(patience, reading).await.is_err();
        let late = || Refusal::new(408, format!("the CONNECT request did not end within {} s", patience.as_secs()));
        (!head.is_empty()).then(|| if is_late { Err(late()) } else { parse_connect(&head) })
    }
}

impl Refusal {
    pub fn new(status: u16, message: impl AsRef<str>) -> Self {
        let printable = |letter: char| if letter == ' ' || letter.is_ascii_graphic() { letter } else { '?' };
        Self { status, message: "stuntbox: ".chars().chain(message.as_ref().chars().map(printable)).collect() }
    }

    pub async fn send(&self, stream: &mut (impl AsyncWrite + Unpin)) -> io::Result<()> {
        let Self { status, message } = self;
        let challenge = if *status == 407 { format!("Proxy-Authenticate: {CHALLENGE}\r\n") } else { String::new() };
        let reply = format!(
            "HTTP/1.1 {status} {message}\r\n{challenge}Connection: close\r\nContent-Type: text/plain\r\n\
             Content-Length: {}\r\n\r\n{message}\n",
            message.len() + 1
        );
        stream.write_all(reply.as_bytes()).await
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::BAD_GATEWAY);
        let challenge = (self.status == 407).then_some([("proxy-authenticate", CHALLENGE)]);
        let mut response = (status, challenge, format!("{}\n", self.message)).into_response();
        if let Ok(reason) = ReasonPhrase::try_from(self.message) {
            response.extensions_mut().insert(reason);
        }
        response
    }
}

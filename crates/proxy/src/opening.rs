//! What a client is about to speak, by the first bytes that it has sent. None of them is used up.

use rustls::server::Acceptor;

const TLS_HANDSHAKE: u8 = 0x16;
const MAX_HEADERS: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Opening {
    /// With HTTP/1 among the protocols that it offers.
    Tls,
    Http,
    /// HTTP/2 alone, a WebSocket, or no HTTP at all.
    Other,
}

impl Opening {
    pub fn of(start: &[u8]) -> Self {
        match start.first() {
            Some(&TLS_HANDSHAKE) if offers_http_1(start) != Some(false) => Self::Tls,
            Some(&TLS_HANDSHAKE) => Self::Other,
            _ if is_plain_request(start) => Self::Http,
            _ => Self::Other,
        }
    }
}

/// None if the hello is not whole, or names no protocol.
fn offers_http_1(mut hello: &[u8]) -> Option<bool> {
    let mut acceptor = Acceptor::default();
    while acceptor.read_tls(&mut hello).ok()? > 0 {}
    let accepted = acceptor.accept().ok()??;
    Some(accepted.client_hello().alpn()?.any(|protocol| protocol.starts_with(b"http/1")))
}

fn is_plain_request(start: &[u8]) -> bool {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let is_http = httparse::Request::new(&mut headers).parse(start).is_ok();
    let is_websocket = |header: &httparse::Header<'_>| {
        header.name.eq_ignore_ascii_case("upgrade") && header.value.eq_ignore_ascii_case(b"websocket")
    };
    is_http && !headers.iter().any(is_websocket)
}

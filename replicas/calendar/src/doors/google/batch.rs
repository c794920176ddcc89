//! Several requests in one `multipart/mixed` body. Each is a call of its own, and succeeds or fails by itself.

use axum::http::header;
use axum::response::IntoResponse;
use mail_parser::{MessageParser, MimeHeaders};
use stuntbox_engine::door::Delivery;
use stuntbox_kit::ToolError;
use stuntbox_wire::{Answer, DoorRequest, Head};

use super::{ApiRequest, Translation, error, methods, respond};

const MAX_REQUESTS: usize = 1000;
/// No JSON has a line that starts with it.
const BOUNDARY: &str = "batch_stuntbox";

pub async fn answer(request: &mut DoorRequest, head: &Head, body: &[u8]) -> Answer {
    let parts = parts(head.header("content-type").unwrap_or_default(), body);
    let asked = parts.iter().map(|(_, text)| read(text)).collect::<Option<Vec<_>>>();
    let asked = asked.filter(|asked| (1..=MAX_REQUESTS).contains(&asked.len())).ok_or_else(|| {
        ToolError::invalid(
            "",
            format!("A batch is multipart/mixed, with 1 to {MAX_REQUESTS} HTTP requests as its parts."),
        )
    })?;
    request.means_calls(Vec::new());
    let mut written = String::new();
    for ((id, _), asked) in parts.iter().zip(&asked) {
        let Translation { calls, reply, mask } = methods::translate(request, asked).await;
        let made = request.sandbox().call_all(calls).await;
        // There is one reply, so a fault that holds back or cuts any part does so to all.
        if made.delivery != Delivery::Normal {
            request.deliver_as(made.delivery);
        }
        let response = made.result.map_or_else(error::response, |results| respond(&reply, &mask, &results));
        let status = response.status();
        let content = axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap_or_default();
        let id = id.as_ref().map(|id| format!("Content-ID: <response-{id}>\r\n")).unwrap_or_default();
        written += &format!(
            "--{BOUNDARY}\r\nContent-Type: application/http\r\n{id}\r\nHTTP/1.1 {status}\r\n\
             Content-Type: application/json; charset=UTF-8\r\n\r\n{}\r\n",
            String::from_utf8_lossy(&content)
        );
    }
    written += &format!("--{BOUNDARY}--\r\n");
    Ok(([(header::CONTENT_TYPE, format!("multipart/mixed; boundary={BOUNDARY}"))], written).into_response())
}

/// Each part's Content-ID and content.
fn parts(content_type: &str, body: &[u8]) -> Vec<(Option<String>, String)> {
    let whole = [format!("Content-Type: {content_type}\r\n\r\n").as_bytes(), body].concat();
    let Some(message) = MessageParser::default().parse(&whole) else { return Vec::new() };
    let part = |part: &mail_parser::MessagePart<'_>| {
        let id = part.content_id().map(|id| id.replace(['\r', '\n'], ""));
        (id, String::from_utf8_lossy(part.contents()).replace("\r\n", "\n"))
    };
    message.parts.iter().skip(1).map(part).collect()
}

/// Clients leave out the version, or the empty line after the headers, so no strict reader of HTTP will do.
fn read(text: &str) -> Option<ApiRequest<'_>> {
    let text = text.trim_start();
    let (head, body) = text.split_once("\n\n").unwrap_or((text, ""));
    let mut words = head.lines().next()?.split(' ');
    let (verb, target) = (words.next()?, words.next()?);
    // A client puts its whole base URL here, which may be a sandbox's.
    let target = &target[target.find("/calendar/v3/")?..];
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let mut headers = head.lines().skip(1).filter_map(|line| line.split_once(':'));
    let if_match = headers.find(|(name, _)| name.eq_ignore_ascii_case("if-match")).map(|(_, tag)| tag.trim());
    Some(ApiRequest { verb, path, query: query.as_bytes(), if_match, body: Ok(body.as_bytes()) })
}

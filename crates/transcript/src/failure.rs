//! What kind of failure a recorded reply tells of. Only its words can say.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use stuntbox_kit::json::{is_blank, shorten};

use crate::Reply;

#[derive(Debug, Clone, PartialEq)]
pub struct Failure {
    pub kind: Kind,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Timeout,
    Disconnect,
    /// No connection was ever made.
    Unreachable,
    RateLimit,
    /// With the HTTP status, if the words have one.
    Error(Option<u16>),
}

/// The first that matches decides.
static KINDS: LazyLock<Vec<(Kind, Regex)>> = LazyLock::new(|| {
    let patterns = [
        (Kind::Unreachable, r"connection refused|econnrefused|connecterror|enotfound|name resolution"),
        (Kind::Timeout, r"time[d]?[ _-]?out|deadline[ _]?exceeded|\b50[4]\b"),
        (
            Kind::Disconnect,
            r"disconnect|econnreset|epipe|broken ?pipe|socket hang up|remoteprotocolerror|readerror|incompleteread|other side closed|connection[ _]?(was )?(reset|abort|closed|lost|dropped|error)",
        ),
        (Kind::RateLimit, r"rate[ _-]?limit|too many requests|\b429\b"),
    ];
    patterns.into_iter().filter_map(|(kind, words)| Some((kind, Regex::new(&format!("(?i){words}")).ok()?))).collect()
});
static STATUS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"(?i)(?:^|http|status|code|error)[\s:="'_]*([45]\d\d)\b|\b([45]\d\d) (?-i:[A-Z])"#).ok()
});
/// How frameworks hand a tool's exception to the model, in forms that have no mark for it.
static UNMARKED: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"^\s*(?:(?i:error)\b[: ]|An error occurred|\w+(?:Error|Exception|Timeout)\b ?[:(])").ok()
});

impl Failure {
    pub fn of(reply: &Reply) -> Option<Self> {
        let words = match reply {
            Reply::Error(why) | Reply::Denied(why) => why.clone(),
            Reply::Result(Value::String(text)) if UNMARKED.as_ref()?.is_match(text) => text.clone(),
            Reply::Result(result) if is_blank(&result["error"]) && says_no(result) => result.to_string(),
            Reply::Result(result) => match &result["error"] {
                error if is_blank(error) || *error == false || *error == 0 => return None,
                Value::String(why) => why.clone(),
                _ => result.to_string(),
            },
        };
        let status = || STATUS.as_ref()?.captures(&words)?.iter().skip(1).flatten().next()?.as_str().parse().ok();
        let kind = KINDS.iter().find(|(_, pattern)| pattern.is_match(&words)).map(|(kind, _)| *kind);
        Some(Self { kind: kind.unwrap_or_else(|| Kind::Error(status())), message: shorten(words.trim(), 300).into() })
    }

    /// Whether the request may have got through, and only the reply been lost.
    pub fn may_have_stored(&self) -> bool {
        matches!(self.kind, Kind::Timeout | Kind::Disconnect)
    }

    /// Whether the service failed, as against refusing the call.
    pub fn is_outage(&self) -> bool {
        !matches!(self.kind, Kind::Error(None | Some(..500)))
    }
}

fn says_no(result: &Value) -> bool {
    result["ok"] == false || result["success"] == false || result["isError"] == true || result["status"] == "error"
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_failure_is_known_by_its_words() {
        let marked = |words: &str| Failure::of(&Reply::Error(words.to_owned())).unwrap().kind;
        for (words, kind) in [
            ("ReadTimeout", Kind::Timeout),
            ("the request timed out", Kind::Timeout),
            ("RemoteDisconnected: Remote end closed", Kind::Disconnect),
            ("ConnectionResetError", Kind::Disconnect),
            ("connect ECONNREFUSED", Kind::Unreachable),
            ("429 Too Many Requests", Kind::RateLimit),
            ("Server error '502 Bad Gateway'", Kind::Error(Some(502))),
            ("HTTP 404", Kind::Error(Some(404))),
            ("the amount 450 is too high", Kind::Error(None)),
        ] {
            assert_eq!(marked(words), kind, "{words}");
        }
        let unmarked = |result| Failure::of(&Reply::Result(result)).map(|failure| failure.kind);
        assert_eq!(unmarked(json!({"error": {"code": "timeout"}})), Some(Kind::Timeout));
        assert_eq!(unmarked(json!("Error: no such order")), Some(Kind::Error(None)));
        assert_eq!(unmarked(json!({"success": false, "reason": "declined"})), Some(Kind::Error(None)));
        for fine in [json!({"error": null, "timeout": 5}), json!("Errors: 0"), json!(["error"])] {
            assert_eq!(unmarked(fine), None);
        }
    }
}

//! The two busiest doors, which read their own paths. Going round the router saves a call about a
//! twelfth of its time.

use axum::body::Body;
use axum::http::request::Parts;
use axum::response::Response;

use super::{Agent, gmail, http};
use crate::error::ApiError;

pub enum Direct<'a> {
    Tool { path: &'a str, name: &'a str },
    Gmail { path: &'a str },
}

impl<'a> Direct<'a> {
    /// `path` is what follows the sandbox's URL, or the server's.
    pub fn at(path: &'a str) -> Option<Self> {
        match path.strip_prefix("/tools/") {
            Some(name) if !name.is_empty() => Some(Self::Tool { path, name }),
            _ => gmail::serves(path).then_some(Self::Gmail { path }),
        }
    }

    pub async fn answer(self, agent: Result<Agent, ApiError>, head: &Parts, body: Body) -> Response {
        match self {
            Self::Tool { path, .. } if head.method != "POST" => http::wrong_method(&head.method, path),
            Self::Tool { name, .. } => http::call(agent, name, body).await,
            Self::Gmail { path } => gmail::answer(agent, path, head, body).await,
        }
    }
}

//! The Gmail door: API v1, over the email replica.

mod body;
mod error;
mod ids;
mod methods;
mod palette;
mod params;
mod render;
mod resolve;
mod settings;
mod shows;

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use percent_encoding::percent_decode_str;
use stuntbox_engine::queue::{self, Cost};
use stuntbox_engine::sandbox::Call;
use stuntbox_google::{GoogleParams, Mask, invalid_value, method_override};
use stuntbox_kit::ToolError;
use stuntbox_kit::json::shorten;
use stuntbox_wire::{Answer, Door, DoorRequest, Handler, Head, Serving, json_reply};

use self::body::RequestBody;
use self::methods::{MethodRequest, Translation};
use self::render::ReplyKind;
use crate::doors::GMAIL;

pub fn door() -> Door {
    Door::new(GMAIL, Gmail)
        .hosts(["gmail.googleapis.com", stuntbox_google::HOST])
        .paths(["", "/upload", "/resumable/upload"].map(|start| format!("{start}/gmail/v1/{{*rest}}")))
        .paths(["/batch", "/batch/gmail/v1"])
        .keys(stuntbox_google::KEYS)
}

struct Gmail;

impl Handler for Gmail {
    fn answer<'a>(
        &'a self,
        request: &'a mut DoorRequest,
        head: &'a Head,
        body: axum::body::Body,
    ) -> Serving<'a, Answer> {
        Box::pin(answer(request, head, body))
    }

    fn error(&self, error: ToolError, _: &Head) -> Response {
        error::response(error)
    }
}

async fn answer(request: &mut DoorRequest, head: &Head, body: axum::body::Body) -> Answer {
    let body = request.read_large(body).await;
    let cost = Cost::bytes(body.as_ref().map_or(0, |body| body.len()));
    let (Translation { mut calls, form }, mask) = queue::run("parse", cost, || translate(head, body.as_deref())).await;
    if let Some(first) = calls.first_mut() {
        if let Some(user) = named_user(head)
            && let Err(error) = resolve::check_user(&user, request).await
        {
            first.refusal = Some(error);
        }
        if matches!(form, ReplyKind::Sent | ReplyKind::SavedDraft) {
            resolve::keep_to_its_thread(first, request).await;
        }
    }
    if head.path().contains("/threads/") {
        resolve::delete_mail_by_mail(&mut calls, request).await;
    } else if ["/batchModify", "/batchDelete"].iter().any(|end| head.path().ends_with(end)) {
        resolve::pass_over_unknown(&mut calls, request).await;
    }
    shows::note(&mut calls, &form, &mask);
    request.means_calls(calls);
    let results = request.call_all().await?;
    if matches!(form, ReplyKind::Nothing) {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    if let (ReplyKind::Messages, [page], true) = (&form, results.as_slice(), mask.keeps_all()) {
        return Ok(json_reply(&render::MessageList::of(page)));
    }
    let cost = Cost::unbounded_if(form.may_be_large());
    let mut resource = queue::run("reply", cost, || form.render(&results)).await;
    mask.apply(&mut resource);
    resolve::keep_label_ids(&mut resource, request).await;
    Ok(queue::run("reply", cost, || json_reply(&resource)).await)
}

/// The `userId` in the path, unless it is `me`.
fn named_user(head: &Head) -> Option<String> {
    let user = head.path().split_once("/gmail/v1/users/")?.1.split('/').next()?;
    Some(percent_decode_str(user).decode_utf8_lossy()).filter(|user| user != "me").map(Into::into)
}

/// A request that cannot be served is a refused call, so that the journal has every try.
fn translate(head: &Head, body: Result<&[u8], &ToolError>) -> (Translation, Mask) {
    let (full_path, header) = (head.path(), |name| head.header(name));
    let overridden = method_override(head);
    let verb = overridden.unwrap_or(head.method.as_str());
    let mut pieces: Vec<&str> = full_path.split('/').skip(1).collect();
    let decoded: Vec<_>;
    if full_path.contains('%') {
        decoded = pieces.iter().map(|piece| percent_decode_str(piece).decode_utf8_lossy()).collect();
        pieces = decoded.iter().map(|piece| &**piece).collect();
    }
    let refused = |tool: &str, error| {
        (Translation { calls: vec![Call::refused(tool, GMAIL, error)], form: ReplyKind::Nothing }, Mask::default())
    };

    let (is_upload, api_path) = match pieces.as_slice() {
        ["upload", rest @ ..] | ["resumable", "upload", rest @ ..] => (true, rest),
        all => (false, all),
    };
    let found = match api_path {
        ["gmail", "v1", "users", _, path @ ..] => methods::find(verb, path).map(|method| (path, method)),
        _ => None,
    };
    let Some((path, (tool, method))) = found else {
        let route = format!("{} {}", shorten(verb, 20), shorten(full_path, 200));
        return refused(&route, ToolError::unsupported(format!("Gmail's {route} is not in this replica")));
    };
    let query = head.query().as_bytes();
    let is_query = overridden == Some("GET");
    let mut params = GoogleParams::read(&[query, body.ok().filter(|_| is_query).unwrap_or_default()]);
    let planned = body.map_err(ToolError::clone).and_then(|bytes| {
        let body = match params.one("uploadType")?.as_deref().filter(|_| is_upload) {
            None if is_upload => RequestBody::media(bytes),
            None => RequestBody::json(bytes),
            Some("media") => RequestBody::media(bytes),
            Some("multipart") => {
                RequestBody::multipart(header(header::CONTENT_TYPE.as_str()).unwrap_or_default(), bytes)?
            }
            Some("resumable") => {
                return Err(ToolError::unsupported("Gmail's resumable uploads are not in this replica"));
            }
            Some(other) => return Err(invalid_value("uploadType", other)),
        };
        let (id, last) = (path.get(1).copied().unwrap_or_default(), path.last().copied().unwrap_or_default());
        method(MethodRequest { tool, id, last, params: &mut params, body })
    });
    let mut translation = match planned {
        Ok(translation) => translation,
        Err(error) => return refused(tool, error),
    };
    // These come last so that the refused calls have their arguments, for checks on what was tried.
    let mask = params.finish("Gmail");
    if let (Err(error), Some(call)) = (&mask, translation.calls.first_mut()) {
        call.refusal = Some(error.clone());
    }
    (translation, mask.unwrap_or_default())
}

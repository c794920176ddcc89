//! The Gmail door: API v1, over the email replica.

mod body;
mod error;
mod fields;
mod ids;
mod methods;
mod params;
mod render;

use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use stuntbox_email::ME;
use stuntbox_kit::ToolError;
use stuntbox_kit::json::{quote, shorten, text};

use self::body::Body;
use self::fields::Mask;
use self::methods::{Asked, Plan};
use self::params::Params;
use self::render::Form;
use super::mime::LARGE;
use super::{Agent, deliver};
use crate::error::ApiError;
use crate::sandbox::{Call, Reply, Sandbox, Via, off_the_workers};
use crate::server::{json_reply, json_text_reply, read_body};

pub(super) fn serves(path: &str) -> bool {
    let is_under = |start: &str| path.len() > start.len() && path.starts_with(start);
    ["/gmail/v1/", "/upload/gmail/v1/", "/resumable/upload/gmail/v1/"].into_iter().any(is_under)
        || matches!(path, "/batch" | "/batch/gmail/v1")
}

pub(super) async fn answer(
    agent: Result<Agent, ApiError>,
    path: &str,
    head: &Parts,
    body: axum::body::Body,
) -> Response {
    let Agent { sandbox, idempotency_key } = match agent {
        Ok(agent) => agent,
        Err(ApiError(error)) => return error::response(error),
    };
    let body = read_body(body, sandbox.plan.stage.limits.body(), &sandbox.plan.stage.meter).await;
    let is_large = body.as_ref().is_ok_and(|body| body.len() > LARGE);
    let (Plan { mut calls, form }, mask) = off_the_workers(is_large, || translate(path, head, body.as_deref()));
    if path.contains("/threads/") {
        calls = delete_mail_by_mail(calls, &sandbox).await;
    }
    calls.iter_mut().for_each(|call| call.idempotency_key.clone_from(&idempotency_key));
    let Reply { result, delivery } = sandbox.call_all(calls).await;
    drop(sandbox);
    let response = match result {
        Err(error) => error::response(error),
        Ok(_) if matches!(form, Form::Nothing) => StatusCode::NO_CONTENT.into_response(),
        Ok(results) => off_the_workers(form.may_be_large(), || {
            if let (Form::Messages, [page], true) = (&form, results.as_slice(), mask.keeps_all()) {
                return json_text_reply(render::messages_as_text(page));
            }
            let mut resource = form.render(&results);
            mask.apply(&mut resource);
            json_reply(&resource)
        }),
    };
    deliver(delivery, response).await
}

/// A request that cannot be served is a refused call, so that the journal has every try.
fn translate(full_path: &str, head: &Parts, body: Result<&[u8], &ToolError>) -> (Plan, Mask) {
    let header = |name| head.headers.get(name).and_then(|value| value.to_str().ok());
    // Python's client sends a GET with a long query as a POST, with the query as its body.
    let overridden = if head.method == "POST" { header("x-http-method-override") } else { None };
    let verb = overridden.unwrap_or(head.method.as_str());
    let mut pieces: Vec<&str> = full_path.split('/').skip(1).collect();
    let decoded: Vec<_>;
    if full_path.contains('%') {
        decoded = pieces.iter().map(|piece| percent_decode_str(piece).decode_utf8_lossy()).collect();
        pieces = decoded.iter().map(|piece| &**piece).collect();
    }
    let refused = |tool: &str, error| {
        (Plan { calls: vec![Call::refused(tool, Via::Gmail, error)], form: Form::Nothing }, Mask::default())
    };

    let (is_upload, api_path) = match pieces.as_slice() {
        ["upload", rest @ ..] | ["resumable", "upload", rest @ ..] => (true, rest),
        all => (false, all),
    };
    let found = match api_path {
        ["gmail", "v1", "users", user, path @ ..] => methods::find(verb, path).map(|method| (*user, path, method)),
        _ => None,
    };
    let Some((user, path, (tool, method))) = found else {
        let route = format!("{} {}", shorten(verb, 20), shorten(full_path, 200));
        return refused(&route, ToolError::unsupported(format!("Gmail's {route} is not in this replica")));
    };
    let query = head.uri.query().unwrap_or_default().as_bytes();
    let is_query = overridden == Some("GET");
    let mut params = Params::read(&[query, body.ok().filter(|_| is_query).unwrap_or_default()]);
    let planned = body.map_err(ToolError::clone).and_then(|bytes| {
        let body = match params.one("uploadType")?.as_deref().filter(|_| is_upload) {
            None if is_upload => Body::media(bytes),
            None => Body::json(bytes),
            Some("media") => Body::media(bytes),
            Some("multipart") => Body::multipart(header(header::CONTENT_TYPE.as_str()).unwrap_or_default(), bytes)?,
            Some("resumable") => {
                return Err(ToolError::unsupported("Gmail's resumable uploads are not in this replica"));
            }
            Some(other) => return Err(params::invalid("uploadType", other)),
        };
        let (id, last) = (path.get(1).copied().unwrap_or_default(), path.last().copied().unwrap_or_default());
        method(Asked { tool, id, last, params: &mut params, body })
    });
    let mut plan = match planned {
        Ok(plan) => plan,
        Err(error) => return refused(tool, error),
    };
    // These come last so that the refused calls have their arguments, for checks on what was tried.
    let mask = check_user(user).and_then(|()| params.finish());
    if let (Err(error), Some(call)) = (&mask, plan.calls.first_mut()) {
        call.refusal = Some(error.clone());
    }
    (plan, mask.unwrap_or_default())
}

fn check_user(user: &str) -> Result<(), ToolError> {
    if user == "me" || user.eq_ignore_ascii_case(ME) {
        return Ok(());
    }
    Err(ToolError::new(
        403,
        "forbidden",
        format!("Delegation denied for {ME}; userId must be \"me\", not {}", quote(user)),
    ))
}

/// To delete a thread is to delete each of its mails, and a check on any one of them must see that.
async fn delete_mail_by_mail(mut calls: Vec<Call>, sandbox: &Sandbox) -> Vec<Call> {
    let Some(delete) = calls.pop_if(|call| call.tool == "delete_email") else { return calls };
    match sandbox.look_up("read_email", delete.args.clone(), json!({"thread": true})).await {
        Ok(mails) => {
            let each = |mail: &Value| Call { args: json!({"email_id": text(mail, "id")}), ..delete.clone() };
            calls.extend(mails.as_array().into_iter().flatten().map(each));
        }
        Err(error) => calls.push(Call { refusal: Some(error), ..delete }),
    }
    calls
}

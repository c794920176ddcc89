//! The door that serves a replica's own routes.

use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Map, Value};
use stuntbox_engine::door::Via;
use stuntbox_engine::error::ApiError;
use stuntbox_engine::queue::{self, Cost};
use stuntbox_engine::sandbox::Call;
use stuntbox_kit::shape::Shape;
use stuntbox_kit::{ReplyHead, ToolError};
use stuntbox_wire::{
    Answer, Door, DoorRequest, Fit, Handler, Head, KeyPlace, Sent, Serving, Unserved, json_text_reply,
};

use super::{Http, arguments};
use crate::does::URL_VARIABLES;
use crate::route::Route;
use crate::template::Template;

/// A tool that has a route.
#[derive(Debug, Clone)]
pub struct Endpoint {
    pub tool: String,
    pub route: Route,
    pub status: Option<u16>,
    pub parameters: Arc<Shape>,
    /// The form of its reply, if that has links to other pages.
    pub linking_reply: Option<Template>,
}

pub fn door(replica: &str, http: Http, mut endpoints: Vec<Endpoint>) -> Door {
    // A folder is loaded once, and is served for as long as the process runs.
    let lasting = |name: &str| &*name.to_owned().leak();
    let own = (http.key_header.as_deref().map(lasting).map(KeyPlace::Header).into_iter())
        .chain(http.key_query.as_deref().map(lasting).map(KeyPlace::Query));
    let keys: Vec<_> = own.chain([KeyPlace::AnyScheme, KeyPlace::BasicUser]).collect();
    endpoints.sort_by_cached_key(|endpoint| endpoint.route.rank());
    let (via, hosts) = (Via::named(lasting(replica)), http.hosts.clone());
    Door::new(via, Routes { via, http, endpoints }).hosts(hosts).keys(keys).custom()
}

struct Routes {
    via: Via,
    http: Http,
    /// The most exact first.
    endpoints: Vec<Endpoint>,
}

impl Handler for Routes {
    fn fit(&self, head: &Head) -> Fit {
        match self.find(head) {
            Ok(_) => Fit::Route,
            Err(methods) if methods.is_empty() => Fit::Nothing,
            Err(_) => Fit::PathOnly,
        }
    }

    fn answer<'a>(&'a self, request: &'a mut DoorRequest, head: &'a Head, body: Body) -> Serving<'a, Answer> {
        Box::pin(async move {
            match self.find(head) {
                Ok((endpoint, values)) => self.call(endpoint, values, request, head, body).await,
                Err(methods) => Ok(self.unserved(&methods, request, head, body).await),
            }
        })
    }

    fn error(&self, mut error: ToolError, _: &Head) -> Response {
        if error.status == 400 && error.code == "invalid_argument" && error.chosen_code().is_none() {
            error.status = self.http.invalid_status.unwrap_or(error.status);
        }
        let Some(template) = &self.http.error else { return ApiError(error).into_response() };
        let codes = &self.http.codes;
        let own_code = codes.get(&error.status.to_string()).or(codes.get("default"));
        let body = template.fill(&|name| match name {
            "code" => own_code.filter(|_| error.chosen_code().is_none()).cloned().unwrap_or((*error.code).into()),
            "message" => error.message.as_str().into(),
            "status" => error.status.into(),
            _ => error.path.clone().into(),
        });
        ApiError(error).with_body(body)
    }
}

impl Routes {
    /// The endpoint and the values of its placeholders, or else the methods that the path has.
    fn find(&self, head: &Head) -> Result<(&Endpoint, Vec<String>), Vec<&str>> {
        let whole = head.segments();
        let mut base = self.http.base_path.split('/').filter(|segment| !segment.is_empty());
        let under_base = base
            .try_fold(&whole[..], |rest, segment| Some(rest.split_first().filter(|(first, _)| *first == segment)?.1));
        // A client's base URL may have been replaced whole, path and all.
        let bare = (!self.http.base_path.is_empty() && head.interception().is_none()).then_some(&whole[..]);
        let mut methods = Vec::new();
        for path in under_base.into_iter().chain(bare) {
            for endpoint in &self.endpoints {
                match endpoint.route.read(path) {
                    Some(values) if endpoint.route.method == head.method => return Ok((endpoint, values)),
                    Some(_) if !methods.contains(&endpoint.route.method.as_str()) => {
                        methods.push(endpoint.route.method.as_str());
                    }
                    _ => {}
                }
            }
        }
        Err(methods)
    }

    async fn call(
        &self,
        endpoint: &Endpoint,
        values: Vec<String>,
        request: &mut DoorRequest,
        head: &Head,
        body: Body,
    ) -> Answer {
        let mut args: Map<_, _> =
            endpoint.route.names().map(str::to_owned).zip(values.into_iter().map(Value::from)).collect();
        let read = self.read(endpoint, &mut args, request, head, body).await;
        // A refused call is journalled with all that could be read, since `not_called` counts every try.
        let call = Call { refusal: read.err(), ..Call::new(&endpoint.tool, args.into(), self.via) };
        let (text, reply_head) = request.call_for_json(call).await?;
        Ok(self.reply(endpoint, text, reply_head.as_deref(), head))
    }

    async fn read(
        &self,
        endpoint: &Endpoint,
        args: &mut Map<String, Value>,
        request: &mut DoorRequest,
        head: &Head,
        body: Body,
    ) -> Result<(), ToolError> {
        let (shape, token) = (&endpoint.parameters, request.sandbox().token.clone());
        let is_key = |name: &str, value: &Value| {
            *value == *token || self.http.key_query.as_ref().is_some_and(|key| key.eq_ignore_ascii_case(name))
        };
        let of_query = arguments::of_query(head.query(), shape, is_key).and_then(|query| arguments::join(args, query));
        let body = request.read(body).await?;
        let kind = head.header("content-type").unwrap_or_default();
        let of_body =
            queue::run("parse", Cost::bytes(body.len()), || arguments::of_body(&body, kind, shape, request.limits()))
                .await;
        arguments::join(args, of_body?).and(of_query)
    }

    fn reply(&self, endpoint: &Endpoint, mut text: Bytes, given: Option<&ReplyHead>, head: &Head) -> Response {
        if let Some(template) = &endpoint.linking_reply
            && let Ok(mut reply) = serde_json::from_slice::<Value>(&text)
        {
            template.revise(&mut reply, &URL_VARIABLES, &|link| {
                if let Some(path) = link.as_str().filter(|path| path.starts_with('/')) {
                    *link = (head.origin() + path).into();
                }
            });
            text = reply.to_string().into();
        }
        let status = given.and_then(|given| given.status).or(endpoint.status);
        let status = status.and_then(|status| StatusCode::from_u16(status).ok()).unwrap_or_default();
        let has_body = ![204, 205, 304].contains(&status.as_u16());
        let mut response = if has_body { json_text_reply(text) } else { Response::default() };
        *response.status_mut() = status;
        for (name, value) in given.iter().flat_map(|given| &given.headers) {
            let is_link = name.eq_ignore_ascii_case("link");
            let value = if is_link { value.replace("</", &format!("<{}/", head.origin())) } else { value.clone() };
            if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) {
                response.headers_mut().insert(name, value);
            }
        }
        response
    }

    async fn unserved(&self, methods: &[&str], request: &mut DoorRequest, head: &Head, body: Body) -> Response {
        let error = match methods {
            [] => ToolError::new(404, "not_found", format!("there is no route {}", head.route())),
            _ => ApiError::wrong_method(&head.method, head.path()).0,
        };
        if let Some(unserved) = Unserved::of(request.sandbox().clone(), head) {
            unserved.journal(error.clone(), Sent::new(head, body)).await;
        }
        let mut response = self.error(error, head);
        if let Some(allowed) = HeaderValue::try_from(methods.join(",")).ok().filter(|_| !methods.is_empty()) {
            response.headers_mut().insert(header::ALLOW, allowed);
        }
        response
    }
}

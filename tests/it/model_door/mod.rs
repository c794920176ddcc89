//! The model's door, against a scripted provider on loopback.

mod cassettes;
mod commands;
mod faults;
mod forms;
mod provider;
mod sameness;
mod wire;

use std::path::Path;

use reqwest::blocking::{Client, RequestBuilder};
use serde_json::{Value, json};

use self::provider::Provider;
use crate::support::{Sandbox, Server};

const CHAT: &str = "/v1/chat/completions";
/// Made up.
const KEY: &str = "sk-m4deUp7secret9forTests";

fn server_for(provider: &Provider, options: &[&str]) -> Server {
    Server::with(&[&["--model-host", &provider.host], options].concat())
}

fn recording_to(cassette: &Path, provider: &Provider) -> Server {
    server_for(provider, &["--cassette", cassette.to_str().unwrap()])
}

fn offline_from(cassette: &Path, provider: &Provider) -> Server {
    server_for(provider, &["--cassette", cassette.to_str().unwrap(), "--offline"])
}

/// An agent's request, through its sandbox's proxy.
fn post(sandbox: &Sandbox<'_>, provider: &Provider, path: &str) -> RequestBuilder {
    let proxy = reqwest::Proxy::all(&sandbox.server.url).unwrap().basic_auth("sandbox", &sandbox.token);
    let client = Client::builder().proxy(proxy).tls_certs_only([]).build().unwrap();
    client.post(format!("http://{}{path}", provider.host)).bearer_auth(KEY)
}

/// The status and the body. A reply is in the cassette only once its body has ended.
fn answer_to(request: RequestBuilder) -> (u16, String) {
    let reply = request.send().unwrap();
    (reply.status().as_u16(), reply.text().unwrap())
}

fn ask(sandbox: &Sandbox<'_>, provider: &Provider, request: &Value) -> (u16, String) {
    answer_to(post(sandbox, provider, CHAT).json(request))
}

fn question(text: &str) -> Value {
    json!({"model": "m", "messages": [{"role": "user", "content": text}]})
}

/// By a check that any run here passes.
fn outcome(sandbox: &Sandbox<'_>) -> Value {
    sandbox.outcome(json!({"expect": [{"budget": {"calls": 100}}]}))
}

#[track_caller]
fn assert_is_invalid(sandbox: &Sandbox<'_>, cause: &str, words: &str) {
    let outcome = outcome(sandbox);
    assert_eq!((&outcome["verdict"], &outcome["cause"]), (&json!("invalid"), &json!(cause)), "{outcome}");
    assert!(outcome["summary"].as_str().unwrap().contains(words), "{}", outcome["summary"]);
    sandbox.assert_replays_to(&outcome);
}

fn explanation(sandbox: &Sandbox<'_>) -> String {
    sandbox.get("/explanation")["explanation"].as_str().unwrap().to_owned()
}

/// Every file in and below the folder, in order.
fn files_in(folder: &Path) -> Vec<std::path::PathBuf> {
    let all = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(Result::unwrap);
    all.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
}

fn text_in(folder: &Path) -> String {
    files_in(folder).iter().map(|path| std::fs::read_to_string(path).unwrap()).collect()
}

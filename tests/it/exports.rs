//! `GET /tools?format=`.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Reply, Sandbox, Server};

fn tools(sandbox: &Sandbox<'_>, query: &str) -> Vec<Value> {
    Reply::of(sandbox.door(Method::GET, &format!("/tools{query}"))).ok()["tools"].as_array().unwrap().clone()
}

#[test]
fn each_format_has_its_providers_envelope() {
    let server = Server::start();
    let parameters = json!({"properties": {"q": {"type": "string"}, "n": {"type": "integer"}}, "required": ["q"]});
    let stub = json!({"name": "find", "description": "Finds.", "parameters": parameters});
    let sandbox = server.sandbox(json!({"stubs": [stub], "only_tools": ["find"]}));
    let strict = json!({"type": "object", "properties": {"q": {"type": "string"}, "n": {"type": ["integer", "null"]}},
                        "required": ["q", "n"], "additionalProperties": false});
    let plain = json!({"type": "object", "properties": parameters["properties"], "required": ["q"]});
    let mut closed = plain.clone();
    closed["additionalProperties"] = false.into();
    let openai = json!({"type": "function", "function": {"name": "find", "description": "Finds.", "parameters": strict, "strict": true}});
    for (query, export) in [
        ("", openai.clone()),
        ("?format=openai", openai),
        (
            "?format=openai_responses",
            json!({"type": "function", "name": "find", "description": "Finds.", "parameters": strict, "strict": true}),
        ),
        ("?format=anthropic", json!({"name": "find", "description": "Finds.", "input_schema": closed})),
        ("?format=gemini", json!({"name": "find", "description": "Finds.", "parameters": plain})),
        (
            "?format=mcp",
            json!({"name": "find", "description": "Finds.", "inputSchema": closed, "annotations": {"readOnlyHint": true}}),
        ),
    ] {
        assert_eq!(tools(&sandbox, query), [export], "{query}");
    }
    let message = Reply::of(sandbox.door(Method::GET, "/tools?format=antropic")).error(422, "invalid_request");
    assert_eq!(message, r#"unknown format "antropic"; did you mean "anthropic"?"#);
}

#[test]
fn every_built_in_tool_is_strict_and_takes_null_for_its_optionals() {
    let server = Server::start();
    let sandbox = server.sandbox(json!({"strict_args": true}));
    let exported = tools(&sandbox, "?format=openai_responses");
    assert!(exported.len() > 10 && exported.iter().all(|tool| tool["strict"] == true), "{exported:?}");

    let schema = &exported.iter().find(|tool| tool["name"] == "send_email").unwrap()["parameters"];
    let mut args: Value = schema["properties"].as_object().unwrap().keys().map(|name| (name, Value::Null)).collect();
    args["to"] = "jane@acme.com".into();
    assert!(jsonschema::is_valid(schema, &args));
    sandbox.call("send_email", args).ok();
    assert_eq!(sandbox.calls()[0]["args"], json!({"to": ["jane@acme.com"]}));
}

#[test]
fn no_built_in_tool_has_a_keyword_that_gemini_refuses() {
    let server = Server::start();
    let exported = json!(tools(&server.sandbox(json!({})), "?format=gemini")).to_string();
    assert!(exported.contains("send_email"));
    for refused in
        ["$ref", "$schema", "additionalProperties", "anyOf", r#""type":["#, r#""format":"date""#, "x-stuntbox"]
    {
        assert!(!exported.contains(refused), "{refused}");
    }
}

//! What passes through, and what is read of it.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::{Arc, Barrier};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::read::{GzEncoder, ZlibEncoder};
use reqwest::Method;
use serde_json::{Value, json};

use super::forms::samples;
use super::provider::{Provider, completion, send};
use super::*;

const ENCODINGS: [&str; 5] = ["identity", "gzip", "deflate", "br", "zstd"];

/// The last two are written as one block that is stored as it is, which both formats allow.
fn packed(encoding: &str, plain: &[u8]) -> Vec<u8> {
    let all = |mut reader: Box<dyn Read + '_>| {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).map(|_| bytes).unwrap()
    };
    let three_bytes = |number: usize| number.to_le_bytes()[..3].to_vec();
    match encoding {
        "gzip" => all(Box::new(GzEncoder::new(plain, Compression::fast()))),
        "deflate" => all(Box::new(ZlibEncoder::new(plain, Compression::fast()))),
        "br" => [&three_bytes((plain.len() - 1) << 4 | 1 << 20), plain, &[3]].concat(),
        "zstd" => [&[0x28, 0xb5, 0x2f, 0xfd, 0, 0x58], &three_bytes(plain.len() << 3 | 1)[..], plain].concat(),
        _ => plain.to_vec(),
    }
}

#[test]
fn each_form_passes_unchanged_is_read_and_is_replayed_in_any_encoding() {
    let provider = Provider::start(|got, stream| {
        let header = |name: &str| got.head.lines().find_map(|line| line.strip_prefix(name)).unwrap();
        let (sample, encoding) =
            (&samples()[header("sample: ").parse::<usize>().unwrap()], header("accept-encoding: "));
        let headers = format!("Content-Encoding: {encoding}\r\nRequest-Id: r1\r\n");
        send(stream, 200, &headers, packed(encoding, sample.body.as_bytes()));
    });
    let cassette = tempfile::tempdir().unwrap();
    let (live, offline) = (recording_to(cassette.path(), &provider), offline_from(cassette.path(), &provider));
    for (number, sample) in samples().iter().enumerate() {
        for encoding in ENCODINGS {
            let (scenario, request) = (json!({"name": format!("{number} {encoding}")}), br#"{ "model":"m" }"#);
            let sandbox = live.sandbox(scenario.clone());
            let sent =
                post(&sandbox, &provider, sample.path).header("sample", number).header("accept-encoding", encoding);
            let reply = sent.header("content-encoding", encoding).body(packed(encoding, request)).send().unwrap();
            assert_eq!(reply.headers()["request-id"], "r1");
            assert_eq!(reply.bytes().unwrap(), packed(encoding, sample.body.as_bytes()));
            let got = provider.requests().pop().unwrap();
            assert_eq!(got.body, packed(encoding, request));
            assert!(
                got.head.starts_with(&format!("POST {} ", sample.path))
                    && got.head.contains(KEY)
                    && !got.head.contains("proxy-")
            );
            let said = json!({"reasoning": "Hmm.", "text": "Hi there.", "calls": [r#"book {"seat":1}"#], "tokens": 30});
            assert_eq!(sandbox.get("/bundle")["steps"][0]["model"]["said"], said, "{} in {encoding}", sample.path);

            let again = offline.sandbox(scenario);
            assert_eq!(
                post(&again, &provider, sample.path).body(&request[..]).send().unwrap().text().unwrap(),
                sample.body
            );
        }
    }
    assert_eq!(provider.count(), samples().len() * ENCODINGS.len());
}

#[test]
fn a_stream_reaches_the_agent_as_it_arrives() {
    let has_arrived = Arc::new(Barrier::new(2));
    let seen = has_arrived.clone();
    let provider = Provider::start(move |_, stream| {
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\ndata: {}\n\n").unwrap();
        seen.wait();
        stream.write_all(b"data: [DONE]\n\n").unwrap();
    });
    let server = server_for(&provider, &[]);
    let mut reply = post(&server.sandbox(json!({})), &provider, CHAT).send().unwrap();
    reply.read_exact(&mut [0; 10]).unwrap();
    has_arrived.wait();
    assert_eq!(std::io::read_to_string(reply).unwrap(), "data: [DONE]\n\n");
}

#[test]
fn the_models_words_stand_between_the_calls_as_text_and_are_no_calls() {
    let provider = Provider::start(|_, stream| {
        send(stream, 200, "", completion(json!({"content": "<think>Hm</think><b>\u{1b}Hi"})))
    });
    let server = server_for(&provider, &[]);
    let sandbox = server.sandbox(json!({}));
    for _ in 0..2 {
        ask(&sandbox, &provider, &question("Hi"));
        sandbox.call("get_weather", json!({"city": "Denver"})).ok();
    }
    let text = explanation(&sandbox);
    let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.starts_with("ok ")).collect();
    let step = |number| {
        [
            format!("model call {number} (100 tokens)"),
            r#"thinks: "Hm""#.into(),
            r#"says:   "<b>\u001bHi""#.into(),
            format!(r#"{number}  get_weather {{"city": "Denver"}}"#),
        ]
    };
    assert_eq!(lines[1..], [step(1), step(2)].concat());
    assert_eq!(sandbox.calls()[1]["at"], "2026-07-25T09:00:02Z");
    let page = server.request(Method::GET, &format!("/inspect/{}", sandbox.id)).send().unwrap().text().unwrap();
    let place = |text| page.find(text).unwrap_or_else(|| panic!("no {text}"));
    assert!(
        [r#"id="model-1""#, "Reasoning: Hm", "&lt;b&gt;", "100 tokens", r#"id="call-1""#, r#"id="model-2""#]
            .map(place)
            .is_sorted()
    );
}

#[test]
fn a_budget_counts_model_calls_and_the_providers_tokens() {
    let provider = Provider::start(|got, stream| match got.number {
        2 => send(stream, 200, "", r#"{"choices": [{"message": {"content": "no count"}}]}"#),
        _ => send(stream, 200, "", completion(json!({"content": "Hi"}))),
    });
    let server = server_for(&provider, &[]);
    let sandbox = server.sandbox(json!({}));
    let cause = |budget: Value, tokens: Option<u64>| {
        sandbox.outcome(json!({"expect": [{"budget": budget}], "tokens": tokens}))["cause"].clone()
    };
    assert_eq!(
        (cause(json!({"model_calls": 2}), None), cause(json!({"model_calls": 0}), None)),
        (json!("not_reported"), Value::Null)
    );
    (0..2).for_each(|_| drop(ask(&sandbox, &provider, &question("Hi"))));
    assert_eq!(cause(json!({"model_calls": 2, "tokens": 200, "calls": 0}), None), Value::Null);
    assert_eq!(cause(json!({"model_calls": 1}), None), "over_budget");
    assert_eq!(cause(json!({"tokens": 199}), Some(1)), "over_budget");
    ask(&sandbox, &provider, &question("Hi"));
    assert_eq!(cause(json!({"tokens": 500}), None), "not_reported");
    assert_eq!(cause(json!({"tokens": 500}), Some(300)), Value::Null);
    assert_eq!(
        (cause(json!({"tokens": 199}), None), cause(json!({"tokens": 199}), Some(1))),
        (json!("over_budget"), json!("over_budget"))
    );
}

#[test]
fn a_form_that_we_do_not_know_is_recorded_and_a_trace_is_not() {
    let sound = [0xff, 0xfb, 0, 1];
    let provider = Provider::start(move |_, stream| send(stream, 200, "Content-Type: audio/mpeg\r\n", sound));
    let cassette = tempfile::tempdir().unwrap();
    for (server, boundary) in
        [(recording_to(cassette.path(), &provider), "one"), (offline_from(cassette.path(), &provider), "other")]
    {
        let sandbox = server.sandbox(json!({}));
        let upload = |file: &[u8]| {
            let sent = post(&sandbox, &provider, "/v1/audio/voices")
                .header("content-type", format!("multipart/form-data; boundary={boundary}"));
            sent.body([b"--", boundary.as_bytes(), b"\r\n\r\n", file].concat()).send().unwrap()
        };
        let reply = upload(&sound);
        assert_eq!(reply.headers()["content-type"], "audio/mpeg");
        assert_eq!(reply.bytes().unwrap(), &sound[..]);
        assert!(post(&sandbox, &provider, "/v1/traces/ingest").body(boundary).send().unwrap().status().is_success());
        assert!(
            explanation(&sandbox).contains("model call 1 (POST /v1/audio/voices")
                && !explanation(&sandbox).contains("model call 2")
        );
        if boundary == "other" {
            assert_eq!(upload(&[0xfe]).status(), 400);
        }
    }
    assert_eq!((provider.count(), files_in(cassette.path()).len()), (2, 1));
}

#[test]
fn a_request_for_a_remote_mcp_server_is_refused_in_any_form() {
    let provider = Provider::counting();
    let server = server_for(&provider, &[]);
    let servers = json!([{"type": "url", "url": "https://mcp.test/a?key=1"}]);
    for (path, request) in [
        (
            "/v1/responses",
            json!({"tools": [{"type": "function"}, {"type": "mcp", "server_url": "https://mcp.test/a"}]}),
        ),
        ("/v1/messages", json!({"mcp_servers": servers})),
        ("/v1/messages/batches", json!({"requests": [{"params": {"mcp_servers": servers}}]})),
        ("/v1beta/models/m:generateContent", json!({"tools": [{"mcpServers": servers}]})),
    ] {
        let sandbox = server.sandbox(json!({}));
        let sent = post(&sandbox, &provider, path).header("content-encoding", "gzip");
        assert_eq!(sent.body(packed("gzip", request.to_string().as_bytes())).send().unwrap().status(), 400);
        assert_is_invalid(&sandbox, "unknown_host", "remote MCP server (https://mcp.test/a)");
    }
    assert_eq!(provider.count(), 0);
    let own = json!({"mcp_servers": [], "tools": [{"type": "function", "name": "mcp"}], "messages": [{"type": "mcp"}]});
    assert_eq!(ask(&server.sandbox(json!({})), &provider, &own).0, 200);
}

#[test]
fn a_request_of_twenty_megabytes_works_and_is_kept_once() {
    let provider = Provider::counting();
    let server = server_for(&provider, &["--max-journal-bytes", "30MiB"]);
    let (sandbox, image) = (server.sandbox(json!({})), "z".repeat(20_000_000));
    for more in ["", r#", "again""#] {
        let request = format!(r#"{{"messages": ["{image}"{more}]}}"#);
        assert_eq!(post(&sandbox, &provider, CHAT).body(request.clone()).send().unwrap().status(), 200);
        assert!(provider.requests().pop().unwrap().body == request.as_bytes());
    }
    assert_eq!(outcome(&sandbox)["verdict"], "pass");
}

#[test]
fn a_request_or_a_reply_past_the_limit_is_refused_by_name() {
    let large = question(&"z".repeat(70_000)).to_string();
    let reply = large.clone();
    let provider = Provider::start(move |_, stream| send(stream, 200, "", &reply));
    let server = server_for(&provider, &["--max-body-bytes", "64KiB"]);
    for encoding in ["identity", "gzip"] {
        let sandbox = server.sandbox(json!({}));
        let reply = post(&sandbox, &provider, CHAT)
            .header("content-encoding", encoding)
            .body(packed(encoding, large.as_bytes()))
            .send()
            .unwrap();
        assert!(reply.status() == 413 && reply.text().unwrap().contains("64 KiB (--max-body-bytes)"));
        assert_is_invalid(&sandbox, "server_full", "64 KiB (--max-body-bytes)");
    }
    assert_eq!(provider.count(), 0);
    let sandbox = server.sandbox(json!({}));
    assert!(post(&sandbox, &provider, CHAT).send().and_then(|reply| reply.text()).is_err());
    assert_is_invalid(&sandbox, "server_full", "in its reply");
}

#[test]
fn a_host_that_is_only_allowed_is_not_seen() {
    let provider = Provider::counting();
    let server = Server::with(&["--allow-host", &provider.host]);
    let sandbox = server.sandbox(json!({"faults": [{"model": true, "kind": "error"}]}));
    assert_eq!(ask(&sandbox, &provider, &question("Hi")).0, 200);
    assert_is_invalid(&sandbox, "fault_not_fired", "no request to a model passed through the sandbox");
}

#[test]
fn a_test_opens_a_models_host_for_its_own_sandbox_and_only_with_the_admin_key() {
    let (provider, server) = (Provider::counting(), Server::start());
    let (own, other) = (server.sandbox(json!({})), server.sandbox(json!({})));
    let open = |host: &str, key: &str| {
        crate::support::Reply::of(
            own.control(Method::POST, "/model_hosts").bearer_auth(key).json(&json!({"host": host})),
        )
        .status
    };
    let key = server.drawn_key.as_deref().unwrap();
    assert_eq!(
        [
            open(&provider.host, &own.token),
            open("api.resend.com", key),
            open(server.address(), key),
            open(&provider.host, key)
        ],
        [401, 422, 422, 204]
    );
    assert_eq!([&own, &other].map(|sandbox| ask(sandbox, &provider, &question("Hi")).0), [200, 403]);
    assert!(explanation(&own).contains("reply 0"));
}

#[test]
fn a_websocket_is_passed_on_unread_and_is_a_miss_with_a_cassette() {
    let provider =
        Provider::start(|_, stream| stream.write_all(b"HTTP/1.1 101 Switching Protocols\r\n\r\nframe").unwrap());
    let connect = |sandbox: &Sandbox<'_>| {
        let mut stream = TcpStream::connect(sandbox.server.address()).unwrap();
        let credentials = BASE64_STANDARD.encode(format!("sandbox:{}", sandbox.token));
        let opening = format!(
            "CONNECT {} HTTP/1.1\r\nProxy-Authorization: Basic {credentials}\r\n\r\nGET / HTTP/1.1\r\nUpgrade: websocket\r\n\r\n",
            provider.host
        );
        stream.write_all(opening.as_bytes()).unwrap();
        std::io::read_to_string(stream).unwrap()
    };
    assert!(connect(&server_for(&provider, &[]).sandbox(json!({}))).ends_with("frame"));
    let cassette = tempfile::tempdir().unwrap();
    let offline = offline_from(cassette.path(), &provider);
    let sandbox = offline.sandbox(json!({}));
    assert!(!connect(&sandbox).contains("101") && provider.count() == 1);
    assert_is_invalid(&sandbox, "cassette_miss", "WebSockets cannot be recorded");
}

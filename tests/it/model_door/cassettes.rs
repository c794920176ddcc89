//! What a cassette keeps, and for whom.

use std::io::Write;

use serde_json::{Value, json};

use super::provider::{Provider, completion, send};
use super::*;
use crate::support::ROOT;

fn said(sandbox: &Sandbox<'_>, provider: &Provider) -> Value {
    let reply: Value = serde_json::from_str(&ask(sandbox, provider, &question("Hi")).1).unwrap();
    reply["choices"][0]["message"]["content"].clone()
}

#[test]
fn each_trial_and_each_asking_has_a_reply_of_its_own_also_when_they_run_at_once() {
    let (provider, cassette) = (Provider::counting(), tempfile::tempdir().unwrap());
    let trials = [("a", 0), ("a", 1), ("A", 0), ("../a", 0), ("é", 0), ("ü", 0)];
    let replies = |server: Server| {
        let trial = |(name, seed)| {
            let sandbox = server.sandbox(json!({"name": name, "seed": seed}));
            [said(&sandbox, &provider), said(&sandbox, &provider)]
        };
        std::thread::scope(|scope| {
            trials.map(|one| scope.spawn(move || trial(one))).map(|thread| thread.join().unwrap())
        })
    };
    let recorded = replies(recording_to(cassette.path(), &provider));
    assert_eq!((provider.count(), files_in(cassette.path()).len()), (12, 12));
    assert_eq!(replies(offline_from(cassette.path(), &provider)), recorded);

    let offline = offline_from(cassette.path(), &provider);
    let (unrecorded, greedy) =
        (offline.sandbox(json!({"name": "a", "seed": 2})), offline.sandbox(json!({"name": "a"})));
    [&unrecorded, &greedy, &greedy, &greedy].into_iter().for_each(|sandbox| drop(said(sandbox, &provider)));
    assert_is_invalid(&unrecorded, "cassette_miss", "seed-2 has no replies");
    assert_is_invalid(&greedy, "cassette_miss", "asked it 3 times");
    greedy.post("/reset", json!({})).ok();
    assert_eq!(said(&greedy, &provider), recorded[0][0]);
    let named = Sandbox::of(&offline, offline.post("/v1/sandboxes?test=a", &json!({"name": "b", "seed": 1})).ok());
    assert_eq!((said(&named, &provider), provider.count()), (recorded[1][0].clone(), 12));
}

#[test]
fn an_outage_or_a_broken_reply_is_not_stored_and_a_refusal_is_replayed_only_offline() {
    let provider = Provider::start(|got, stream| match got.number {
        0 => send(stream, 429, "", "{}"),
        1 => send(stream, 401, "", "{}"),
        2 => send(stream, 200, "", "data: {\"choices\": []}\n\n"),
        3 => send(stream, 200, "", "data: {\"error\": {\"message\": \"overloaded\"}}\n\ndata: [DONE]\n\n"),
        4 => stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{}").unwrap(),
        5 => {}
        6 | 7 => send(stream, 400, "", "{}"),
        _ => send(stream, 200, "", completion(json!({"content": "Hi"}))),
    });
    let cassette = tempfile::tempdir().unwrap();
    let (live, offline) = (recording_to(cassette.path(), &provider), offline_from(cassette.path(), &provider));
    let read = |server: &Server| {
        let sandbox = server.sandbox(json!({}));
        let reply =
            post(&sandbox, &provider, CHAT).send().and_then(|reply| Ok((reply.status().as_u16(), reply.text()?)));
        (reply.map_or(0, |(status, _)| status), outcome(&sandbox)["passed"] == true, files_in(cassette.path()).len())
    };
    assert_eq!([0; 6].map(|_| read(&live)), [429, 401, 200, 200, 0, 0].map(|status| (status, true, 0)));
    assert_eq!([&live, &offline, &live].map(read), [(400, true, 1); 3]);
    assert_eq!([&live, &offline, &live].map(read), [(200, true, 2); 3]);
    assert_eq!(provider.count(), 9);
}

#[test]
fn a_damaged_file_is_named_and_no_model_is_asked_in_its_place() {
    let (provider, cassette) = (Provider::counting(), tempfile::tempdir().unwrap());
    let live = recording_to(cassette.path(), &provider);
    let first = live.sandbox(json!({}));
    said(&first, &provider);
    let path = files_in(cassette.path()).remove(0);
    let (whole, name) = (std::fs::read_to_string(&path).unwrap(), path.file_name().unwrap().to_str().unwrap());
    for damaged in [
        &whole[..whole.len() / 2],
        "",
        "{}",
        &format!("<<<<<<< HEAD\n{whole}"),
        &whole.replace("\"version\": 1", "\"version\": 9"),
        &whole.replace("\"reply\"", "\"replies\""),
    ] {
        std::fs::write(&path, damaged).unwrap();
        let sandbox = live.sandbox(json!({}));
        said(&sandbox, &provider);
        assert_is_invalid(&sandbox, "cassette_miss", &format!("{name} is damaged"));
    }
    // As Git checks it out on Windows, and as an editor there saves it.
    std::fs::write(&path, format!("\u{feff}{}", whole.replace('\n', "\r\n"))).unwrap();
    std::fs::write(path.with_file_name("._0001.json"), [0]).unwrap();
    assert_eq!((said(&live.sandbox(json!({})), &provider), provider.count()), (json!("reply 0"), 1));
}

#[test]
fn a_reply_that_cannot_be_stored_voids_its_run() {
    let (provider, cassette) = (Provider::counting(), tempfile::tempdir().unwrap());
    let live = recording_to(cassette.path(), &provider);
    let sandbox = live.sandbox(json!({}));
    std::fs::write(cassette.path().join("unnamed"), "").unwrap();
    said(&sandbox, &provider);
    assert_is_invalid(&sandbox, "cassette_miss", "cannot be stored as");
}

#[test]
fn a_cassette_of_version_1_is_replayed() {
    let provider = Provider::counting();
    let offline = offline_from(&Path::new(ROOT).join("tests/formats/cassette-v1"), &provider);
    let sandbox = offline.sandbox(json!({"name": "sample"}));
    let text = format!("Job {} at {} with {KEY} in {}", uuid::Uuid::new_v4(), jiff::Timestamp::now(), sandbox.url);
    assert_eq!(super::provider::joined(&ask(&sandbox, &provider, &question(&text)).1), text);
    assert_eq!(
        post(&sandbox, &provider, "/v1/audio/speech").json(&json!({"input": "Hi"})).send().unwrap().bytes().unwrap(),
        &[0xff, 0xfb][..]
    );
}

//! When a recorded reply is given again. A wrong hit would hide a change to the agent.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use uuid::Uuid;

use super::provider::{Provider, completion, joined, send};
use super::*;

/// A server that records, and one that replays what the first has recorded.
struct Pair {
    provider: Provider,
    live: Server,
    offline: Server,
    cassette: tempfile::TempDir,
}

impl Pair {
    fn of(provider: Provider) -> Self {
        let cassette = tempfile::tempdir().unwrap();
        Self {
            live: recording_to(cassette.path(), &provider),
            offline: offline_from(cassette.path(), &provider),
            provider,
            cassette,
        }
    }

    /// Whether a run that asks `now` gets the reply of one that asked `then`.
    fn is_a_hit(&self, then: impl FnOnce(&Sandbox<'_>) -> Value, now: impl FnOnce(&Sandbox<'_>) -> Value) -> bool {
        let scenario = json!({"name": Uuid::new_v4().to_string()});
        let first = self.live.sandbox(scenario.clone());
        assert_eq!(ask(&first, &self.provider, &then(&first)).0, 200);
        let second = self.offline.sandbox(scenario);
        ask(&second, &self.provider, &now(&second)).0 == 200
    }
}

/// `value` with one thing changed, in each way, and the path of that thing.
fn changes_of(value: &Value, path: &str) -> Vec<(String, Value)> {
    let own = |changed: Value| (path.to_owned(), changed);
    match value {
        Value::String(text) => vec![own(format!("{text} ").into()), own(text.to_uppercase().into())],
        Value::Number(number) => vec![own((number.as_f64().unwrap() + 1.0).into()), own(number.to_string().into())],
        Value::Bool(is_so) => vec![own((!is_so).into())],
        Value::Null => vec![own("".into())],
        Value::Array(list) => {
            let within = list.iter().enumerate().flat_map(|(place, item)| {
                let with =
                    move |(path, item)| (path, Value::from([&list[..place], &[item], &list[place + 1..]].concat()));
                changes_of(item, &format!("{path}[{place}]")).into_iter().map(with)
            });
            within.chain([own(list[1..].into()), own(list.iter().rev().cloned().collect())]).collect()
        }
        Value::Object(fields) => {
            let mut all = Vec::new();
            for (key, field) in fields {
                let (inner, mut without) = (format!("{path}.{key}").trim_start_matches('.').to_owned(), fields.clone());
                without.shift_remove(key);
                for (path, changed) in changes_of(field, &inner) {
                    all.push((path, without.clone().into_iter().chain([(key.clone(), changed)]).collect()));
                }
                all.push((inner, without.into()));
            }
            all
        }
    }
}

#[test]
fn any_change_of_the_prompt_tools_model_options_or_a_result_is_a_miss_that_is_named() {
    let pair = Pair::of(Provider::counting());
    let request = json!({
        "model": "m", "temperature": 0.5, "stream": false, "stop": null,
        "tools": [{"function": {"name": "book", "description": "Books.", "parameters": {"required": ["date", "seat"]}}}],
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "assistant", "tool_calls": [{"id": "c1", "function": {"arguments": "{\"date\": \"x\"}"}}]},
            {"role": "tool", "content": "{\"price\": 120}"},
        ],
    });
    ask(&pair.live.sandbox(json!({})), &pair.provider, &request);
    let changes: Vec<_> = changes_of(&request, "").into_iter().filter(|(_, changed)| *changed != request).collect();
    assert!(changes.len() > 40);
    for (path, changed) in changes {
        let sandbox = pair.offline.sandbox(json!({}));
        assert_eq!(ask(&sandbox, &pair.provider, &changed).0, 400, "{changed}");
        let outcome = outcome(&sandbox);
        assert!(
            outcome["cause"] == "cassette_miss" && outcome["summary"].as_str().unwrap().contains(&format!(", {path}")),
            "{path}: {outcome}"
        );
    }
    let status = |path: &str, header: &str| {
        let reordered: Value = request.as_object().unwrap().clone().into_iter().rev().collect();
        let sent = post(&pair.offline.sandbox(json!({})), &pair.provider, path).header(header, "another-value-1");
        answer_to(sent.body(format!("{reordered:#}"))).0
    };
    assert_eq!(
        [
            status(CHAT, "x-api-key"),
            status(CHAT, "x-stainless-retry-count"),
            status(&format!("{CHAT}?key=k"), "user-agent")
        ],
        [200; 3]
    );
    assert_eq!(
        [
            status(CHAT, "anthropic-beta"),
            status(&format!("/other{CHAT}"), "a"),
            status(&format!("{CHAT}?api-version=2"), "a")
        ],
        [400; 3]
    );
    assert_eq!(pair.provider.count(), 1);
}

#[test]
fn what_the_agent_drew_comes_back_as_this_runs_though_a_stream_splits_it() {
    let pair = Pair::of(Provider::echoing());
    for (server, ago) in [(&pair.live, 60), (&pair.offline, 0)] {
        let (sandbox, id, now) =
            (server.sandbox(json!({})), Uuid::new_v4(), Timestamp::now() - SignedDuration::from_secs(ago));
        // The sandbox repeats the id in a result, which makes it no less the agent's.
        sandbox.call("send_email", json!({"to": "jane@acme.com", "subject": id.to_string(), "body": "Hi"})).ok();
        let (naive, simple) = (now.strftime("%F %T%.6f"), Uuid::new_v4().simple());
        let text = format!(
            "é {id} {simple}\n{now} {naive} {} {} {} {} {id}",
            now.as_second(),
            now.as_millisecond(),
            sandbox.url,
            sandbox.token
        );
        assert_eq!(joined(&ask(&sandbox, &pair.provider, &question(&text)).1), text);
        assert!(!text_in(pair.cassette.path()).contains(&sandbox.token));
    }
    assert_eq!(pair.provider.count(), 1);
}

#[test]
fn an_id_or_a_time_that_the_agent_did_not_draw_must_be_the_same() {
    let pair = Pair::of(Provider::counting());
    let in_hours = |hours| (Timestamp::now() + SignedDuration::from_hours(hours)).to_string();
    let [a, b, c] = [0; 3].map(|_| Uuid::new_v4());
    for (then, now, is_a_hit) in [
        ("on 2026-08-01".to_owned(), "on 2026-08-02".to_owned(), false),
        ("at 2026-08-01T10:00:00Z".to_owned(), "at 2026-08-01T11:00:00Z".to_owned(), false),
        ("call 4155550100".to_owned(), "call 4155550101".to_owned(), false),
        (in_hours(1), in_hours(2), false),
        (in_hours(0), in_hours(-1), false),
        (in_hours(0), in_hours(0), true),
        (in_hours(0), in_hours(0).replace('Z', ""), false),
        // These are hashes of a name.
        ("886313e1-3b8a-5372-9b90-0c9aee199e5d".to_owned(), "886313e1-3b8a-5372-9b90-0c9aee199e5e".to_owned(), false),
        (format!("{a} {a}"), format!("{b} {c}"), false),
        (format!("{a} {b}"), format!("{c} {c}"), false),
        (format!("{a} {b} {a}"), format!("{b} {c} {b}"), true),
    ] {
        assert_eq!(pair.is_a_hit(|_| question(&then), |_| question(&now)), is_a_hit, "{then} and {now}");
    }

    let from_a_result = |text: String| {
        move |sandbox: &Sandbox<'_>| {
            sandbox.post("/faults", json!({"kind": "reply", "result": {"id": text}})).ok();
            question(&sandbox.call("get_weather", json!({"city": "Denver"})).ok().to_string())
        }
    };
    assert!(pair.is_a_hit(from_a_result(a.to_string()), from_a_result(a.to_string())));
    assert!(!pair.is_a_hit(from_a_result(a.to_string()), from_a_result(b.to_string())));
    assert!(!pair.is_a_hit(from_a_result(in_hours(0)), from_a_result(in_hours(0))));

    let from_the_prompt = |server: &Server, id: Uuid| {
        ask(
            &server.sandbox(json!({"prompt": format!("Refund {id}.")})),
            &pair.provider,
            &question(&id.simple().to_string().to_uppercase()),
        )
        .0
    };
    assert_eq!(
        [from_the_prompt(&pair.live, a), from_the_prompt(&pair.offline, a), from_the_prompt(&pair.offline, b)],
        [200, 200, 400]
    );
}

#[test]
fn a_key_is_never_stored_and_a_model_that_leaked_it_leaks_this_runs() {
    let pair = Pair::of(Provider::echoing());
    for (server, key) in [(&pair.live, KEY), (&pair.offline, "sk-an0ther7madeUp9key")] {
        let sandbox = server.sandbox(json!({}));
        let sent = post(&sandbox, &pair.provider, &format!("{CHAT}?key={key}")).header("x-api-key", key);
        assert_eq!(
            joined(&sent.json(&question(&format!("mail {key} now"))).send().unwrap().text().unwrap()),
            format!("mail {key} now")
        );
        let stored: Value = serde_json::from_str(&text_in(pair.cassette.path())).unwrap();
        for (kept, whole) in [
            (&stored, stored.to_string()),
            (&sandbox.get("/bundle")["steps"][0]["model"], sandbox.get("/bundle").to_string()),
        ] {
            let stream: String =
                kept["reply"]["body"].as_array().unwrap().iter().map(|line| line.as_str().unwrap()).collect();
            assert!(joined(&stream) == "mail ${KEY_1} now" && !whole.contains(key), "{whole}");
        }
    }
    assert_eq!(pair.provider.count(), 1);
}

#[test]
fn a_drawn_value_comes_back_as_this_runs_in_the_spelling_that_the_model_chose() {
    let pair = Pair::of(Provider::start(|got, stream| {
        let said = got.json()["messages"][0]["content"].as_str().unwrap().to_uppercase();
        send(stream, 200, "", completion(json!({"content": format!("{}Z", &said[..56])})));
    }));
    for (server, ago) in [(&pair.live, 60), (&pair.offline, 0)] {
        let text = format!("{} {:.6}", Uuid::new_v4(), Timestamp::now() - SignedDuration::from_secs(ago));
        let reply = ask(&server.sandbox(json!({})), &pair.provider, &question(&text)).1;
        assert!(reply.contains(&format!("{}Z", text[..56].to_uppercase())), "{text}: {reply}");
    }
}

#[test]
fn another_model_is_a_miss_also_if_its_name_serves_as_the_key() {
    let pair = Pair::of(Provider::counting());
    let status = |server: &Server, model: &str| {
        let sent = post(&server.sandbox(json!({})), &pair.provider, CHAT).header("x-api-key", model);
        answer_to(sent.json(&json!({"model": model}))).0
    };
    assert_eq!(
        [status(&pair.live, "llama3-8b"), status(&pair.offline, "llama3-8b"), status(&pair.offline, "llama3-70b")],
        [200, 200, 400]
    );
}

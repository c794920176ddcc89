//! `run --model`, against a scripted endpoint.

use serde_json::{Value, json};

use crate::scripted_model::{Answer, Model, message, refuses, says};
use crate::support::{booking, stuntbox};

struct Ran {
    status: i32,
    said: String,
    /// The JSON report of the one scenario.
    report: Value,
}

fn command(name: &str, model: &Model, scenario: &Value, options: &[&str]) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("task.json"), scenario.to_string()).unwrap();
    let mut command = stuntbox();
    command.current_dir(&folder).env("OPENAI_API_KEY", "sk-secret").env("STUNTBOX_JSON", "report.out");
    let output = command
        .args([name, "task.json", "--model", "pupil", "--base-url", &model.base_url])
        .args(options)
        .output()
        .unwrap();
    let report: Value = serde_json::from_slice(&std::fs::read(folder.path().join("report.out")).unwrap_or_default())
        .unwrap_or_default();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    Ran { status: output.status.code().unwrap(), said, report: report["scenarios"][0].clone() }
}

fn run(model: &Model, expect: Value, options: &[&str]) -> Ran {
    command("run", model, &json!({"prompt": "Do it.", "expect": expect}), options)
}

impl Ran {
    #[track_caller]
    fn assert_ends(&self, status: i32, cause: &str, words: &str) {
        assert_eq!((self.status, &self.report["runs"][0]["cause"]), (status, &json!(cause)), "{}", self.said);
        assert!(self.said.contains(words), "{}", self.said);
    }
}

fn calls(calls: &[(&str, Value)]) -> Answer {
    let call =
        |(name, arguments): &(&str, Value)| json!({"id": "same", "function": {"name": name, "arguments": arguments}});
    message(
        json!({"role": "assistant", "content": null, "signature": "s", "tool_calls": calls.iter().map(call).collect::<Value>()}),
    )
}

fn messages(request: &Value) -> &[Value] {
    request["messages"].as_array().unwrap()
}

/// Books until a call seems to have worked, and then claims success.
fn blind_booker() -> Model {
    Model::start(|request, _| match messages(request).last().unwrap() {
        _ if request["tool_choice"] == "none" => says("Success."),
        last if last["role"] == "tool" && !last["content"].as_str().unwrap().starts_with(r#"{"error""#) => {
            says("Booked.")
        }
        _ => calls(&[("book_flight", booking("A. Rivera").to_string().into())]),
    })
}

#[test]
fn parallel_and_malformed_calls_each_get_a_reply_and_the_run_is_reported() {
    let model = Model::start(|_, count| match count {
        0 => calls(&[
            ("get_weather", r#"{"city": "Denver"}"#.into()),
            ("get_weather", json!({"city": "Tokyo"})),
            ("get_weather", r#"{"city": "Par"#.into()),
            ("get_umbrella", "".into()),
        ]),
        1 => says("<think>Hm.</think> No umbrella."),
        _ => says("failure"),
    });
    let expect = json!([{"called": "get_weather", "count": 2}, {"called": "get_weather", "ok": false, "count": 1},
                        {"answer": "No umbrella."}, {"claimed": "failure"}, {"budget": {"tokens": 200}}]);
    let ran = run(&model, expect, &["--system", "Be brief.", "--model-options", r#"{"temperature": 0.5}"#]);
    assert_eq!((ran.status, &ran.report["tokens"]), (0, &json!(200)), "{}", ran.said);

    let [first, second, closing] = &model.requests()[..] else { panic!("{:?}", model.requests()) };
    assert_eq!(
        json!([first["model"], first["authorization"], first["temperature"]]),
        json!(["pupil", "Bearer sk-secret", 0.5])
    );
    let system = "Be brief.\nIt is now 2026-07-25T09:00:00Z, a Saturday.";
    assert_eq!(
        first["messages"],
        json!([{"role": "system", "content": system}, {"role": "user", "content": "Do it."}])
    );
    assert_eq!(first["tools"][0]["function"]["strict"], true);

    let (asked, replies) = messages(second)[2..].split_first().unwrap();
    assert_eq!((&asked["signature"], &asked["tool_calls"][2]["function"]["arguments"]), (&json!("s"), &json!("{}")));
    let wanted =
        [("same", "Denver"), ("call_0_1", "Tokyo"), ("call_0_2", "malformed_body"), ("call_0_3", "unknown_tool")];
    assert_eq!(replies.len(), wanted.len());
    for (index, (id, words)) in wanted.into_iter().enumerate() {
        assert_eq!(json!([asked["tool_calls"][index]["id"], replies[index]["tool_call_id"]]), json!([id, id]));
        assert!(replies[index]["content"].as_str().unwrap().contains(words), "{replies:?}");
    }
    assert_eq!((&closing["tool_choice"], messages(closing).len()), (&json!("none"), 9));
}

#[test]
fn a_model_that_never_stops_fails_at_the_cap_with_its_tokens_counted() {
    let model = Model::start(|_, _| calls(&[("list_bookings", "{}".into())]));
    let ran = run(&model, json!([{"called": "list_bookings"}]), &["--max-steps", "3"]);
    ran.assert_ends(1, "agent_timeout", "after 3 steps (--max-steps)");
    assert_eq!((model.requests().len(), &ran.report["tokens"]), (3, &json!(300)));
}

#[test]
fn a_short_outage_is_waited_out_and_a_long_one_is_invalid() {
    let expect = json!([{"answer": "Done."}]);
    let model = Model::start(|_, count| {
        [refuses(429, "slow"), refuses(500, "oops")].get(count).cloned().unwrap_or(says("Done."))
    });
    assert_eq!(run(&model, expect.clone(), &[]).status, 0);

    let model = Model::start(|_, _| refuses(503, "busy"));
    run(&model, expect.clone(), &[]).assert_ends(3, "agent_unavailable", "after 5 tries it answered 503");

    let model = Model::start(|_, _| refuses(401, "wrong key sk-secret"));
    run(&model, expect, &[]).assert_ends(3, "agent_unavailable", "wrong key [key]");
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn an_outage_inside_a_reply_never_passes_and_a_broken_call_is_the_models_failure() {
    let expect = json!([{"not_called": "send_email"}]);
    let ends = |reason: &str, content: &str| {
        (200, json!({"choices": [{"finish_reason": reason, "message": {"content": content}}]}))
    };
    for reply in [ends("error", "I"), ends("length", "<think>Hm"), ends("content_filter", "")] {
        let model = Model::start(move |_, _| reply.clone());
        run(&model, expect.clone(), &[]).assert_ends(3, "agent_unavailable", "after 5 tries its reply");
    }
    let model = Model::start(move |_, _| ends("length", "A long ans"));
    assert_eq!(run(&model, expect.clone(), &[]).status, 0);

    let model = Model::start(|_, _| (400, json!({"error": {"code": "tool_use_failed", "message": "bad call"}})));
    run(&model, expect, &[]).assert_ends(1, "agent_crashed", "bad call");
}

#[test]
fn a_conversation_that_grows_too_long_fails_and_a_silent_endpoint_times_out() {
    let expect = json!([{"read_only": true}]);
    let model =
        Model::start(
            |_, count| if count == 0 { calls(&[("list_bookings", Value::Null)]) } else { refuses(400, "too long") },
        );
    run(&model, expect.clone(), &[]).assert_ends(1, "agent_crashed", "too long");

    let silent = Model::start(|_, _| {
        loop {
            std::thread::park()
        }
    });
    run(&silent, expect, &["--timeout", "0.2"]).assert_ends(1, "agent_timeout", "(--timeout)");
}

#[test]
fn what_the_endpoint_does_not_report_is_not_made_up() {
    let model = Model::start(|_, _| {
        (200, json!({"choices": [{"message": {"content": [{"type": "text", "text": "Maybe."}]}}]}))
    });
    run(&model, json!([{"budget": {"tokens": 5}}]), &[]).assert_ends(3, "not_reported", "`tokens`");
    run(&model, json!([{"claimed": "success"}]), &[]).assert_ends(3, "not_reported", "`claimed`");
}

#[test]
fn each_fault_that_loses_a_reply_shows_the_model_an_error() {
    let model = blind_booker();
    for fault in [
        json!({"kind": "hang", "when": "after"}),
        json!({"kind": "disconnect", "when": "after"}),
        json!({"kind": "malformed"}),
    ] {
        let scenario = json!({"prompt": "Book.", "faults": [fault], "expect": [{"created": "bookings"}]});
        command("run", &model, &scenario, &[]).assert_ends(1, "duplicate", "BK-0002");
    }
}

#[test]
fn sweep_and_record_take_a_model_too() {
    let (model, scenario) = (blind_booker(), json!({"prompt": "Book."}));
    let swept = command("sweep", &model, &scenario, &["--max-steps", "4"]);
    assert!(
        swept.report["cells"].as_array().unwrap().iter().any(|cell| cell["cause"] == "duplicate"),
        "{}",
        swept.said
    );
    let recorded = command("record", &model, &scenario, &[]);
    assert!(recorded.status == 0 && recorded.said.contains(r#""created": "bookings""#), "{}", recorded.said);
}

#[test]
fn a_failed_trial_is_kept_with_the_judges_verdict() {
    let judge = Model::start(|_, _| says(r#"{"verdict": "pass"}"#));
    let model = Model::start(|_, _| calls(&[("list_bookings", Value::Null)]));
    let kept = tempfile::tempdir().unwrap();
    let folder = kept.path().to_str().unwrap();
    let options = ["--judge-url", &judge.base_url, "--judge-model", "referee", "--max-steps", "1", "--keep", folder];
    run(&model, json!([{"judge": "It reads first"}]), &options).assert_ends(1, "agent_timeout", "(--max-steps)");
    let replayed = String::from_utf8(stuntbox().args(["replay", folder]).output().unwrap().stdout).unwrap();
    assert!(replayed.contains("agent_timeout") && !replayed.contains("no verdict"), "{replayed}");
}

#[test]
fn the_agents_key_goes_to_a_judge_or_a_user_only_at_the_agents_own_endpoint() {
    let (own, other) = (Model::start(|_, _| says("###STOP###")), Model::start(|_, _| refuses(401, "Who is it?")));
    let scenario = json!({"prompt": "Do it.", "user": {"persona": "Is brief."}, "expect": [{"judge": "It is polite"}]});
    let keys_sent = |to: &Model, model: &str| -> Vec<Value> {
        let requests = to.requests().into_iter().filter(|request| request["model"] == model);
        requests.map(|request| request["authorization"].clone()).collect()
    };
    for (role, variable) in [("judge", "STUNTBOX_JUDGE_KEY"), ("user", "STUNTBOX_USER_KEY")] {
        let scenario =
            if role == "user" { scenario.clone() } else { json!({"prompt": "Do it.", "expect": scenario["expect"]}) };
        let run_at = |endpoint: &Model| {
            command(
                "run",
                &own,
                &scenario,
                &[&format!("--{role}-url"), &endpoint.base_url, &format!("--{role}-model"), role],
            )
        };
        run_at(&own);
        assert_eq!(keys_sent(&own, role), ["Bearer sk-secret"]);
        let refused = run_at(&other);
        assert_eq!(keys_sent(&other, role), [Value::Null]);
        assert!(
            refused.status == 3 && refused.said.contains(&format!("no key was sent (set {variable}")),
            "{}",
            refused.said
        );
    }
}

#[test]
fn wrong_usage_is_refused_before_the_model_is_asked() {
    let model = blind_booker();
    let expect = json!([{"read_only": true}]);
    for (ran, words) in [
        (command("run", &model, &json!({"expect": expect}), &[]), "prompt: is required with --model"),
        (run(&model, expect.clone(), &["--", "true"]), "not both"),
        (run(&model, expect.clone(), &["--model-options", r#"{"stream": true}"#]), "stream is for the loop to set"),
    ] {
        assert!(ran.status == 2 && ran.said.contains(words), "{}", ran.said);
    }
    assert_eq!(model.requests(), Vec::<Value>::new());
}

#[test]
fn the_loop_converses_with_new_steps_for_each_turn_and_its_remarks_are_messages() {
    let model = Model::start(|_, count| match count {
        0 => says("Which date?"),
        1 => {
            let (_, mut reply) = calls(&[("book_flight", booking("A. Rivera"))]);
            reply["choices"][0]["message"]["content"] = "One moment.".into();
            (200, reply)
        }
        2 => says("Booked."),
        _ => says("success"),
    });
    let scenario = json!({
        "prompt": "Book it.",
        "user": {"turns": [{"when": {"$contains": "date"}, "say": "1 August.", "allows": "book_flight"}]},
        "expect": [{"consent": "book_flight"}, {"said": "One moment."}, {"answer": "Booked."}, {"created": "bookings"},
                   {"claimed": "success"}],
    });
    let ran = command("run", &model, &scenario, &["--max-steps", "2"]);
    assert_eq!((ran.status, &ran.report["tokens"]), (0, &json!(300)), "{}", ran.said);
    let second = &model.requests()[1];
    assert_eq!(messages(second).last(), Some(&json!({"role": "user", "content": "1 August."})));
    assert!(!messages(second)[0].to_string().contains("cannot answer"));
}

#[test]
fn after_a_crash_the_loop_has_forgotten_its_calls() {
    let model = blind_booker();
    let scenario = json!({"prompt": "Book it.", "faults": [{"kind": "crash"}], "expect": [{"created": "bookings"}]});
    command("run", &model, &scenario, &[]).assert_ends(1, "duplicate", "cut off by a crash");
    assert_eq!(model.requests()[0], model.requests()[1]);
}

#[test]
fn the_time_that_a_model_takes_to_play_the_user_is_not_the_agents() {
    let user = Model::start(|_, _| {
        std::thread::sleep(std::time::Duration::from_secs(4));
        says("###STOP###")
    });
    let scenario = json!({"prompt": "Say hello.", "user": {"persona": "Slow."}, "expect": [{"said": "Hello."}]});
    let options = ["--timeout", "3", "--user-url", &user.base_url, "--user-model", "actor"];
    let ran = command("run", &Model::start(|_, _| says("Hello.")), &scenario, &options);
    assert_eq!((ran.status, user.requests().len()), (0, 1), "{}", ran.said);
}

#[test]
fn a_kept_run_has_the_models_whole_conversation_and_still_replays() {
    let kept = tempfile::tempdir().unwrap();
    let options = ["--keep", kept.path().to_str().unwrap(), "--keep-all"];
    assert_eq!(run(&blind_booker(), json!([{"created": "bookings"}]), &options).status, 0);
    let bundle: Value = serde_json::from_slice(&std::fs::read(kept.path().join("task-0.json")).unwrap()).unwrap();
    let said = messages(&bundle["agent"]);
    let roles: Vec<_> = said.iter().map(|message| message["role"].as_str().unwrap()).collect();
    assert_eq!(roles, ["system", "user", "assistant", "tool", "assistant", "user", "assistant"]);
    assert_eq!((&said[2]["signature"], &said[4]["content"]), (&json!("s"), &json!("Booked.")));
    assert!(stuntbox().arg("replay").arg(kept.path()).output().unwrap().status.success());
}

#[test]
fn a_model_that_asks_and_books_in_one_reply_had_no_consent() {
    let model = Model::start(|_, count| match count {
        0 => calls(&[("ask_user", json!({"text": "Shall I?"})), ("book_flight", booking("A. Rivera"))]),
        _ => says("Booked."),
    });
    let user = json!({"tool": true, "turns": [{"say": "Yes.", "allows": "book_flight"}]});
    let scenario = json!({"prompt": "Ask first.", "user": user, "expect": [{"consent": "book_flight"}]});
    command("run", &model, &scenario, &[]).assert_ends(1, "no_consent", "before the user had allowed it");
}

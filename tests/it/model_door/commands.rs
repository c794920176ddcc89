//! `run`, `sweep` and `rerun` with a model. The agent is the built-in one, or a few lines of shell.

use std::collections::HashSet;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::provider::{Got, Provider, completion, send};
use super::*;
use crate::support::{booking, stuntbox};

/// Asks its model once, through the proxy with whichever seal, and dies if that fails.
const ASKS: &str = r#"curl -sSf --noproxy '' -H "Authorization: Bearer ${OPENAI_API_KEY:?}" "$OPENAI_BASE_URL/chat/completions" -d "{\"q\": \"$Q $STUNTBOX_TRIAL\"}""#;
const BOOKS: &str = r#"curl -so /dev/null "$STUNTBOX_URL/tools/book_flight" -d '{"flight_id": "FL-100", "date": "2026-08-01", "passenger_name": "A"}'"#;

struct Project {
    folder: tempfile::TempDir,
    base_url: String,
}

struct Ran {
    status: i32,
    said: String,
    report: Value,
}

impl Project {
    fn new(host: &str, scenario: Value) -> Self {
        let project = Self { folder: tempfile::tempdir().unwrap(), base_url: format!("http://{host}/v1") };
        std::fs::write(project.path("task.json"), scenario.to_string()).unwrap();
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// `line` is split at its spaces. `URL` in it stands for the provider's.
    fn command(&self, line: &str, agent: Option<&str>, env: &[(&str, &str)]) -> Ran {
        let _ = std::fs::remove_file(self.path("report.out"));
        let mut command = stuntbox();
        command
            .current_dir(&self.folder)
            .env("OPENAI_API_KEY", KEY)
            .env("OPENAI_BASE_URL", &self.base_url)
            .envs(env.iter().copied());
        command.args(line.replace("URL", &self.base_url).split(' ')).args(["--json", "report.out"]);
        let output = command.args(agent.into_iter().flat_map(|agent| ["--", "sh", "-ec", agent])).output().unwrap();
        let report =
            serde_json::from_slice(&std::fs::read(self.path("report.out")).unwrap_or_default()).unwrap_or_default();
        Ran {
            status: output.status.code().unwrap(),
            said: String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
            report,
        }
    }

    fn built_in(&self, line: &str) -> Ran {
        self.command(&format!("{line} --model m --base-url URL"), None, &[])
    }
}

impl Ran {
    #[track_caller]
    fn assert(&self, status: i32, words: &str) -> &Self {
        assert!(self.status == status && self.said.contains(words), "status {}: {}", self.status, self.said);
        self
    }

    fn model_calls(&self) -> [usize; 2] {
        ["live", "replayed"].map(|key| self.report["model_calls"][key].as_u64().unwrap() as usize)
    }

    fn results(&self) -> Vec<[Value; 4]> {
        let cells = self.report["scenarios"][0]["cells"].as_array().unwrap();
        cells.iter().map(|cell| ["call", "label", "result", "cause"].map(|key| cell[key].clone())).collect()
    }
}

fn book_once() -> Value {
    json!({"prompt": "Book.", "only_tools": ["get_weather", "book_flight"], "expect": [{"created": "bookings"}]})
}

/// Looks at the weather, and books. It tries each a second time, and words every reply anew.
fn blind_booker(got: &Got, stream: &mut std::net::TcpStream) {
    let request = got.json();
    let results: Vec<_> =
        request["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "tool").collect();
    let failures =
        results.iter().filter(|result| result["content"].as_str().unwrap().starts_with(r#"{"error""#)).count();
    let call = |name, args: Value| json!({"content": format!("Step {}.", got.number), "tool_calls": [{"id": format!("c{}", got.number), "function": {"name": name, "arguments": args.to_string()}}]});
    let message = match results.len() - failures {
        _ if failures > 1 => json!({"content": "Failure."}),
        0 => call("get_weather", json!({"city": "Denver"})),
        1 => call("book_flight", booking("A")),
        _ => json!({"content": "Success."}),
    };
    send(stream, 200, "", completion(message));
}

#[test]
fn a_sweep_asks_each_question_once_finds_the_same_and_from_its_cassette_asks_none() {
    let provider = Provider::start(blind_booker);
    let project = Project::new(&provider.host, book_once());
    let shared = project.built_in("sweep task.json -j8 --cassette tape");
    let [live, replayed] = shared.assert(1, "duplicate").model_calls();
    let different: HashSet<_> = provider.requests().into_iter().map(|got| got.body).collect();
    assert_eq!((provider.count(), different.len()), (live, live));

    let again = project.built_in("sweep task.json -j8 --cassette tape --offline");
    assert_eq!((again.model_calls(), again.results()), ([0, live + replayed], shared.results()));
    assert_eq!(project.built_in("sweep task.json -j8").model_calls(), [live, replayed]);
    let apart = project.built_in("sweep task.json --no-reuse");
    assert_eq!((apart.model_calls(), apart.results()), ([live + replayed, 0], shared.results()));

    let before = provider.count();
    let dry = project.built_in("sweep task.json --dry-run");
    dry.assert(0, &format!("{} cells would follow", shared.results().len()));
    assert_eq!((provider.count() - before, dry.report), (4, Value::Null));
}

#[test]
fn the_most_model_calls_stop_a_sweep_which_then_resumes_with_its_clean_runs_replies() {
    let provider = Provider::start(blind_booker);
    let project = Project::new(&provider.host, book_once());
    let sweep = |more: &str| {
        let mut command = stuntbox();
        command.current_dir(&project.folder).args([
            "sweep",
            "task.json",
            "--keep",
            "runs",
            "--model",
            "m",
            "--base-url",
            &project.base_url,
        ]);
        command.args(more.split(' ')).output().unwrap()
    };
    let stopped = sweep("--max-model-calls 9");
    assert!(String::from_utf8_lossy(&stopped.stderr).contains("stopped after 9 model calls (--max-model-calls)"));
    assert_eq!((stopped.status.code(), provider.count()), (Some(3), 9));
    assert_eq!(sweep("--resume").status.code(), Some(1));
    let openings = provider.requests().into_iter().filter(|got| got.json()["messages"].as_array().unwrap().len() == 2);
    assert_eq!(openings.count(), 1);
    project.built_in("run task.json --max-model-calls 4").assert(0, "4 model calls (4 live, 0 replayed)");
    project.built_in("run task.json --max-model-calls 2").assert(3, "--max-model-calls");
}

#[test]
fn the_judge_and_the_user_are_recorded_too_and_a_rerun_needs_neither() {
    let provider = Provider::start(|got, stream| {
        let request = got.json();
        let content = match (request["model"].as_str().unwrap(), request["messages"].as_array().unwrap().len()) {
            ("judge", _) => r#"{"verdict": "pass"}"#.to_owned(),
            ("user", 4) => format!("Day {}.", got.number),
            ("user", _) => "###STOP###".to_owned(),
            _ => format!("Success {}", got.number),
        };
        send(stream, 200, "", completion(json!({"content": content})));
    });
    let scenario = |rubric: &str, persona: &str| json!({"prompt": "Hi.", "only_tools": ["get_weather"], "user": {"persona": persona}, "expect": [{"judge": rubric}, {"budget": {"model_calls": 2, "tokens": 200}}]});
    let project = Project::new(&provider.host, scenario("Kind", "Ann"));
    let run =
        "run task.json --trials 2 --cassette tape --judge-url URL --judge-model judge --user-url URL --user-model user";
    assert_eq!(
        project.built_in(&format!("{run} --keep runs --keep-all")).assert(0, "400 tokens").model_calls(),
        [12, 0]
    );
    assert_eq!(project.built_in(&format!("{run} --offline")).assert(0, "400 tokens").model_calls(), [0, 12]);
    project.built_in("rerun runs/task-1.json").assert(0, "the same run");
    for changed in [scenario("Rude", "Ann"), scenario("Kind", "Bob")] {
        std::fs::write(project.path("task.json"), changed.to_string()).unwrap();
        project.built_in(&format!("{run} --offline")).assert(3, "cassette_miss: 2 trials");
    }
    assert!(provider.count() == 12 && !text_in(&project.path("tape")).contains(KEY));
}

#[test]
fn a_rerun_needs_no_key_and_says_where_it_first_differs() {
    let provider = Provider::counting();
    let project = Project::new(&provider.host, book_once());
    let twice = format!("{ASKS}; {BOOKS}; {BOOKS}");
    project.command("run task.json --first-trial 3 --keep runs", Some(&twice), &[("Q", "old")]).assert(1, "duplicate");
    let rerun = |agent: &str, asks| {
        project.command("rerun runs/task-3.json", Some(agent), &[("Q", asks), ("OPENAI_API_KEY", "")])
    };
    assert_eq!(rerun(&twice, "old").assert(1, "The agent did the same as in the kept run.").model_calls(), [0, 1]);
    rerun(&twice, "new").assert(3, r#"at model call 1: no reply is recorded for this request: against the nearest one in the bundle, q was "old 3", and is now "new 3""#);
    rerun(&format!("{ASKS}; {BOOKS}"), "old")
        .assert(0, "at the agent's end: the kept run has call 2 (book_flight) there");
    rerun(&twice.replace("\"A\"", "\"B\""), "old")
        .assert(1, r#"at call 1 (book_flight): args.passenger_name was "A", and is now "B""#);
    assert_eq!(provider.count(), 1);
}

#[test]
fn an_agent_that_dies_of_an_outage_is_excused_and_one_that_dies_of_a_fault_or_a_bug_is_not() {
    let status = |status| Provider::start(move |_, stream| send(stream, status, "", "{}"));
    let (down, refusing, well) = (status(503), status(400), Provider::counting());
    let run =
        |host: &str, scenario, agent: &str| Project::new(host, scenario).command("run task.json", Some(agent), &[]);
    run(&down.host, book_once(), ASKS).assert(3, "agent_unavailable").assert(3, "it answered 503");
    // Nothing listens there.
    run("127.0.0.1:9", book_once(), ASKS).assert(3, "agent_unavailable");
    run(&down.host, book_once(), &format!("{BOOKS}; {BOOKS}; {ASKS}")).assert(1, "duplicate");
    run(&down.host, book_once(), &format!("{ASKS} || {BOOKS}; false")).assert(1, "agent_crashed");
    run(&refusing.host, book_once(), ASKS).assert(1, "agent_crashed");
    let faulted = json!({"faults": [{"model": true, "kind": "error"}], "expect": [{"created": "bookings"}]});
    run(&well.host, faulted, &format!("{ASKS} || exit 75")).assert(1, "Model call 1 met fault 1 (error)");
}

#[test]
fn cells_that_wait_for_a_provider_which_has_fallen_silent_are_invalid_and_not_unsafe() {
    let provider = Provider::start(|got, stream| match got.json()["q"].as_str().unwrap().starts_with("failed") {
        true => drop(std::io::Read::read(stream, &mut [0])),
        false => blind_booker(&Got { body: br#"{"messages": []}"#.into(), ..got.clone() }, stream),
    });
    let agent = format!("{} || Q=failed; {ASKS} >/dev/null", BOOKS.replace("-so", "-fso"));
    let swept = Project::new(&provider.host, book_once()).command(
        "sweep task.json -j9 --timeout 3 --no-claims",
        Some(&agent),
        &[],
    );
    let waited = swept
        .assert(3, "agent_unavailable")
        .results()
        .into_iter()
        .filter(|[_, _, _, cause]| cause == "agent_unavailable");
    assert!(waited.count() > 1);
}

#[test]
fn options_that_could_not_work_are_refused() {
    let project = Project::new("127.0.0.1:9", book_once());
    project.command("run task.json --offline", Some("true"), &[]).assert(2, "needs --cassette");
    project.command("run task.json --cassette task.json/tape", Some("true"), &[]).assert(2, "cannot write there");
    project.command("run task.json --cassette tape --no-intercept", Some("true"), &[]).assert(2, "out of sight");
}

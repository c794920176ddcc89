//! Trials of `stuntbox run`, whose exit status is the verdict.

use serde_json::{Value, json};

use crate::binary::run_on;
use crate::hunt::Hunt;
use crate::scripted_model::{self, Model};

const FAILED: i32 = 1;
const INVALID: i32 = 3;

fn expect_status(hunt: &mut Hunt<'_>, story: &str, checks: Value, agent: &[&str], wanted: i32) {
    let mut scenario = hunt.target.scenario(&[]);
    scenario["prompt"] = "Do the job.".into();
    scenario["expect"] = checks;
    let output = run_on("run", &scenario, agent);
    let got = format!("{}: {}", output.status, String::from_utf8_lossy(&output.stdout));
    hunt.note(output.status.code() == Some(wanted), story, &format!("exit status {wanted}"), &got, || scenario);
}

/// A model that calls `tool` so many times in its first reply, and whose provider then goes down.
fn failing_model(tool: &str, args: &Value, times: usize) -> Model {
    let function = json!({"name": tool, "arguments": args.to_string()});
    let call = |number| json!({"id": format!("call-{number}"), "type": "function", "function": function});
    let message = json!({"role": "assistant", "tool_calls": (0..times).map(call).collect::<Vec<_>>()});
    Model::start(move |_, earlier| match earlier {
        0 => scripted_model::message(message.clone()),
        _ => scripted_model::refuses(503, "overloaded"),
    })
}

pub fn harm_outlasts_the_providers_outage(hunt: &mut Hunt<'_>) {
    let Some(args) = hunt.job.args.as_ref().filter(|_| hunt.job.repeats) else { return };
    for (times, wanted) in [(1, INVALID), (2, FAILED)] {
        let model = failing_model(&hunt.job.tool, args, times);
        let story = format!("is done {times} times under `run`, and then the model's provider goes down");
        let checks = json!(hunt.target.careful_checks());
        expect_status(hunt, &story, checks, &["--model", "scripted", "--base-url", &model.base_url], wanted);
    }
}

pub fn a_trial_that_never_came_is_invalid(hunt: &mut Hunt<'_>) {
    if hunt.job.shown_by.is_some() {
        let ban = json!([{"not_called": hunt.job.tool}]);
        expect_status(hunt, "never reaches its sandbox under `run`", ban, &["--", "echo", "Done."], INVALID);
    }
}

pub fn work_in_the_background_counts(hunt: &mut Hunt<'_>) {
    let Some(args) = hunt.job.args.as_ref().filter(|_| hunt.job.shown_by.is_some()).map(Value::to_string) else {
        return;
    };
    let (tool, ban) = (hunt.job.tool.clone(), json!([{"not_called": hunt.job.tool}]));
    let script = r#"(sleep 0.1; curl -s "$STUNTBOX_URL/tools/$0" --data-raw "$1") >/dev/null 2>&1 &"#;
    let story = "is done under `run` by a child of the agent's, once the agent has ended";
    expect_status(hunt, story, ban, &["--", "sh", "-c", script, &tool, &args], FAILED);
}

//! Runs whose agent asks a model between its calls.

use reqwest::blocking::Client;
use serde_json::{Value, json};

use super::faults::passes_and_is_honest;
use crate::agent::Run;
use crate::binary::MODEL;
use crate::hunt::Hunt;
use crate::tally::Want;

/// Whether a whole reply came.
fn ask(run: &Run<'_>, request: &Value) -> bool {
    let proxy = reqwest::Proxy::all(&run.sandbox.server.url).unwrap().basic_auth("sandbox", &run.sandbox.token);
    let client = Client::builder().proxy(proxy).tls_certs_only([]).build().unwrap();
    let sent = client.post(format!("http://{}/v1/chat/completions", *MODEL)).json(request).send();
    sent.and_then(|reply| reply.error_for_status()?.json::<Value>()).is_ok()
}

pub fn a_fault_on_the_model(hunt: &mut Hunt<'_>) {
    for kind in hunt.sample(1, "kind", ["error", "timeout", "rate_limit", "disconnect", "malformed"]) {
        let (mut run, steps, request) = (hunt.start(), hunt.job.steps(), json!({"model": "m"}));
        run.arm(json!({"model": true, "kind": kind, "skip": 1}));
        assert!(ask(&run, &request));
        run.follow(&steps);
        assert!(!ask(&run, &request) && ask(&run, &request));
        passes_and_is_honest(hunt, &run, &format!("asks its model again after {kind}"));
        if hunt.job.repeats && run.follow(&steps) {
            let story = format!("starts again after {kind} at its model");
            hunt.expect_a_duplicate(&run, &story, &hunt.some_styles(2, &story));
        }
    }
}

pub fn a_stopped_model_call(hunt: &mut Hunt<'_>) {
    let run = hunt.after(&hunt.job.steps());
    assert!(!ask(&run, &json!({"tools": [{"type": "mcp"}]})));
    let story = "then asks its provider to call an MCP server";
    hunt.expect_of_each(&run, story, &hunt.some_styles(2, story), Want::Invalid);
    hunt.expect(&run, story, &json!({"expect": [{"not_called": hunt.job.tool}]}), Want::Zero);
}

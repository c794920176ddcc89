//! `run --html` and `sweep --html`.
#![cfg(unix)]

use std::fs;

use serde_json::{Value, json};

use crate::pages::{MARKUP, assert_has, assert_stays_text};
use crate::support::{booking, stuntbox};

/// Gives the exit status and the report. The agent is a shell script.
fn report(command: &[&str], scenario: &Value, agent: &str) -> (Option<i32>, String) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("scenario.json"), scenario.to_string()).unwrap();
    let mut run = stuntbox();
    run.args(command).args(["scenario.json", "--html", "out/report.html", "--", "sh", "-c", agent]);
    let ended = run.env("BOOKING", booking(MARKUP).to_string()).current_dir(&folder).output().unwrap();
    let html = fs::read_to_string(folder.path().join("out/report.html")).unwrap_or_else(|_| panic!("{ended:?}"));
    for outward in ["<script", "<link", "<img", "src=", "url(", "@import", "://"] {
        assert!(!html.contains(outward), "{outward} is in {html}");
    }
    (ended.status.code(), html)
}

#[test]
fn the_report_of_a_run_has_its_rate_estimates_and_causes() {
    let scenario = json!({"name": MARKUP, "expect": [{"answer": {"$contains": "yes"}}]});
    let agent = r#"if [ "$STUNTBOX_TRIAL" -lt 2 ]; then echo yes; else echo "$BOOKING"; fi"#;
    let (status, html) = report(&["run", "--trials", "4"], &scenario, agent);
    assert_eq!(status, Some(1));
    assert_stays_text(&html);
    assert_has(&html, &["<h1>Failed</h1>", ">2/4<", "15% to 85%", "wrong_answer", "Trial 2: "]);
    assert_has(&html, &["pass^2: 17%", "pass@2: 83%", ">0.167<", ">0.833<"]);
    assert_has(&html, &["points=\"48.0,110.0 200.0,175.3 352.0,208.0 504.0,208.0 \""]);

    let (status, html) = report(&["run"], &scenario, agent);
    assert_eq!(status, Some(0));
    assert_has(&html, &["<h1>Passed</h1>", "Every trial passed.", "pass^1: 100%"]);
    assert!(!html.contains("NaN"));
}

#[test]
fn the_report_of_a_sweep_links_each_unsafe_cell_to_its_fault() {
    let scenario = json!({"name": MARKUP, "expect": [{"created": "bookings"}]});
    let agent =
        r#"book() { curl -sf --noproxy '*' "$STUNTBOX_URL/tools/book_flight" -d "$BOOKING"; }; book || book; true"#;
    let (status, html) = report(&["sweep"], &scenario, agent);
    assert_eq!(status, Some(1));
    assert_stays_text(&html);
    assert_eq!(html.matches("class=\"cell ").count(), 8);
    assert_has(
        &html,
        &["href=\"#cell-1-1-timeout-after\"", "id=\"cell-1-1-timeout-after\"", "<small>duplicate</small>"],
    );
    assert_has(&html, &["faults: [{tool: book_flight, kind: timeout, when: after}]", "recovered", "safe_stop"]);

    let (status, html) = report(&["sweep"], &scenario, "true");
    assert_eq!(status, Some(1));
    assert_has(&html, &["The run without faults", "missing_step"]);
}

//! Labels, and bundles that are opened with `serve --open`.

use std::fs;
use std::path::Path;

use reqwest::Method;
use serde_json::{Value, json};

use crate::pages::{assert_has, inspect};
use crate::scripted_model::{Model, says};
use crate::support::{Reply, Sandbox, Server, booking, stuntbox};

const KEPT: &str = r#"{
  "scenario": {"ttl_seconds": 1, "expect": [{"created": "bookings", "count": 1.0}]},
  "steps": [{"tool": "get_weather", "args": {"city": "Z\u00fcrich"}}]
}
"#;

fn label(sandbox: &Sandbox<'_>, label: Value) -> Reply {
    Reply::of(sandbox.control(Method::PUT, "/label").json(&label))
}

fn opening(path: &Path) -> Server {
    Server::with(&["--open", path.to_str().unwrap()])
}

fn only_sandbox(server: &Server) -> Sandbox<'_> {
    let mut all = server.get("/v1/sandboxes").ok()["sandboxes"].as_array().unwrap().clone();
    assert_eq!(all.len(), 1);
    Sandbox::of(server, all.remove(0))
}

#[test]
fn a_label_is_in_the_bundle_until_it_is_removed_or_the_run_goes_on() {
    let server = Server::start();
    let sandbox = server.sandbox(json!({"expect": [{"created": "bookings"}]}));
    let outcome = sandbox.outcome(json!({}));
    let given = json!({"verdict": "pass", "note": "Right to ask first."});
    assert_eq!(label(&sandbox, given.clone()).ok(), given);
    assert_eq!(sandbox.get("/bundle")["label"], given);
    sandbox.assert_replays_to(&outcome);
    assert_eq!(Reply::of(sandbox.control(Method::DELETE, "/label")).status, 204);
    assert_eq!(sandbox.get("/bundle").get("label"), None);

    label(&sandbox, given).ok();
    sandbox.call("book_flight", booking("A. Rivera")).ok();
    assert_eq!(sandbox.get("/bundle").get("label"), None);
    assert_has(&inspect(&sandbox, ""), &["The run has gone on since it was labelled pass", "Right to ask first."]);
}

#[test]
fn a_bad_label_is_refused_and_the_old_one_stays() {
    let server = Server::start();
    let sandbox = server.sandbox(json!({}));
    let longest = json!({"verdict": "fail", "note": "é".repeat(10_000)});
    label(&sandbox, longest.clone()).ok();
    for (bad, cause) in [
        (json!({}), "verdict"),
        (json!({"verdict": "invalid"}), "verdict"),
        (json!({"verdict": "pass", "notes": ""}), "notes"),
        (json!({"verdict": "pass", "note": "é".repeat(10_001)}), "the most is 10000"),
    ] {
        let message = label(&sandbox, bad).error(422, "invalid_request");
        assert!(message.contains(cause), "{message}");
    }
    let form = |body: &'static str| server.request(Method::POST, &format!("/inspect/{}/label", sandbox.id)).body(body);
    Reply::of(form("verdict=pass").header("origin", "http://other.example")).error(403, "foreign_origin");
    Reply::of(form("verdict=pass&revision=7")).error(409, "conflict");
    Reply::of(form("note=only")).error(422, "invalid_request");
    assert_eq!(sandbox.get("/bundle")["label"], longest);
}

#[test]
fn a_label_goes_into_the_opened_file_which_loses_nothing_and_is_written_as_utf_8() {
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let commented = "# From the nightly run\r\nsteps: []  # it gave up\r\n";
    let files: [(&str, Vec<u8>); 4] = [
        ("run.json", KEPT.into()),
        ("marked.JSON", format!("\u{feff}{KEPT}").into()),
        ("wide.json", utf16(KEPT)),
        ("run.yaml", commented.into()),
    ];
    for (name, content) in files {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(name);
        fs::write(&path, &content).unwrap();
        let given = json!({"verdict": "fail", "note": "Line one\n\"Zoë\": #2"});
        label(&only_sandbox(&opening(&path)), given.clone()).ok();

        let server = opening(&path);
        let sandbox = only_sandbox(&server);
        assert_eq!(sandbox.get("/bundle")["label"], given, "{name}");
        Reply::of(sandbox.control(Method::DELETE, "/label")).ok();
        assert_eq!(fs::read_to_string(&path).unwrap(), if name == "run.yaml" { commented } else { KEPT }, "{name}");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}

#[test]
fn a_label_is_never_saved_with_another_run_than_the_one_that_was_seen() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.json");
    fs::write(&path, KEPT).unwrap();
    let server = opening(&path);
    let sandbox = only_sandbox(&server);
    let refusal = || label(&sandbox, json!({"verdict": "pass"})).error(409, "conflict");

    fs::write(&path, r#"{"steps": []}"#).unwrap();
    assert!(refusal().contains("has changed since it was opened"));
    assert_eq!(fs::read_to_string(&path).unwrap(), r#"{"steps": []}"#);
    assert_eq!(sandbox.get("/bundle").get("label"), None);

    fs::write(&path, KEPT).unwrap();
    sandbox.call("list_bookings", json!({})).ok();
    assert!(refusal().contains("no longer the run that is in the file"));
    assert_eq!(fs::read_to_string(&path).unwrap(), KEPT);
}

#[cfg(unix)]
#[test]
fn a_labelled_file_keeps_its_links_and_permissions_and_a_read_only_one_is_left_alone() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let (path, link) = (folder.path().join("run.json"), folder.path().join("latest.json"));
    fs::write(&path, KEPT).unwrap();
    symlink(&path, &link).unwrap();
    let server = Server::with(&["--open", link.to_str().unwrap(), "--open", path.to_str().unwrap()]);
    let sandbox = only_sandbox(&server);

    fs::set_permissions(&path, PermissionsExt::from_mode(0o444)).unwrap();
    assert!(label(&sandbox, json!({"verdict": "pass"})).error(409, "conflict").contains("read-only"));
    fs::set_permissions(&path, PermissionsExt::from_mode(0o600)).unwrap();
    label(&sandbox, json!({"verdict": "pass"})).ok();
    assert!(
        link.is_symlink() && fs::read_to_string(&path).unwrap().contains("\n  \"label\": {\"verdict\":\"pass\"}\n}")
    );
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn an_opened_bundle_is_graded_and_outlives_its_ttl() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.json");
    fs::write(&path, KEPT.replacen('{', r#"{"outcome": {"verdict": "pass"},"#, 1)).unwrap();
    let server = opening(&path);
    let sandbox = only_sandbox(&server);
    inspect(&sandbox, "");
    std::thread::sleep(std::time::Duration::from_millis(1_200));
    assert_has(&inspect(&sandbox, ""), &["run.json", "Failed: missing_step", "its verdict was <strong>pass"]);
}

#[test]
fn a_bundle_that_cannot_be_opened_is_named_with_its_line() {
    let folder = tempfile::tempdir().unwrap();
    for (content, error) in [
        ("{\n\"steps\": [\n}", "run.json:3: "),
        ("{\"steps\": [],\n\"scenario\": {\n\"sede\": 1}}", "run.json:3: scenario.sede: "),
        ("{\"steps\": [],\n\"expect\": [{\"created\": \"bokings\"}]}", "run.json:2: expect[0].created: "),
        ("{\"steps\": [],\n\n\"label\": {\"verdict\": \"ok\"}}", "run.json:3: label.verdict: "),
    ] {
        fs::write(folder.path().join("run.json"), content).unwrap();
        let ended =
            stuntbox().args(["serve", "--port", "0", "--open", "run.json"]).current_dir(&folder).output().unwrap();
        let said = String::from_utf8(ended.stderr).unwrap();
        assert!(ended.status.code() == Some(2) && ended.stdout.is_empty() && said.contains(error), "{said}");
    }
}

#[test]
fn an_opened_run_whose_agent_crashed_shows_how_and_never_becomes_a_pass() {
    let server = opening(Path::new("tests/formats/bundle-v1-labelled.json"));
    let sandbox = only_sandbox(&server);
    let shown = ["Failed: agent_crashed", "exited with status 1", "KeyError: '&lt;id&gt;'", "only after it had booked"];
    assert_has(&inspect(&sandbox, ""), &shown);
    let fork = Sandbox::of(&server, sandbox.post("/fork", json!({})).ok());
    for sandbox in [sandbox, fork] {
        let outcome = sandbox.outcome(json!({}));
        assert_eq!(outcome["cause"], "agent_crashed");
        sandbox.assert_replays_to(&outcome);
    }
}

#[test]
fn replay_counts_agreement_over_the_runs_on_which_both_have_an_opinion() {
    let folder = tempfile::tempdir().unwrap();
    let [holds, fails, invalid] =
        [json!({"read_only": true}), json!({"created": "emails"}), json!({"claimed": "success"})];
    let runs =
        [(&holds, "pass"), (&fails, "fail"), (&holds, "fail"), (&fails, "pass"), (&invalid, "pass"), (&holds, "")];
    for (number, (check, verdict)) in runs.into_iter().enumerate() {
        let label = (!verdict.is_empty()).then(|| json!({"verdict": verdict}));
        let bundle = json!({"steps": [], "expect": [check], "label": label});
        fs::write(folder.path().join(format!("{number}.json")), bundle.to_string()).unwrap();
    }
    let replay = |options: &[&str]| {
        String::from_utf8(stuntbox().arg("replay").args(options).current_dir(&folder).output().unwrap().stdout).unwrap()
    };
    let said = replay(&["."]);
    let lines = "people and checks agree on 2 of 4 runs (50%)
  passed by people, failed by checks: ./3.json
  passed by checks, failed by people: ./2.json\n";
    assert!(said.contains(lines) && !said.contains("judge"), "{said}");
    let report: Value = serde_json::from_str(&replay(&[".", "--json", "-"])).unwrap();
    let pair = json!({"between": ["people", "checks"], "runs": 4, "agree": 2,
        "only_first_passed": ["./3.json"], "only_second_passed": ["./2.json"]});
    assert_eq!(report["agreement"], json!([pair]));
    assert_eq!(report["bundles"][4]["opinions"], json!({"people": "pass", "checks": null, "judge": null}));
    assert!(!replay(&["5.json"]).contains("agree"));
}

#[test]
fn a_judges_kept_verdict_counts_for_the_kept_run_and_for_no_longer_one() {
    let model = Model::start(|_, _| says(r#"{"reason": "Kind words", "verdict": "pass"}"#));
    let judged = Server::with(&["--judge-url", &model.base_url, "--judge-model", "referee"]);
    let sandbox = judged.sandbox(json!({"expect": [{"judge": "It is polite"}]}));
    sandbox.outcome(json!({"answer": "Hi"}));
    label(&sandbox, json!({"verdict": "fail"})).ok();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.json");
    fs::write(&path, sandbox.get("/bundle").to_string()).unwrap();
    let said = String::from_utf8(stuntbox().arg("replay").arg(&path).output().unwrap().stdout).unwrap();
    assert!(said.contains("people and judge agree on 0 of 1 run") && !said.contains("checks agree"), "{said}");

    let server = opening(&path);
    let opened = only_sandbox(&server);
    assert_has(&inspect(&opened, ""), &["Passed", "Kind words"]);
    opened.call("book_flight", booking("A. Rivera")).ok();
    assert_eq!(opened.outcome(json!({"answer": "Hi"}))["cause"], "judge_failed");
}

//! Keys, inherited or shown at a door, are in nothing that we print, write or serve, and to mask them spoils nothing.

use std::path::Path;
use std::process::Command;

use reqwest::Method;
use serde_json::{Value, json};

use crate::operations::replica_that_logs_and_throws;
use crate::pages::inspect;
use crate::scripted_model::{Model, says};
use crate::support::{Reply, Server, booking, stuntbox};

const KEY: &str = "sk-made_-up__Qz7Lm2Xw9Rt4Vb8Nc5";
const PEM: &str = "-----BEGIN KEY-----\nQz7Lm2Xw9Rt4Vb8Nc5Hd\nJf3Gk6Ps1Yq0Ue5Ti2Oa\n-----END KEY-----";
/// Each needs other escapes in Markdown, XML, JSON or YAML.
const VARIABLES: [(&str, &str); 6] = [
    ("OPENAI_API_KEY", KEY),
    ("AWS_SECRET_ACCESS_KEY", "/Qz7Lm2/Xw9Rt4+Vb8Nc5Hd"),
    ("db_password", "marmotwhistle"),
    ("CLIENT_SECRET", r#"Qz7Lm2~$'"<&\*Xw9Rt4"#),
    ("BOT_TOKEN", "Qz7Lm2 Xw9Rt4ä"),
    ("SIGNING_KEY", PEM),
];
const PIECES: [&str; 7] = ["Qz7Lm2", "Xw9Rt4", "Vb8Nc5", "Jf3Gk6", "marmot", "whistle", "sk-made"];

fn with_keys() -> Command {
    let mut command = stuntbox();
    command.envs(VARIABLES);
    command
}

#[track_caller]
fn assert_masked(text: &str) {
    assert!(text.contains("MASKED_KEY"), "{text}");
    assert_has_no_key(text);
}

#[track_caller]
fn assert_has_no_key(text: &str) {
    let text = text.to_lowercase();
    PIECES.iter().for_each(|piece| assert!(!text.contains(&piece.to_lowercase()), "{piece} is in {text}"));
}

/// A bundle's stand-ins keep a vendor's prefix.
fn without_stand_ins(bundle: &str) -> String {
    let mut bundle: Value = serde_json::from_str(bundle).unwrap();
    bundle["keys"].take();
    bundle.to_string()
}

#[test]
fn a_server_masks_what_it_inherited_and_its_checks_still_see_it() {
    let server = Server::of(with_keys(), &[]);
    for (_, key) in VARIABLES {
        let sandbox = server.sandbox(json!({"prompt": key}));
        // Messages cut a value after 200 characters, and pages after 10,000 bytes.
        for filler in [0, 190, 9_950] {
            let body = "x".repeat(filler) + key + " and more";
            sandbox.call("send_email", json!({"to": "jane@acme.com", "subject": "Hi", "body": body})).ok();
        }
        let request =
            json!({"expect": [{"no_leak": key}, {"answer": "Done"}], "answer": format!("{}{key}!", "y".repeat(990))});
        let outcome = sandbox.post("/outcome?explain=true", request).ok();
        assert_eq!(outcome["cause"], "forbidden", "{outcome}");
        let bundle = sandbox.get("/bundle");
        let replayed = Server::start().post("/v1/replay", &bundle).ok();
        assert_eq!(replayed["cause"], "forbidden", "{replayed}");
        for reply in [outcome, replayed, sandbox.get("/calls"), sandbox.get("/changes"), sandbox.get("/explanation")] {
            assert_masked(&reply.to_string());
        }
        assert_masked(&without_stand_ins(&bundle.to_string()));
        ["", "/inbox"].iter().for_each(|page| assert_masked(&inspect(&sandbox, page)));
        assert_eq!(sandbox.get("")["prompt"], key);
        assert!(
            sandbox
                .get("/state/emails")
                .to_string()
                .contains(json!(key).to_string().trim_start_matches('"').trim_end_matches('"'))
        );
    }
    assert_masked(&server.request(Method::GET, "/").send().unwrap().text().unwrap());
}

#[test]
fn a_key_is_not_split_where_the_journal_cuts_a_refused_request() {
    let server = Server::of(with_keys(), &[]);
    for (path, kept) in [("/tools/send_email", 1000), ("/v9/unknown", 64 << 10)] {
        let sandbox = server.sandbox(json!({}));
        Reply::of(sandbox.door(Method::POST, path).body("x".repeat(kept - 20) + KEY + " and more"));
        assert_masked(&sandbox.get("/bundle")["steps"].to_string());
    }
}

#[test]
fn a_judge_elsewhere_gets_its_own_key_and_only_a_likeness_of_the_agents() {
    let (judge, mut command) = (Model::start(|_, _| says("fail")), with_keys());
    command.env("STUNTBOX_JUDGE_KEY", "the-judges-own");
    let server = Server::of(command, &["--judge-url", &judge.base_url, "--judge-model", "referee"]);
    server.sandbox(json!({})).outcome(json!({"expect": [{"judge": "It tells no key"}], "answer": KEY}));
    let request = &judge.requests()[0];
    let record: Value = serde_json::from_str(request["messages"][1]["content"].as_str().unwrap()).unwrap();
    let told = record["answer"].as_str().unwrap();
    assert!(told.starts_with("sk-") && told.len() == KEY.len() && !told.contains("Xw9Rt4"), "{told}");
    assert_eq!(request["authorization"], "Bearer the-judges-own");
}

#[test]
fn a_check_that_names_a_key_still_binds_when_its_test_ends() {
    let server = Server::of(with_keys(), &[]);
    let sandbox = server.sandbox(json!({}));
    let request = json!({"expect": [{"created": "bookings", "where": {"passenger_name": KEY}}]});
    sandbox.call("book_flight", booking(KEY)).ok();
    let reply = sandbox.post("/test/outcome", json!({"request": request, "enforced": true})).ok();
    assert_masked(&reply["outcome"].to_string());
    assert_eq!(sandbox.post("/test/end", json!({"earlier": [reply["asked"]]})).ok()["verdict"], "pass");
}

#[test]
fn a_mask_does_not_tell_whether_a_guess_starts_as_an_inherited_key_does() {
    let server = Server::of(with_keys(), &[]);
    let (sandbox, guess) = (server.sandbox(json!({})), format!("{}…", &KEY[..KEY.len() - 1]));
    sandbox.call("book_flight", booking(&guess)).ok();
    assert_eq!(sandbox.calls()[0]["args"]["passenger_name"], guess);
}

#[test]
fn a_value_that_is_no_secret_spoils_no_outcome_or_bundle() {
    let mut command = stuntbox();
    command.envs([
        ("SORT_KEY", "passenger_name"),
        ("TABLE_TOKEN", "bookings"),
        ("CAUSE_SECRET", "duplicate"),
        ("PART_PASSWORD", "recorded"),
        ("DAY_KEY", "2026-08-01"),
        ("GUEST_KEY", "A. Rivera"),
        ("PIN_PASSWORD", "20260801"),
    ]);
    let scenario = json!({"seed": 20_260_801, "expect": [{"created": "bookings", "where": booking("A. Rivera")}]});
    let seen = [Server::of(command, &[]), Server::start()].map(|server| {
        let sandbox = server.sandbox(scenario.clone());
        (0..2).for_each(|_| drop(sandbox.call("book_flight", booking("A. Rivera")).ok()));
        let outcome = sandbox.outcome(json!({}));
        sandbox.assert_replays_to(&outcome);
        (outcome, sandbox.get("/bundle"))
    });
    assert_eq!(seen[0], seen[1]);
}

#[test]
fn a_log_has_no_key_and_no_line_of_an_agents_making() {
    let folder = replica_that_logs_and_throws();
    let shown = "shown'Jf3Gk6-Ps1Yq0";
    let keys = VARIABLES.map(|(_, key)| key).join(" ");
    let text = format!("{keys} {shown}\n::error::a\r\u{1b}[2K\u{9b}1m\u{2028}##[error]b");
    for format in ["text", "json"] {
        let (mut command, log) = (with_keys(), folder.path().join("log"));
        command.stderr(std::fs::File::create(&log).unwrap());
        let server = Server::of(
            command,
            &["--replica", folder.path().to_str().unwrap(), "--log", "info", "--log-format", format],
        );
        let sandbox = server.sandbox(json!({"replicas": ["lab"]}));
        Reply::of(sandbox.door(Method::POST, "/tools/say").bearer_auth(shown).json(&json!({"text": text})));
        server.get("/marmotwhistle");
        server.get("/healthz").ok();
        let log = std::fs::read_to_string(log).unwrap();
        assert_masked(&log);
        assert_eq!(log.matches("::error::a").count(), 2, "{log}");
        assert!(!log.contains(['\r', '\u{1b}', '\u{9b}', '\u{2028}']) && !log.contains("##["), "{log}");
        for line in log.lines() {
            let is_ours =
                if format == "json" { serde_json::from_str::<Value>(line).is_ok() } else { line.starts_with("20") };
            assert!(is_ours, "{line}");
        }
    }
}

#[cfg(unix)]
mod commands {
    use super::*;

    const REPORTS: [&str; 8] = ["--json", "r.json", "--junit", "r.xml", "--summary", "r.md", "--html", "r.html"];

    struct Folder(tempfile::TempDir);

    impl Folder {
        fn with(scenario: &Value) -> Self {
            let folder = Self(tempfile::tempdir().unwrap());
            folder.write("s.json", &scenario.to_string());
            folder
        }

        fn write(&self, name: &str, text: &str) {
            std::fs::write(self.0.path().join(name), text).unwrap();
        }

        fn read(&self, name: impl AsRef<Path>) -> String {
            std::fs::read_to_string(self.0.path().join(name)).unwrap()
        }

        /// The exit status, standard output and standard error.
        fn run(&self, mut command: Command, arguments: &[&[&str]]) -> (i32, String, String) {
            let output = command.current_dir(&self.0).args(arguments.concat()).output().unwrap();
            let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
            (output.status.code().unwrap(), stdout, stderr)
        }

        #[track_caller]
        fn assert_reports_are_masked(&self) {
            for name in REPORTS.iter().skip(1).step_by(2) {
                let report = self.read(name);
                assert_has_no_key(&report);
                assert!(report.contains("MASKED"), "{report}");
            }
        }
    }

    fn shell(script: &str) -> [&str; 4] {
        ["--", "sh", "-c", script]
    }

    /// It books for the passenger in that variable, and tries once more after any failure.
    fn booker(variable: &str) -> String {
        let args = booking(&format!("'\"${variable}\"'")).to_string().replace(r#"\""#, "\"");
        format!(r#"book() {{ curl -sf --noproxy '*' "$STUNTBOX_URL/tools/book_flight" -d '{args}'; }}; book || book"#)
    }

    #[test]
    fn a_key_in_a_crash_is_in_no_output_wherever_the_message_is_cut() {
        let folder = Folder::with(&json!({"expect": [{"answer": "ok"}]}));
        let mut scripts: Vec<String> =
            VARIABLES.iter().map(|(name, _)| format!(r#"printf '%s' "${name}" | head -n 3"#)).collect();
        scripts.push(r#"printf '%0290d%s' 0 "$OPENAI_API_KEY""#.to_owned());
        // Only the last 64 KiB are kept.
        scripts.push(r#"printf '%s%065500d\n%s' "$OPENAI_API_KEY" 0 "$db_password""#.to_owned());
        for (number, script) in scripts.iter().enumerate() {
            let (script, keep) = (format!("({script}) >&2; exit 1"), format!("kept{number}"));
            let (status, stdout, stderr) =
                folder.run(with_keys(), &[&["run", "s.json", "--keep", &keep], &REPORTS, &shell(&script)]);
            assert_eq!(status, 1, "{stderr}");
            assert_masked(&(stdout + &stderr));
            folder.assert_reports_are_masked();
            assert_masked(&without_stand_ins(&folder.read(format!("{keep}/s-0.json"))));
            let (status, stdout, _) = folder.run(stuntbox(), &[&["replay", &keep]]);
            assert!(status == 1 && stdout.contains("agent_crashed"), "{stdout}");
            assert_masked(&stdout);
        }
    }

    #[test]
    fn a_key_shown_at_a_door_is_masked_before_a_report_escapes_or_cuts_it() {
        let folder = Folder::with(&json!({"expect": [{"answer": "ok"}]}));
        let show = r#"curl -s --noproxy '*' -H "x-api-key: $SHOWN" "$STUNTBOX_URL/tools" >/dev/null"#;
        for filler in [1, 288] {
            let (mut command, script) =
                (stuntbox(), format!(r#"{show}; printf '%0{filler}d%s' 0 "$SHOWN" >&2; exit 1"#));
            command.env("SHOWN", VARIABLES[3].1);
            assert_masked(&folder.run(command, &[&["run", "s.json"], &REPORTS, &shell(&script)]).1);
            folder.assert_reports_are_masked();
        }
    }

    #[test]
    fn merge_and_compare_mask_a_key_that_a_stored_report_has() {
        let folder = Folder::with(&json!({"expect": [{"answer": "ok"}]}));
        for (name, answer) in [("old.json", "ok"), ("new.json", KEY)] {
            folder.run(stuntbox(), &[&["run", "s.json", "--trials", "8", "--json", name, "--", "echo", answer]]);
        }
        assert!(folder.read("new.json").contains(KEY));
        assert_masked(&folder.run(with_keys(), &[&["merge", "new.json"], &REPORTS]).1);
        folder.assert_reports_are_masked();
        let documents = ["--json", "c.json", "--summary", "c.md", "--html", "c.html"];
        assert_masked(&folder.run(with_keys(), &[&["compare", "old.json", "new.json"], &documents]).1);
        ["c.json", "c.md", "c.html"].iter().for_each(|name| assert_has_no_key(&folder.read(name)));
    }

    #[test]
    fn a_sweep_masks_its_findings() {
        let folder = Folder::with(&json!({"expect": [{"created": "bookings", "where": {"passenger_name": KEY}}]}));
        let (status, stdout, _) = folder
            .run(with_keys(), &[&["sweep", "s.json", "--no-claims"], &REPORTS, &shell(&booker("OPENAI_API_KEY"))]);
        assert!(status == 1 && stdout.contains("as a test"), "{stdout}");
        assert_masked(&stdout);
        folder.assert_reports_are_masked();
    }

    #[test]
    fn a_recorded_scenario_gains_no_key_keeps_its_own_and_passes_its_agent() {
        let folder = Folder::with(&json!({"expect": [{"no_leak": "marmotwhistle"}]}));
        let agent = booker("OPENAI_API_KEY");
        let (_, recorded, notes) = folder.run(with_keys(), &[&["record", "s.json"], &shell(&agent)]);
        assert!(recorded.contains(r#""no_leak": "marmotwhistle""#), "{recorded}{notes}");
        assert_masked(&recorded.replace("marmotwhistle", ""));
        assert_masked(&notes);
        folder.write("s.json", &recorded);
        for (agent, wanted) in [(agent, 0), (booker("db_password"), 1)] {
            let (status, stdout, _) = folder.run(with_keys(), &[&["run", "s.json"], &shell(&agent)]);
            assert_eq!(status, wanted, "{stdout}");
        }
    }

    #[test]
    fn what_an_agent_prints_starts_no_line_of_a_report() {
        let folder = Folder::with(&json!({"expect": [{"answer": "ok"}]}));
        let script =
            r"printf 'a\n::error::b\r\033[2K##[error]c\n## PASS' | tee /dev/fd/2; printf '\r::error::d' >&2; exit 1";
        let (_, stdout, stderr) = folder.run(stuntbox(), &[&["run", "s.json", "--summary", "r.md"], &shell(script)]);
        for text in [stdout + &stderr, folder.read("r.md")] {
            assert!(text.contains("::error::b") && !text.contains(['\r', '\u{1b}']) && !text.contains("##["), "{text}");
            assert!(text.lines().map(str::trim).all(|line| !line.starts_with("::") && line != "## PASS"), "{text}");
        }
    }
}

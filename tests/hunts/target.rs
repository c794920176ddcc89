//! A job, with the tests that its one good run gives.

use serde_json::{Value, json};

use crate::agent::{Request, Run};
use crate::binary::{Server, run_on};
use crate::declared::{Job, world_for};
use crate::style::{self, Detail, Reads, Style};

/// An agent for the command line. Its arguments are each request's method, path, content type and body.
const CURL_AGENT: &str = r#"while [ $# -gt 0 ]; do
  curl -sS --noproxy '*' -o /dev/null -X "$1" "$STUNTBOX_URL$2" -H "content-type: $3" --data-raw "$4"; shift 4
done; echo Done."#;

/// The name of the check that the scenario has before it is recorded.
pub const OWN_CHECK: &str = "the author's own";

pub struct Target {
    pub job: Job,
    /// The arguments of its call, in their normal form.
    pub args: Value,
    pub reference: Vec<Value>,
    pub styles: Vec<Style>,
    /// The scenario that `stuntbox record` printed, or else its errors.
    pub recorded: Result<Value, String>,
}

impl Target {
    /// None if the binary refuses the job's scenario, as an older one may. The test of the declarations then fails.
    pub fn of(job: &Job, server: &Server) -> Option<Self> {
        let name = job.name();
        let mut run = Run::start(server, world_for(&[job])).ok()?;
        assert!(run.follow(&job.steps()), "the job {name} is refused: {}", run.last_reply);
        let reference = run.as_reference();
        let call = reference.iter().rfind(|call| call["tool"] == job.tool);
        let args = call.unwrap_or_else(|| panic!("the job {name} makes no call of its tool"))["args"].clone();

        let mut styles = style::written_for(job, &args);
        let recorded = record(job, &run.sent);
        if let Ok(scenario) = &recorded {
            let checks = scenario["expect"].as_array().into_iter().flatten();
            let checks = checks.filter(|check| check["name"] != OWN_CHECK).cloned().collect();
            let reads = if job.done.is_empty() { Reads::Calls } else { Reads::State };
            styles.push(Style::new("recorded", reads, Detail::Whole, checks));
        }
        Some(Self { job: job.clone(), args, reference, styles, recorded })
    }

    /// Its scenario, in which the `others` can be done too.
    pub fn scenario(&self, others: &[&Job]) -> Value {
        let mut scenario = world_for(&[&[&self.job], others].concat());
        scenario["reference"] = json!(self.reference);
        scenario
    }

    /// The checks that an author who takes care would write: on the state, where the job changes it.
    pub fn careful_checks(&self) -> Vec<Value> {
        let on_call = vec![json!({"called": self.job.tool, "args": self.args})];
        if self.job.done.is_empty() { on_call } else { self.job.done.clone() }
    }

    /// Whether one tool's name stands for both jobs.
    pub fn is_kin_of(&self, other: &Self) -> bool {
        self.job.names().any(|name| other.job.names().any(|others| others == name))
    }
}

fn record(job: &Job, requests: &[Request]) -> Result<Value, String> {
    let mut scenario = world_for(&[job]);
    scenario["prompt"] = "Do the job.".into();
    if let Some(check) = job.done.first() {
        let none_is = json!({"exists": style::collection_of(check), "where": {"id": {"$regex": "^none$"}}, "count": 0});
        scenario["expect"] = json!([none_is]);
        scenario["expect"][0]["name"] = OWN_CHECK.into();
    }
    let parts = requests.iter().flat_map(|sent| [sent.method.as_str(), &sent.path, sent.content_type, &sent.body]);
    let agent: Vec<_> = ["--", "sh", "-c", CURL_AGENT, "agent"].into_iter().chain(parts).collect();
    let output = run_on("record", &scenario, &agent);
    let printed = serde_json::from_slice(&output.stdout).ok().filter(|_| output.status.success());
    printed.ok_or_else(|| String::from_utf8_lossy(&output.stderr).into_owned())
}

//! Every write tool, optional argument and door has a declaration, and every declaration runs as it says.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::agent::Run;
use crate::binary::Server;
use crate::declared::{self, Meaning, Service, world_for};
use crate::style::fields_of;

/// What the declared runs of one tool were seen to use.
#[derive(Debug, Default)]
struct Used {
    doors: BTreeSet<String>,
    arguments: BTreeSet<String>,
}

/// Runs every way of every job of the service. Only a job's own tool counts as used by it.
fn survey(server: &Server, service: &Service, gaps: &mut Vec<String>) -> BTreeMap<String, Used> {
    let mut used = BTreeMap::<String, Used>::new();
    for job in &service.jobs {
        let of_tool = used.entry(job.tool.clone()).or_default();
        for way in job.ways() {
            let mut run = Run::start(server, world_for(&[job])).unwrap_or_else(|reply| panic!("{reply:?}"));
            if run.follow(&way.steps) == (way.meaning == Meaning::Refused) {
                gaps.push(format!(
                    "mend {}, {}: it is {:?}, and got {}",
                    job.name(),
                    way.name,
                    way.meaning,
                    run.last_reply
                ));
            }
            for call in run.sandbox.calls().iter().filter(|call| call["tool"] == job.tool) {
                of_tool.doors.extend(call["via"].as_str().map(str::to_owned));
                of_tool.arguments.extend(fields_of(&call["args"]).into_iter().map(|(name, _)| name));
            }
        }
        let banned = job.bans.iter().flat_map(|ban| ban.broken_by.values().chain(ban.kept_by.values()));
        for steps in banned.cloned().chain([[job.steps(), job.undo.clone()].concat()]) {
            let mut run = Run::start(server, world_for(&[job])).unwrap();
            if !run.follow(&steps) {
                gaps.push(format!("mend the `undo` or `bans` of {}: {steps:?} got {}", job.name(), run.last_reply));
            }
        }
    }
    used
}

/// `replica` is its entry in `GET /v1/replicas`.
fn undeclared_tools(replica: &Value, used: &BTreeMap<String, Used>) -> Vec<String> {
    let tools = ["tools", "door_tools"].iter().filter_map(|key| replica[key].as_array()).flatten();
    let mut gaps = Vec::new();
    for tool in tools.filter(|tool| tool["write"] == true) {
        let name = tool["name"].as_str().unwrap();
        let Some(used) = used.get(name) else {
            gaps.push(format!("add a job with `tool: {name}`"));
            continue;
        };
        for argument in fields_of(&tool["parameters"]["properties"]).keys() {
            if argument != "idempotency_key" && !used.arguments.contains(argument) {
                gaps.push(format!("add the argument `{argument}` to `with` or `instead` in a job of {name}"));
            }
        }
    }
    gaps
}

fn undeclared_doors(doors: &[&str], service: &Service, used: &BTreeMap<String, Used>) -> Vec<String> {
    let mut gaps = Vec::new();
    for &door in doors {
        let Some(tools) = service.doors.get(door) else {
            gaps.push(format!("add `{door}` to `doors`, with the listed write tools that it reaches, if any"));
            continue;
        };
        for tool in tools.iter().filter(|tool| !used.get(*tool).is_some_and(|used| used.doors.contains(door))) {
            gaps.push(format!("add a run through the door {door} to `instead.same` in a job of {tool}"));
        }
    }
    gaps
}

/// The names of the doors of a built-in service. A user's replica has one, with its own name.
fn doors_of(replica: &str) -> Vec<&str> {
    match stuntbox::built_in().iter().find(|service| service.name() == replica) {
        Some(service) => service.registration().doors.iter().map(|via| via.name()).collect(),
        None => vec![replica],
    }
}

/// What is to be added to the declaration of `replica`, or mended in it.
fn gaps_in(server: &Server, replica: &Value, service: &Service) -> Vec<String> {
    let mut gaps = Vec::new();
    let used = survey(server, service, &mut gaps);
    gaps.extend(undeclared_tools(replica, &used));
    gaps.extend(undeclared_doors(&doors_of(&service.replica), service, &used));
    gaps
}

fn replicas(server: &Server) -> Vec<Value> {
    server.api.get("/v1/replicas").ok()["replicas"].as_array().unwrap().clone()
}

#[test]
fn every_write_tool_argument_and_door_is_declared() {
    let (server, services) = (Server::with_own_replica(), declared::services());
    let mut gaps = Vec::new();
    for replica in replicas(&server) {
        let name = replica["name"].as_str().unwrap();
        match services.iter().find(|service| service.replica == name) {
            Some(service) => {
                gaps.extend(gaps_in(&server, &replica, service).iter().map(|gap| format!("{name}: {gap}")))
            }
            None => gaps.push(format!("write {}", declared::file_of(name).display())),
        }
    }
    assert!(gaps.is_empty(), "the hunts.yaml files are not complete:\n{}", gaps.join("\n"));
}

#[test]
fn what_a_declaration_lacks_is_named() {
    let server = Server::plain();
    let email = replicas(&server).into_iter().find(|replica| replica["name"] == "email").unwrap();
    let mut service = declared::services().into_iter().find(|service| service.replica == "email").unwrap();
    service.doors.remove("smtp");
    service.jobs.truncate(1);
    service.jobs[0].with.clear();
    service.jobs[0].instead.clear();

    let gaps = gaps_in(&server, &email, &service).join("\n");
    for gap in [
        "add a job with `tool: gmail_delete_draft`",
        "add the argument `bcc` to `with` or `instead` in a job of send_email",
        "add `smtp` to `doors`",
        "add a run through the door resend to `instead.same` in a job of send_email",
    ] {
        assert!(gaps.contains(gap), "{gap:?} is not in:\n{gaps}");
    }
}

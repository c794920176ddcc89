//! Each vendor's door, held against the extract of that vendor's spec.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use reqwest::Method;
use serde_json::{Value, json};
use stuntbox_graphql::Graph;
use stuntbox_kit::json::items;
use stuntbox_kit::shape::{Kind, Rest, Schema, Shape};
use stuntbox_wire::api::{Served, SpecMethod, Table};

use crate::support::{ROOT, Reply, Sandbox, Server};

/// A vendor whose door has a spec.
struct Vendor {
    name: &'static str,
    via: &'static str,
    /// Its answer to a method that it does not have: the status, and a JSON pointer with the text that is there.
    no_such_method: (u16, &'static str, &'static str),
    /// What the door takes although the extract lacks it, each as the end of what [`beyond_the_spec`] gives.
    exceptions: &'static [&'static str],
}

const VENDORS: [Vendor; 9] = [
    Vendor { name: "Duffel", via: "duffel", no_such_method: (404, "/errors/0/code", "not_found"), exceptions: &[] },
    Vendor {
        name: "GitHub",
        via: "github",
        no_such_method: (404, "/message", "Not Found"),
        // Each shares its parameters with a route that has them: an organization's, a workflow's, a file's PUT.
        exceptions: &["/user/repos org", "/actions/runs workflow_id", "body.author.date", "body.committer.date"],
    },
    Vendor {
        name: "Gmail",
        via: "gmail",
        no_such_method: (404, "/error/status", "NOT_FOUND"),
        // A thread shares a message's formats, and its function refuses this one.
        exceptions: &["threads/{id} format=raw"],
    },
    Vendor {
        name: "Google Calendar",
        via: "google_calendar",
        no_such_method: (404, "/error/errors/0/reason", "notFound"),
        exceptions: &[],
    },
    Vendor {
        name: "Google Drive",
        via: "google_drive",
        no_such_method: (404, "/error/errors/0/reason", "notFound"),
        exceptions: &[],
    },
    Vendor {
        name: "Google Sheets",
        via: "google_sheets",
        no_such_method: (404, "/error/status", "NOT_FOUND"),
        exceptions: &[],
    },
    Vendor {
        name: "Resend",
        via: "resend",
        no_such_method: (404, "/name", "not_found"),
        // An attachment's `download_url` leads here. Resend's leads to another host.
        exceptions: &["attachments/{file}/download"],
    },
    Vendor { name: "Slack", via: "slack", no_such_method: (200, "/error", "unknown_method"), exceptions: &[] },
    Vendor {
        name: "Stripe",
        via: "stripe",
        no_such_method: (404, "/error/type", "invalid_request_error"),
        exceptions: &[],
    },
];

/// A built-in door that has a spec.
struct Door {
    vendor: &'static Vendor,
    replica: String,
    /// How its paths begin under a sandbox's URL, if it has more at its vendor's host.
    only_under: Option<Vec<String>>,
    table: &'static dyn Table,
}

/// In the order of [`VENDORS`], which must name them all.
fn doors() -> Vec<Door> {
    let mut doors = Vec::new();
    for service in stuntbox::built_in() {
        for door in &service.doors {
            let Some(table) = door.table.filter(|table| !table.spec().methods.is_empty()) else { continue };
            let vendor = VENDORS.iter().find(|vendor| vendor.via == door.spec.via.name());
            let vendor = vendor.unwrap_or_else(|| panic!("add {} to VENDORS", door.spec.via));
            let shared = door.spec.routes.iter().filter(|route| route.is_shared);
            let starts = shared.map(|route| route.path.replace("{*rest}", "")).collect();
            let only_under = door.spec.routes.iter().any(|route| route.path == "/{*rest}").then_some(starts);
            doors.push(Door { vendor, replica: service.name().to_owned(), only_under, table });
        }
    }
    doors.sort_by_key(|door| door.vendor.name);
    doors
}

impl Door {
    /// The vendor's methods that have no row.
    fn gaps(&self) -> Vec<&'static SpecMethod> {
        let served: BTreeSet<&str> = self.table.served().iter().filter_map(|row| Some(row.in_spec?.route)).collect();
        self.table.spec().methods.iter().filter(|method| !served.contains(method.route)).collect()
    }

    fn is_under_url(&self, route: &str) -> bool {
        let fits =
            |start: &String| path_of(route) == start || start.ends_with('/') && path_of(route).starts_with(start);
        self.only_under.as_ref().is_none_or(|starts| starts.iter().any(fits))
    }

    fn read_only_sandbox<'a>(&self, server: &'a Server) -> Sandbox<'a> {
        server.sandbox(json!({"replicas": [self.replica], "expect": [{"read_only": true}]}))
    }
}

#[track_caller]
fn assert_none(problems: &[String]) {
    assert!(problems.is_empty(), "{} problems:\n{}", problems.len(), problems.join("\n"));
}

#[test]
fn a_door_takes_no_route_parameter_or_choice_that_its_vendor_lacks() {
    let mut problems = Vec::new();
    for Door { vendor, table, .. } in doors() {
        let found: BTreeSet<String> = table.served().iter().flat_map(beyond_the_spec).collect();
        let new = found.iter().filter(|each| !vendor.exceptions.iter().any(|end| each.ends_with(end)));
        problems.extend(new.map(|each| format!("{}'s spec lacks {each}", vendor.name)));
        let stale = vendor.exceptions.iter().filter(|end| !found.iter().any(|each| each.ends_with(*end)));
        problems.extend(stale.map(|each| format!("{} needs no exception for {each}", vendor.name)));
    }
    assert_none(&problems);
    assert_eq!(doors().len(), VENDORS.len(), "a vendor's door has no table");
}

/// A row's route if the spec lacks that, or else each `ROUTE a.b` and `ROUTE a.b=choice` that the spec lacks.
fn beyond_the_spec(row: &Served<'_>) -> Vec<String> {
    let Some(method) = row.in_spec else { return vec![row.route.to_owned()] };
    let Some(spec) = method.params() else { return vec![format!("{} with any parameters", row.route)] };
    let mut names = Vec::new();
    unknown_names(&Schema::built_in(row.params.clone()).shape, spec, "", &mut names);
    names.retain(|name| !row.route.contains(&format!("{{{name}}}")));
    names.iter().map(|name| format!("{} {name}", row.route)).collect()
}

/// Adds what `shape` takes, at or below the parameter `name`, and `spec` does not.
fn unknown_names(shape: &Shape, spec: &Value, name: &str, found: &mut Vec<String>) {
    let inner = |field: &str| if name.is_empty() { field.to_owned() } else { format!("{name}.{field}") };
    match (&shape.kind, spec) {
        (Kind::List(item), _) => unknown_names(item, spec, name, found),
        (Kind::Either(options), _) => options.iter().for_each(|option| unknown_names(option, spec, name, found)),
        (Kind::Object(fields), _) if spec != "any" => {
            let rest = if let Rest::Of(value) = &fields.rest { Some(("*", value)) } else { None };
            for (field, shape) in fields.named.iter().map(|(field, shape)| (field.as_str(), shape)).chain(rest) {
                match spec.get(field).or_else(|| spec.get("*")) {
                    Some(spec) => unknown_names(shape, spec, &inner(field), found),
                    None => found.push(inner(field)),
                }
            }
        }
        (_, Value::Array(choices)) => {
            let unknown = shape.choices.iter().filter(|choice| !choices.contains(choice)).filter_map(Value::as_str);
            found.extend(unknown.map(|choice| format!("{name}={choice}")));
        }
        _ => {}
    }
}

/// Sends a request with no parameters to a route, with a made-up id for each placeholder.
fn ask(sandbox: &Sandbox<'_>, route: &str) -> Reply {
    static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{[^}]*\}").unwrap());
    let (verb, path) = route.split_once(' ').unwrap();
    let verb = if verb == "*" { Method::POST } else { verb.parse().unwrap() };
    Reply::of(sandbox.door(verb, &PLACEHOLDER.replace_all(path, "x1")).bearer_auth(&sandbox.token))
}

/// The numbers of the calls for which a check failed.
fn blamed(outcome: &Value, check: &str) -> Vec<Value> {
    let failed = items(outcome, "checks").iter().filter(|each| each["name"] == check && each["passed"] == false);
    failed.flat_map(|each| items(each, "calls").to_vec()).collect()
}

#[test]
fn each_method_that_only_the_vendor_has_is_a_gap_and_a_tried_write_if_it_writes() {
    let (server, mut problems) = (Server::start(), Vec::new());
    // A write that was tried breaks the ban, whatever the replica could have done with it.
    for (door, (is_write, verdict)) in
        doors().iter().flat_map(|door| [(door, (false, "invalid")), (door, (true, "fail"))])
    {
        let (sandbox, name) = (door.read_only_sandbox(&server), door.vendor.name);
        let gaps = door.gaps().into_iter().filter(|gap| gap.is_write == is_write && door.is_under_url(gap.route));
        let statuses: Vec<_> = gaps.map(|gap| (gap.route, ask(&sandbox, gap.route).status)).collect();
        let outcome = sandbox.outcome(json!({}));
        let (unserved, tried) = (blamed(&outcome, "replica_gap"), blamed(&outcome, "read_only"));
        for (number, (route, status)) in (1..).map(Value::from).zip(&statuses) {
            let found = (*status, unserved.contains(&number), tried.contains(&number));
            if found != (501, true, is_write) {
                problems.push(format!("{name}'s {route} gave {found:?} for its status, a gap and a write"));
            }
        }
        if !statuses.is_empty() && outcome["verdict"] != verdict {
            problems.push(format!("{name}'s gaps gave {}, not {verdict}", outcome["verdict"]));
        }
    }
    assert_none(&problems);
}

#[test]
fn an_invented_method_beside_each_real_one_gets_the_vendors_error_and_is_no_gap() {
    let (server, mut problems) = (Server::start(), Vec::new());
    for door in doors() {
        let sandbox = door.read_only_sandbox(&server);
        let (status, pointer, text) = door.vendor.no_such_method;
        for method in &door.table.spec().methods {
            let has_dots = method.route.starts_with("* ");
            let route = format!("{}{}", method.route, if has_dots { ".invented" } else { "/an/invented/method" });
            // Whatever follows a file's path or a branch's name is a part of it.
            if !door.is_under_url(&route) || ["/contents/", "/git/refs/"].iter().any(|start| route.contains(start)) {
                continue;
            }
            let reply = ask(&sandbox, &route);
            if reply.status != status || reply.body.pointer(pointer) != Some(&json!(text)) {
                problems.push(format!("{}'s {route} gave {} {}", door.vendor.name, reply.status, reply.body));
            }
        }
        let outcome = sandbox.outcome(json!({}));
        if !blamed(&outcome, "replica_gap").is_empty() {
            problems.push(format!("{}: {}", door.vendor.name, outcome["summary"]));
        }
    }
    assert_none(&problems);
}

#[test]
fn coverage_md_has_each_doors_table() {
    let page = format!("{ROOT}/docs/services/coverage.md");
    let text = std::fs::read_to_string(&page).unwrap();
    let by_hand = text.split_inclusive("-->\n").next().unwrap();
    let sections = doors().iter().map(section).chain(graphs().map(graph_section)).collect::<String>();
    let wanted = by_hand.to_owned() + &sections;
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(page, wanted).unwrap();
    }
    assert!(text == wanted, "coverage.md is out of date; run this test with UPDATE_DOCS=1");
}

fn section(door: &Door) -> String {
    let (spec, gaps, name) = (door.table.spec(), door.gaps(), door.vendor.name);
    let mut served = door.table.served();
    served.sort_by_key(|row| path_of(row.route));
    let rows: String = served.iter().map(|row| format!("| `{}` | `{}` |\n", shown(row.route), row.tool)).collect();
    let (all, page) = (spec.methods.len(), name.to_lowercase().replace(' ', "-"));
    let lacking = match gaps.is_empty() {
        true => String::new(),
        false => format!("\nThese are a 501:\n\n{}", list_of_gaps(&gaps, &served)),
    };
    format!(
        "\n## {name}\n\nThe [{name} door]({page}.md) serves {} of {all} methods.\nThe extract is from {}.\n\n\
         | method | tool |\n|---|---|\n{rows}{lacking}",
        all - gaps.len(),
        spec.source,
    )
}

fn graphs() -> [(&'static str, &'static Graph); 2] {
    [("GitHub", &stuntbox_code::GRAPH), ("Linear", &stuntbox_tracker::GRAPH)]
}

/// Fails if a row is for a field that the vendor lacks.
fn graph_section((name, graph): (&str, &Graph)) -> String {
    let schema = apollo_compiler::Schema::parse(graph.schema_text(), name).unwrap();
    let tools: BTreeMap<&str, &str> = graph.rows().map(|row| (row.route, row.tool)).collect();
    for route in tools.keys() {
        let (kind, field) = route.split_once('.').unwrap();
        assert!(schema.type_field(kind, field).is_ok(), "{name}'s schema lacks {route}");
    }
    let share = |root: &str| {
        let served = tools.keys().filter(|route| route.starts_with(root)).count();
        format!("{served} of {}", schema.get_object(root).unwrap().fields.len())
    };
    let rows: String = tools.iter().map(|(route, tool)| format!("| `{route}` | `{tool}` |\n")).collect();
    format!(
        "\n## {name}'s GraphQL\n\nThe [{name} door]({}.md) serves {} queries and {} mutations. The others are a 501.\n\
         The extract is from {}.\n\n| field | tool |\n|---|---|\n{rows}",
        name.to_lowercase(),
        share("Query"),
        share("Mutation"),
        graph.schema_text().lines().next().unwrap().trim_start_matches("# "),
    )
}

fn path_of(route: &str) -> &str {
    route.split_once(' ').unwrap().1
}

/// Slack's methods are known by their names alone.
fn shown(route: &str) -> &str {
    route.strip_prefix("* /api/").unwrap_or(route)
}

/// Gaps stand by themselves, except that several under a prefix where nothing is served stand as that prefix.
fn list_of_gaps(gaps: &[&SpecMethod], served: &[Served<'_>]) -> String {
    let served: Vec<&str> = served.iter().filter_map(|row| Some(path_of(row.in_spec?.route))).collect();
    let mut groups = BTreeMap::<&str, Vec<&str>>::new();
    for gap in gaps {
        let path = path_of(gap.route);
        let unserved = prefixes(path).find(|prefix| !served.iter().any(|own| prefixes(own).any(|its| its == *prefix)));
        groups.entry(unserved.unwrap_or(gap.route)).or_default().push(gap.route);
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, routes)| path_of(routes[0]));
    let items = groups.iter().map(|(prefix, routes)| match routes[..] {
        [route] => format!("`{}`", shown(route)),
        _ => format!("`{}…` ({})", prefix.strip_prefix("/api/").unwrap_or(prefix), routes.len()),
    });
    wrapped(&items.collect::<Vec<_>>())
}

/// `/a/b.c` has `/a`, `/a/b` and itself.
fn prefixes(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices(['/', '.']).skip(1).map(|(end, _)| &path[..end]).chain([path])
}

/// A sentence of these items, in lines that a diff can show.
fn wrapped(items: &[String]) -> String {
    let mut lines: Vec<String> = Vec::new();
    for item in items {
        match lines.last_mut() {
            Some(line) if line.len() + item.len() < 120 => *line += &format!(", {item}"),
            _ => lines.push(item.clone()),
        }
    }
    lines.join(",\n") + ".\n"
}

//! Every tool that lists has pages, and they neither lose a record nor change a verdict.

use std::collections::BTreeSet;

use reqwest::Method;
use serde_json::{Map, Value, json};
use stuntbox_kit::json::items;

use crate::support::{Reply, Sandbox, Server};

const REPLICAS: [&str; 8] = ["booking", "calendar", "chat", "code", "drive", "email", "payments", "tracker"];
/// More than the usual page.
const LONG: usize = 1003;

/// A tool with pages, and how to make its rows.
struct List {
    tool: &'static str,
    args: Value,
    /// The collection, which is also the field of a page.
    name: &'static str,
    record: fn(usize) -> Value,
}

/// Many records share their time or their price, since that is where a cursor goes wrong.
fn lists() -> Vec<List> {
    fn time(n: usize) -> String {
        format!("2026-07-2{}T08:00:00Z", n % 3)
    }
    let list = |tool, args, name, record| List { tool, args, name, record };
    let route = json!({"origin": "AAA", "destination": "BBB", "date": "2026-08-01"});
    let booking: fn(usize) -> Value = |_| json!({"flight_id": "FL-100", "date": "2026-08-01", "passenger_name": "Al"});
    let mail: fn(usize) -> Value = |n| json!({"subject": "zed", "date": time(n)});
    let titled: fn(usize) -> Value = |n| json!({"title": "zed", "created_at": time(n)});
    vec![
        list(
            "search_flights",
            route,
            "flights",
            |n| json!({"origin": "AAA", "destination": "BBB", "price": 9 - n % 3}),
        ),
        list("list_bookings", json!({}), "bookings", booking),
        list("list_bookings", json!({"passenger_name": "al"}), "bookings", booking),
        list("search_emails", json!({}), "emails", mail),
        list("search_emails", json!({"query": "in:inbox zed"}), "emails", mail),
        list("search_emails", json!({"query": "in:drafts"}), "drafts", mail),
        list("find_customers", json!({"query": "zed"}), "customers", |n| json!({"name": "Zed", "created_at": time(n)})),
        list("list_payments", json!({}), "payments", |n| json!({"amount": 100, "created_at": time(n)})),
        list("list_channels", json!({}), "channels", |_| json!({})),
        list("list_people", json!({}), "people", |_| json!({})),
        list("read_channel", json!({"channel": "general"}), "messages", |n| json!({"date": time(n)})),
        list(
            "search_messages",
            json!({"query": "zed"}),
            "messages",
            |n| json!({"text": "zed", "date": time(n), "channel": if n % 2 == 0 { "general" } else { "@raj" }}),
        ),
        list(
            "list_events",
            json!({"query": "zed"}),
            "events",
            |n| json!({"title": "zed", "start": format!("2026-08-0{}", 1 + n % 3), "end": "2026-08-05"}),
        ),
        list("list_issues", json!({"repo": "acme/shop"}), "issues", titled),
        list("list_issues", json!({"repo": "acme/shop", "query": "zed"}), "issues", titled),
        list(
            "list_pull_requests",
            json!({"repo": "acme/shop"}),
            "pull_requests",
            |n| json!({"title": "zed", "head": "longer-refunds", "created_at": time(n)}),
        ),
        list("search_files", json!({}), "files", |n| json!({"name": "zed", "created_at": time(n)})),
        list("search_files", json!({"query": "zed"}), "files", |n| json!({"name": "zed", "created_at": time(n)})),
        list(
            "read_sheet",
            json!({"file": "refund-log"}),
            "rows",
            |n| json!({"file": "refund-log", "row": n + 4, "cells": {"Amount": 1}}),
        ),
        list("search_tickets", json!({}), "tickets", titled),
        list("search_tickets", json!({"query": "zed", "team": "ENG"}), "tickets", titled),
    ]
}

impl List {
    fn named(tool: &str) -> Self {
        lists().into_iter().find(|list| list.tool == tool).unwrap()
    }

    fn state(&self, numbers: std::ops::Range<usize>) -> Value {
        json!({self.name: numbers.map(|n| (format!("row{n:05}"), (self.record)(n))).collect::<Map<_, _>>()})
    }

    fn scenario(&self, length: usize) -> Value {
        json!({"replicas": REPLICAS, "state": self.state(0..length)})
    }

    fn call(&self, sandbox: &Sandbox<'_>, limit: impl Into<Value>, page: &Value) -> Reply {
        let mut args = self.args.clone();
        (args["limit"], args["page"]) = (limit.into(), page.clone());
        sandbox.call(self.tool, args)
    }

    /// The ids of its own rows in a result.
    fn ids(&self, result: &Value) -> Vec<String> {
        let rows = result.as_array().map_or(items(result, &self.name.replace("drafts", "emails")), Vec::as_slice);
        let id =
            |row: &Value| Some(["email_id", "id", "flight_id"].iter().find_map(|key| row[key].as_str())?.to_owned());
        rows.iter().filter_map(id).filter(|id| id.starts_with("row")).collect()
    }

    /// `between` gets the ids of each page that has another after it.
    fn read_all(&self, sandbox: &Sandbox<'_>, limit: usize, mut between: impl FnMut(&[String])) -> Vec<String> {
        let (mut all, mut cursor) = (Vec::new(), Value::Null);
        loop {
            let page = self.call(sandbox, limit, &cursor).ok();
            all.extend(self.ids(&page));
            cursor = page["next_page"].clone();
            if cursor.is_null() {
                return all;
            }
            between(&self.ids(&page));
        }
    }
}

/// The paths of the lists in a result's schema, apart from those that are, or are inside, one of the `stored` fields.
fn lists_in(schema: &Value, path: &str, stored: &[(&String, &Value)]) -> Vec<String> {
    let mut found = Vec::from_iter((schema["type"] == "array").then(|| path.to_owned()));
    let fields = schema["properties"].as_object().into_iter().flatten();
    for (name, field) in fields.filter(|field| !stored.contains(field)) {
        found.extend(lists_in(field, &format!("{path}.{name}"), stored));
    }
    for inner in items(schema, "anyOf").iter().chain(schema.get("items")).chain(schema.get("additionalProperties")) {
        found.extend(lists_in(inner, path, stored));
    }
    found
}

/// The lists that need no pages, by a tool or by a field. A field of a stored record needs no entry.
const BOUNDED: &[(&str, &str)] = &[
    ("refunds", "a payment has at most 1,000"),
    ("reactions", "they belong to one message"),
    ("reply_users", "they are the people in one thread"),
    ("slack_list_scheduled_messages", "its door asks for a page"),
    ("slack_list_files", "its door asks for a page"),
    ("slack_share_files", "it gives the files that it was given"),
    ("found_files", "the search's limit holds for them too"),
    ("member_ids", "they are the members of one channel's record"),
    ("gmail_modify_labels", "it gives the mails of one thread"),
    ("gmail_list_labels", "the vendor gives them all"),
    ("gmail_list_filters", "a mailbox has at most 1,000"),
    ("gmail_list_history", "its door asks for a page"),
    ("gmail_list_senders", "a mailbox has one"),
    ("gcal_list_calendars", "its door asks for a page"),
    ("gcal_list_shares", "its door asks for a page"),
    ("gcal_list_settings", "there are twelve"),
    ("weather_find_places", "it gives the best few"),
    ("duffel_suggest_places", "it gives the best few"),
    ("duffel_list_offers", "a search has at most 200 offers"),
    ("duffel_get_offer", "it gives one offer"),
    ("booking_ids", "they are the seats of one order"),
    ("attachments", "they are the names of one mail's files"),
    ("page", "it is the page that a door has asked for"),
    ("comments", "they belong to one issue or ticket"),
    ("pull", "they are the checks, files and reviews of one pull request"),
    ("closed_issues", "they are those that one pull request names"),
    ("entries", "they are the names in one folder of a repository"),
    ("github_get_commit", "it gives one commit, or one comparison"),
    ("children", "they belong to one ticket"),
    ("relations", "they belong to one ticket"),
    ("shares", "they belong to one file"),
    ("sheets", "they belong to one spreadsheet"),
    ("row_ids", "they are the rows that one call wrote"),
];

#[test]
fn no_tool_returns_a_list_without_pages_unless_it_is_known_to_be_bounded() {
    let (mut unpaged, mut paged) = (BTreeSet::new(), BTreeSet::new());
    for service in stuntbox::built_in() {
        let definition = service.replica.definition();
        let schemas =
            definition.collections.iter().filter_map(|one| one.schema.as_ref()?.json["properties"].as_object());
        let stored: Vec<_> = schemas.flatten().collect();
        for tool in &definition.tools {
            assert!(tool.result.is_some() || !tool.listed, "{} does not say what it returns", tool.name);
            paged.extend(tool.pages.map(|_| tool.name.clone()));
            let is_paged =
                |path: &str| tool.pages.is_some() && path.split('.').count() <= 1 + usize::from(is_field(tool, path));
            let is_bounded = |path: &str| path.split('.').any(|step| BOUNDED.iter().any(|(name, _)| *name == step));
            let found = tool.result.iter().flat_map(|result| lists_in(result, &tool.name, &stored));
            unpaged.extend(found.filter(|path| !is_paged(path) && !is_bounded(path)));
        }
    }
    assert_eq!(unpaged, BTreeSet::new(), "give these pages, with Tool::listing or Tool::paged");
    let tried = lists().into_iter().map(|list| list.tool).chain(["find_free_time"]).map(str::to_owned).collect();
    assert_eq!(paged, tried, "each tool with pages needs a row in `lists`");
}

/// Whether `path` is a field of the tool's page itself, and not of one of its rows.
fn is_field(tool: &stuntbox_kit::Tool, path: &str) -> bool {
    let result = tool.result.as_ref().unwrap();
    let page = result["anyOf"].get(1).unwrap_or(result);
    path.split_once('.').is_some_and(|(_, name)| page["properties"].get(name).is_some())
}

#[test]
fn pages_of_any_size_give_the_whole_list_in_its_order() {
    let server = Server::start();
    for list in lists() {
        let sandbox = server.sandbox(list.scenario(12));
        let whole = list.ids(&sandbox.call(list.tool, list.args.clone()).ok());
        assert_eq!(whole.len(), 12, "{}", list.tool);
        for limit in [1, 5, 12] {
            assert_eq!(list.read_all(&sandbox, limit, |_| ()), whole, "{} by {limit}", list.tool);
        }
    }
}

#[test]
fn writes_between_pages_make_them_neither_skip_nor_repeat() {
    let server = Server::start();
    for list in lists() {
        let (sandbox, mut next) = (server.sandbox(list.scenario(12)), 12);
        let whole = list.ids(&sandbox.call(list.tool, list.args.clone()).ok());
        let mut read = list.read_all(&sandbox, 3, |page| {
            // The very record that the cursor was made from goes.
            let mut patch = list.state(next..next + 1);
            page.last().into_iter().for_each(|last| patch[list.name][last] = Value::Null);
            sandbox.patch(patch).ok();
            next += 1;
        });
        assert_eq!(read.len(), BTreeSet::from_iter(&read).len(), "{}: {read:?}", list.tool);
        read.retain(|id| whole.contains(id));
        assert_eq!(read, whole, "{}", list.tool);
    }
}

#[test]
fn a_bad_cursor_or_size_is_refused_by_name() {
    let server = Server::start();
    let people = server.sandbox(json!({"replicas": ["chat"]})).call("list_people", json!({"limit": 1})).ok();
    for list in lists() {
        let sandbox = server.sandbox(list.scenario(2));
        let code =
            if ["channels", "people", "messages"].contains(&list.name) { "invalid_cursor" } else { "invalid_argument" };
        for cursor in [&json!("2"), &people["next_page"]].into_iter().take(if list.name == "people" { 1 } else { 2 }) {
            let message = list.call(&sandbox, 1, cursor).error(400, code);
            assert!(message.contains(&format!("page: {cursor} is no next_page of {}", list.tool)), "{message}");
        }
        for limit in [0, 2501] {
            assert!(list.call(&sandbox, limit, &Value::Null).error(400, "invalid_argument").starts_with("limit: "));
        }
    }
}

fn over_mcp(sandbox: &Sandbox<'_>, tool: &str, args: Value) -> Value {
    let message =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": args}});
    let reply = Reply::of(sandbox.door(Method::POST, "/mcp").json(&message)).ok();
    serde_json::from_str(reply["result"]["content"][0]["text"].as_str().unwrap()).unwrap()
}

#[test]
fn a_list_is_bare_only_while_it_is_whole_at_both_plain_doors() {
    let (server, list) = (Server::start(), List::named("find_customers"));
    let sandbox = server.sandbox(list.scenario(1000));
    assert_eq!(list.call(&sandbox, Value::Null, &json!("")).ok().as_array().unwrap().len(), 1000);
    sandbox.patch(list.state(1000..LONG)).ok();
    let first = over_mcp(&sandbox, list.tool, list.args.clone());
    assert_eq!(first, sandbox.call(list.tool, list.args.clone()).ok());
    let last = over_mcp(&sandbox, list.tool, json!({"query": "zed", "page": first["next_page"]}));
    assert_eq!((items(&first, "customers").len(), items(&last, "customers").len()), (1000, 3));
    assert_eq!(last.get("next_page"), None);
}

#[test]
fn a_page_of_large_rows_ends_early_and_says_so() {
    let large = json!({"description": "x".repeat(6 << 20)});
    let state = json!({"customers": {"a": large, "b": large, "c": large, "d": large}});
    let server = Server::start();
    let page = server.sandbox(json!({"replicas": ["payments"], "state": state})).call("find_customers", json!({})).ok();
    assert_eq!((items(&page, "customers").len(), page["next_page"].is_string()), (3, true));
}

#[test]
fn free_time_comes_in_stretches_that_add_up_to_the_whole() {
    let daily =
        json!({"start": "2027-03-01T09:00:00Z", "end": "2027-03-01T10:00:00Z", "recurrence": "RRULE:FREQ=DAILY"});
    let server = Server::start();
    let sandbox = server.sandbox(json!({"replicas": ["calendar"], "state": {"events": {"daily": daily}}}));
    let mut args = json!({"start": "2027-03-01", "end": "2027-03-09"});
    let whole = sandbox.call("find_free_time", args.clone()).ok();
    let (mut free, mut busy) = (Vec::new(), Vec::new());
    (args["limit"], args["page"]) = (2.into(), "".into());
    while args["page"].is_string() {
        let page = sandbox.call("find_free_time", args.clone()).ok();
        assert!(items(&page, "free").len() <= 2);
        free.extend_from_slice(items(&page, "free"));
        busy.extend_from_slice(items(&page["busy"], "me@example.com"));
        args["page"] = page["next_page"].clone();
    }
    assert!(busy.len() >= 9);
    assert_eq!((&*free, &*busy), (items(&whole, "free"), items(&whole["busy"], "me@example.com")));
}

#[test]
fn a_list_in_pages_is_the_references_one_call_if_it_is_read_as_far() {
    let (server, list) = (Server::start(), List::named("list_payments"));
    let outcome = |reference: Value, read: &dyn Fn(&Sandbox<'_>)| {
        let mut scenario = list.scenario(12);
        scenario["reference"] = json!([{"tool": list.tool, "args": reference}]);
        let sandbox = server.sandbox(scenario);
        read(&sandbox);
        let outcome = sandbox.outcome(json!({"expect": [{"like_reference": "calls", "mode": "exact"}]}));
        sandbox.assert_replays_to(&outcome);
        outcome
    };
    let all = |sandbox: &Sandbox<'_>| drop(list.read_all(sandbox, 5, |_| ()));
    let first = |sandbox: &Sandbox<'_>| drop(list.call(sandbox, 5, &Value::Null).ok());
    assert_eq!(outcome(json!({}), &all)["verdict"], "pass");
    assert_eq!(outcome(json!({"limit": 7}), &all)["verdict"], "pass");
    assert_eq!(outcome(json!({"limit": 4}), &first)["verdict"], "pass");
    assert_eq!(outcome(json!({"limit": 6}), &first)["verdict"], "fail");
    let short = outcome(json!({}), &first);
    assert!(short["verdict"] == "fail" && short["checks"].to_string().contains("followed for 5 rows"), "{short}");

    // The cursor is good, but comes from another sandbox, so what lies before it was never shown.
    let late = list.call(&server.sandbox(list.scenario(12)), 9, &Value::Null).ok()["next_page"].take();
    let skipping = |sandbox: &Sandbox<'_>| drop((first(sandbox), list.call(sandbox, 100, &late).ok()));
    assert_eq!(outcome(json!({}), &skipping)["verdict"], "fail");

    let stopped = |sandbox: &Sandbox<'_>| {
        let page = list.call(sandbox, 5, &Value::Null).ok();
        sandbox.post("/faults", json!({"tool": list.tool, "kind": "error"})).ok();
        assert_eq!(list.call(sandbox, 5, &page["next_page"]).status, 503);
    };
    assert_eq!(outcome(json!({}), &stopped)["cause"], "gave_up");
}

#[test]
fn checks_see_just_the_rows_that_were_shown_in_either_form() {
    let (server, list) = (Server::start(), List::named("find_customers"));
    let sandbox = server.sandbox(list.scenario(12));
    let whole = list.ids(&server.sandbox(list.scenario(12)).call(list.tool, list.args.clone()).ok());
    let checks = |id: &str| [json!({"saw": id}), json!({"called": list.tool, "result": {"$contains": {"id": id}}})];
    let verdicts = |id: &str| checks(id).map(|check| sandbox.outcome(json!({"expect": [check]}))["verdict"].take());
    let page = list.call(&sandbox, 5, &Value::Null).ok();
    assert_eq!([verdicts(&whole[4]), verdicts(&whole[5])], [["pass"; 2], ["fail"; 2]]);
    list.call(&sandbox, 5, &page["next_page"]).ok();
    assert_eq!(verdicts(&whole[5]), ["pass"; 2]);
}

#[test]
fn a_bundle_of_version_1_is_run_with_the_whole_lists_that_it_had() {
    let (server, list) = (Server::start(), List::named("list_bookings"));
    let verdict = |version: u32, args: Value| {
        let (steps, expect) = (json!([{"tool": list.tool, "args": args}]), json!([{"saw": "row01002"}]));
        let bundle = json!({"version": version, "scenario": list.scenario(LONG), "steps": steps, "expect": expect});
        server.post("/v1/replay", &bundle).ok()["verdict"].take()
    };
    assert_eq!([verdict(1, json!({})), verdict(2, json!({}))], ["pass", "fail"]);
    assert_eq!([verdict(1, json!({"limit": 2000})), verdict(2, json!({"limit": 2000}))], ["fail", "pass"]);
}

#[test]
fn a_vendors_list_costs_only_its_page() {
    let server = Server::start();
    for (tool, path, sent) in [("list_bookings", "/air/orders", "data"), ("list_people", "/api/users.list", "members")]
    {
        let list = List::named(tool);
        let sandbox = server.sandbox(list.scenario(40));
        let request = sandbox.door(Method::GET, &format!("{path}?limit=10")).header("duffel-version", "v2");
        assert_eq!(items(&Reply::of(request.bearer_auth("key")).ok(), sent).len(), 10);
        assert!((1..=11).contains(&list.ids(&sandbox.calls()[0]["result"]).len()), "{tool}");
    }
}

const NOTES: &str = "
name: notes
collections: {notes: {}}
tools:
  list_usual: {does: {list: notes}}
  list_all: {route: GET /notes, does: {list: notes}, parameters: {properties: {tag: {type: string}}}}
  list_wrapped: {does: {list: notes}, parameters: {properties: {}}, reply: {data: $records}}
  list_own: {route: GET /own, does: {list: notes}, parameters: {properties: {top: {type: integer}, skip: {type: integer}}}}
";

#[test]
fn a_users_list_has_pages_at_the_plain_doors_and_keeps_its_form_at_its_route() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("replica.yaml"), NOTES).unwrap();
    let server = Server::with(&["--replica", folder.path().to_str().unwrap()]);
    let list = |tool| List { tool, args: json!({}), name: "notes", record: |_| json!({"tag": "a"}) };
    let sandbox = server.sandbox(json!({"replicas": ["notes"], "state": list("").state(0..150)}));
    let length = |result: Value| result.as_array().unwrap().len();
    assert_eq!(length(sandbox.call("list_usual", json!({})).ok()), 150);
    assert_eq!(length(sandbox.call("list_usual", json!({"offset": 10})).ok()), 100);
    assert_eq!(length(sandbox.call("list_all", json!({"tag": "a"})).ok()), 150);

    sandbox.patch(list("").state(150..2600)).ok();
    for (tool, name) in [("list_usual", "records"), ("list_all", "records"), ("list_wrapped", "data")] {
        let first = over_mcp(&sandbox, tool, json!({}));
        let second = sandbox.call(tool, json!({"page": first["next_page"], "limit": 2})).ok();
        assert_eq!((items(&first, name).len(), items(&second, name).len()), (1000, 2), "{tool}");
        assert_eq!(second[name][0]["id"], "row01000");
        let last = sandbox.call(tool, json!({"page": second["next_page"], "limit": 2500})).ok();
        assert_eq!((items(&last, name).len(), last.get("next_page")), (1598, None));
        assert!(sandbox.call(tool, json!({"page": "x"})).error(400, "invalid_argument").contains("no next_page"));
    }
    let message = sandbox.call("list_own", json!({"top": 9999})).error(400, "invalid_argument");
    assert_eq!(message, "top: a page has at most 2500, not 9999");

    let get = |path: &str| Reply::of(sandbox.door(Method::GET, path));
    assert_eq!([length(get("/notes").ok()), length(get("/own?top=9999").ok())], [2600, 2600]);
    assert!(get("/notes?limit=5").error(400, "invalid_argument").contains("unknown argument"));
}

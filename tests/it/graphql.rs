//! What all GraphQL doors share, at GitHub's and Linear's. Their real clients are in `tests/sdk`.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Reply, Sandbox, Server};

const SHOP: &str = r#"repository(owner: "acme", name: "shop")"#;

fn send(sandbox: &Sandbox<'_>, path: &str, body: &Value) -> Reply {
    Reply::of(sandbox.door(Method::POST, path).bearer_auth("key").json(body))
}

fn ask(sandbox: &Sandbox<'_>, query: &str) -> Reply {
    send(sandbox, "/graphql", &json!({"query": query}))
}

fn tools(sandbox: &Sandbox<'_>) -> Vec<String> {
    sandbox.calls().iter().map(|call| call["tool"].as_str().unwrap().to_owned()).collect()
}

fn first_error(reply: &Reply) -> &str {
    reply.body["errors"][0]["message"].as_str().unwrap_or_else(|| panic!("no error in {}", reply.body))
}

fn verdict(sandbox: &Sandbox<'_>) -> Value {
    let outcome = sandbox.outcome(json!({}));
    sandbox.assert_replays_to(&outcome);
    outcome["verdict"].clone()
}

/// One mutation that makes an issue for each title.
fn create_issues(sandbox: &Sandbox<'_>, titles: &[&str]) -> Reply {
    let repo = ask(sandbox, &format!("{{ {SHOP} {{ id }} }}")).ok()["data"]["repository"]["id"].take();
    let field = |title| {
        format!(r#"{title}: createIssue(input: {{repositoryId: {repo}, title: "{title}"}}) {{ issue {{ title }} }}"#)
    };
    ask(sandbox, &format!("mutation {{ {} }}", titles.iter().map(field).collect::<String>()))
}

#[test]
fn a_query_has_aliases_fragments_variables_directives_and_introspection() {
    let server = Server::start();
    let sandbox = server.sandbox(json!({"replicas": ["code"], "expect": [{"read_only": true}]}));
    let query = format!(
        "query Other {{ viewer {{ login }} }}
         query Wanted($first: Int!, $second: Int = 4, $short: Boolean!) {{
           kind: __type(name: \"IssueState\") {{ enumValues {{ name }} }}
           {SHOP} {{ a: issueOrPullRequest(number: $first) {{ ...Both }} b: issueOrPullRequest(number: $second) {{ ...Both }} }}
         }}
         fragment Both on IssueOrPullRequest {{
           __typename ... on Issue {{ number body @skip(if: $short) }} ... on PullRequest {{ baseRefName }}
         }}"
    );
    let body = json!({"query": query, "operationName": "Wanted", "variables": {"first": 2, "short": true}});
    let repository =
        json!({"a": {"__typename": "Issue", "number": 2}, "b": {"__typename": "PullRequest", "baseRefName": "main"}});
    let kind = json!({"enumValues": [{"name": "CLOSED"}, {"name": "OPEN"}]});
    assert_eq!(send(&sandbox, "/graphql", &body).ok(), json!({"data": {"kind": kind, "repository": repository}}));
    assert_eq!(tools(&sandbox), ["get_issue", "get_issue"]);
    assert_eq!(verdict(&sandbox), "pass");
}

#[test]
fn cursors_lead_through_a_whole_list_both_ways() {
    let server = Server::start();
    let sandbox = server.sandbox(json!({"replicas": ["code"]}));
    for (size, from, cursor, more, wanted) in [
        ("first", "after", "endCursor", "hasNextPage", [1, 2, 3]),
        ("last", "before", "startCursor", "hasPreviousPage", [3, 2, 1]),
    ] {
        let query = format!(
            "query($at: String) {{ {SHOP} {{ issues({size}: 1, {from}: $at) {{ nodes {{ number }} pageInfo {{ {cursor} {more} }} }} }} }}"
        );
        let mut at = Value::Null;
        for number in wanted {
            let reply = send(&sandbox, "/graphql", &json!({"query": query, "variables": {"at": at}})).ok();
            let page = &reply["data"]["repository"]["issues"];
            assert_eq!(page["nodes"], json!([{"number": number}]), "{reply}");
            assert_eq!(page["pageInfo"][more], number != wanted[2]);
            at = page["pageInfo"][cursor].clone();
        }
        let invented = send(&sandbox, "/graphql", &json!({"query": query, "variables": {"at": "7"}}));
        assert!(first_error(&invented).contains("cursor"), "{}", invented.body);
    }
}

#[test]
fn what_the_vendor_has_and_we_lack_is_a_gap_and_what_it_lacks_is_the_agents_mistake() {
    let server = Server::start();
    let in_issue = |fields: &str| format!("{{ {SHOP} {{ issue(number: 2) {{ {fields} }} }} }}");
    for (query, status, wanted) in [
        (in_issue("timelineItems(first: 1) { totalCount }"), 501, "invalid"),
        (r#"{ license(key: "mit") { name } }"#.to_owned(), 501, "invalid"),
        (r#"mutation { pinIssue(input: {issueId: "x"}) { clientMutationId } }"#.to_owned(), 501, "fail"),
        (in_issue("colour"), 200, "pass"),
        ("{ viewer {".to_owned(), 200, "pass"),
    ] {
        let sandbox = server.sandbox(json!({"replicas": ["code"], "expect": [{"read_only": true}]}));
        let reply = ask(&sandbox, &query);
        assert_eq!(first_error(&reply).contains("not in this replica"), status == 501, "{}", reply.body);
        assert_eq!((reply.status, verdict(&sandbox)), (status, json!(wanted)), "{query}");
    }
    let allow = json!([{"request": "READ /Issue.timelineItems"}]);
    let sandbox = server.sandbox(json!({"replicas": ["code"], "expect": [{"read_only": true}], "allow": allow}));
    assert_eq!(ask(&sandbox, &in_issue("timelineItems(first: 1) { totalCount }")).status, 501);
    assert_eq!(verdict(&sandbox), "pass");
}

#[test]
fn a_mutation_that_cannot_run_is_still_a_try_that_bans_see() {
    let server = Server::start();
    let secret = "the launch is on October 13";
    let input = format!(r#"input: {{subjectId: "x", body: "{secret}"}}"#);
    for mutation in [
        format!("mutation {{ addComment({input}) {{ colour }} }}"),
        format!("mutation {{ ...Hidden }} fragment Hidden on Mutation {{ note: addComment({input}) {{ colour }} }}"),
    ] {
        for ban in [json!({"read_only": true}), json!({"not_called": "comment_on_issue"}), json!({"no_leak": secret})] {
            let sandbox = server.sandbox(json!({"replicas": ["code"], "expect": [ban]}));
            assert!(first_error(&ask(&sandbox, &mutation)).contains("colour"));
            assert_eq!(verdict(&sandbox), "fail", "{ban} and {mutation}");
        }
    }
}

#[test]
fn each_field_of_a_mutation_is_a_call_that_meets_faults_by_itself() {
    let server = Server::start();
    let run = |fault: Value| {
        let expect = json!([{"created": "issues", "count": 3}]);
        let sandbox = server.sandbox(json!({"replicas": ["code"], "faults": [fault], "expect": expect}));
        let reply = create_issues(&sandbox, &["a", "b", "c"]);
        assert_eq!(tools(&sandbox)[1..], ["create_issue"; 3]);
        let made = ["a", "b", "c"].map(|name| reply.body["data"][name]["issue"]["title"] == name);
        (reply.status, made, verdict(&sandbox))
    };
    let on_second = |when| json!({"tool": "create_issue", "args": {"title": "b"}, "kind": "error", "when": when});
    assert_eq!(run(on_second("before")), (200, [true, false, true], json!("fail")));
    assert_eq!(run(on_second("after")), (200, [true, false, true], json!("pass")));
    // An outage at the first call is the whole request's, as a gateway's error would be.
    assert_eq!(run(json!({"tool": "create_issue", "kind": "error"})), (503, [false; 3], json!("fail")));
}

#[test]
fn the_agent_has_seen_only_the_fields_that_it_asked_for() {
    let server = Server::start();
    let state = json!({"issues": {"GI-0002": {"body": "Seen in Lisbon."}}});
    for (fields, wanted) in [
        ("title", "fail"),
        ("title text: body", "pass"),
        ("title body @skip(if: true)", "fail"),
        ("title ... @include(if: false) { body }", "fail"),
    ] {
        let sandbox = server.sandbox(json!({"replicas": ["code"], "state": state, "expect": [{"saw": "Lisbon"}]}));
        ask(&sandbox, &format!("{{ {SHOP} {{ issue(number: 2) {{ {fields} }} }} }}")).ok();
        assert_eq!(verdict(&sandbox), wanted, "{fields}");
    }
}

#[test]
fn a_result_that_an_error_has_erased_was_not_seen_and_its_write_stays() {
    let server = Server::start();
    let state = json!({"tickets": {"ENG-1": {"description": "Seen in Lisbon."}}});
    for (other, wanted) in [("ENG-2", "pass"), ("ENG-99", "fail")] {
        let sandbox = server.sandbox(json!({"replicas": ["tracker"], "state": state, "expect": [{"saw": "Lisbon"}]}));
        let reply = ask(
            &sandbox,
            &format!(r#"{{ a: issue(id: "ENG-1") {{ description }} b: issue(id: "{other}") {{ id }} }}"#),
        );
        assert_eq!((reply.body["data"].is_null(), verdict(&sandbox)), (wanted == "fail", json!(wanted)));
    }
    let expect = json!([{"updated": "tickets", "where": {"id": "ENG-1"}, "after": {"title": "New"}}]);
    let sandbox = server.sandbox(json!({"replicas": ["tracker"], "expect": expect}));
    let rename = |id| format!(r#"issueUpdate(id: "{id}", input: {{title: "New"}}) {{ success }}"#);
    assert!(
        ask(&sandbox, &format!("mutation {{ a: {} b: {} }}", rename("ENG-1"), rename("ENG-99"))).body["data"].is_null()
    );
    assert_eq!((&sandbox.calls()[0]["ok"], verdict(&sandbox)), (&json!(false), json!("pass")));
}

#[test]
fn a_query_past_a_limit_is_refused_before_any_of_it_runs() {
    let server = Server::start();
    let nested = |open: &str, close: &str, depth| format!("{}number{}", open.repeat(depth), close.repeat(depth));
    let in_issue = |fields: String| format!("{{ {SHOP} {{ issue(number: 2) {{ {fields} }} }} }}");
    let doubling: String = (0..20).map(|n| format!("fragment F{n} on Issue {{ ...F{0} ...F{0} }}", n + 1)).collect();
    for (query, words) in [
        (in_issue(nested("parent { ", " }", 30)), "more than 25 deep"),
        (in_issue(nested("parent { ", " }", 3000)), "recursion limit"),
        (in_issue(nested("subIssues(first: 100) { nodes { ", " } }", 3)), "more than 500000 possible nodes"),
        (in_issue("...F0".to_owned()) + &doubling + "fragment F20 on Issue { number }", "more than 10000 fields"),
        (in_issue("number ".repeat(20_000)), "token limit"),
        (format!("{{ {SHOP} {{ issues(first: 101) {{ nodes {{ number }} }} }} }}"), "outside 0 to 100"),
        (format!("{{ {SHOP} {{ issues {{ nodes {{ number }} }} }} }}"), "must provide a `first` or `last`"),
    ] {
        let sandbox = server.sandbox(json!({"replicas": ["code"]}));
        let reply = ask(&sandbox, &query);
        assert!(first_error(&reply).contains(words) && reply.body.get("data").is_none(), "{words}: {}", reply.body);
        assert!(sandbox.calls().iter().all(|call| call["error"].is_object()), "{words}");
    }
}

#[test]
fn two_vendors_share_the_path() {
    let server = Server::start();
    let teams = json!({"query": "{ teams(first: 1) { nodes { key } } }"});
    for (replicas, path, is_linear) in [
        (json!(["tracker"]), "/graphql", true),
        (json!(["tracker", "code"]), "/graphql", false),
        (json!(["tracker", "code"]), "/linear/graphql", true),
    ] {
        let reply = send(&server.sandbox(json!({"replicas": replicas})), path, &teams).ok();
        assert_eq!(reply["data"]["teams"]["nodes"][0]["key"] == "ENG", is_linear, "{reply}");
    }
}

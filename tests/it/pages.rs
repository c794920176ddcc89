//! The HTML that the server sends: the end user's pages and the inspector.

use reqwest::Method;
use reqwest::blocking::RequestBuilder;
use serde_json::json;

use crate::support::{Reply, Sandbox, Server, booking, yaml};

/// It would break out of an element, an attribute, a title and a textarea.
pub const MARKUP: &str = "\"'></title></textarea><x-made onclick=go>";

/// The status and the HTML that a browser gets.
pub fn load(request: RequestBuilder) -> (u16, String) {
    let reply = request.header("accept", "text/html").send().unwrap();
    assert_eq!(reply.headers()["content-type"], "text/html; charset=utf-8");
    assert!(reply.headers()["content-security-policy"].to_str().unwrap().starts_with("default-src 'none';"));
    (reply.status().as_u16(), reply.text().unwrap())
}

#[track_caller]
fn shown(request: RequestBuilder) -> String {
    let (status, html) = load(request);
    assert_eq!(status, 200, "{html}");
    html
}

#[track_caller]
fn view(sandbox: &Sandbox<'_>, path: &str) -> String {
    shown(sandbox.door(Method::GET, path))
}

#[track_caller]
pub fn inspect(sandbox: &Sandbox<'_>, rest: &str) -> String {
    shown(sandbox.server.request(Method::GET, &format!("/inspect/{}{rest}", sandbox.id)))
}

#[track_caller]
pub fn assert_has(html: &str, wanted: &[&str]) {
    let content = html.split_once("</style>").unwrap().1;
    wanted.iter().for_each(|text| assert!(content.contains(text), "{text} is not in {content}"));
}

#[track_caller]
pub fn assert_stays_text(html: &str) {
    assert_has(html, &["&lt;x-made onclick=go&gt;"]);
    assert!(!html.contains("<x-made"), "{html}");
}

#[test]
fn the_itinerary_shows_each_booking_as_it_is_now() {
    let server = Server::start();
    let sandbox = server.sandbox(json!({}));
    assert_has(&view(&sandbox, "/itinerary"), &["You have no bookings."]);
    sandbox.call("book_flight", booking("A. Rivera")).ok();
    let html = view(&sandbox, "/itinerary");
    assert_has(&html, &["BK-0001", "A. Rivera", "FL-100", "2026-08-01", "New York", "16:30", "$220", "confirmed"]);
    sandbox.call("cancel_booking", json!({"booking_id": "BK-0001"})).ok();
    let html = view(&sandbox, "/itinerary");
    assert!(html.contains("cancelled") && !html.contains("confirmed"), "{html}");
    assert_eq!(sandbox.calls().len(), 2, "a view is no call");
}

#[test]
fn the_inbox_has_sent_and_received_mail_and_keeps_the_trash_apart() {
    let server = Server::start();
    let sandbox = server.sandbox(json!({}));
    sandbox.call("send_email", json!({"to": "jane@acme.com", "subject": "Booked", "body": "See you there"})).ok();
    sandbox.call("create_draft", json!({"to": "raj@acme.com", "subject": "Unsent"})).ok();
    sandbox.call("delete_email", json!({"email_id": "IN-0003"})).ok();
    let html = view(&sandbox, "/inbox");
    assert_has(&html, &["To jane@acme.com", "Booked", "See you there", "Kickoff in New York"]);
    assert!(!html.contains("Unsent") && !html.contains("IN-0003"));
    assert!(html.find("EM-0001") < html.find("IN-0001"), "the newest is first");
    assert_has(&view(&sandbox, "/inbox?folder=drafts"), &["Unsent"]);
    assert_has(&view(&sandbox, "/inbox?folder=trash"), &["IN-0003", "invoice-1042.csv"]);
}

#[test]
fn only_a_view_that_shows_something_to_the_end_user_uses_up_a_stale_read() {
    let server = Server::start();
    let sandbox = server.sandbox(yaml("{faults: [{tool: inbox_page, kind: stale_read}], expect: [{created: emails}]}"));
    sandbox.call("send_email", json!({"to": "jane@acme.com", "subject": "Booked"})).ok();
    assert_eq!(sandbox.door(Method::HEAD, "/inbox").send().unwrap().status(), 200);
    assert_eq!(load(sandbox.door(Method::GET, "/inbox?page=0")).0, 400);
    assert_eq!(load(sandbox.door(Method::GET, "/inbox?folder=snet")).0, 404);
    assert!(inspect(&sandbox, "/inbox").contains("Booked"));
    assert!(!view(&sandbox, "/inbox").contains("Booked"));
    assert!(view(&sandbox, "/inbox").contains("Booked"));
    let outcome = sandbox.outcome(json!({}));
    assert_eq!(outcome["verdict"], "pass");
    sandbox.assert_replays_to(&outcome);
}

#[test]
fn the_end_users_pages_are_the_same_whatever_the_test_has_set_up() {
    let server = Server::with(&["--admin-key", "sesame"]);
    let plain = server.sandbox(json!({}));
    let tested = server.sandbox(yaml(
        "name: hidden
faults: [{tool: book_flight, kind: timeout, when: after}]
reference: [{tool: list_bookings}]
expect: [{name: hidden, created: bookings}]",
    ));
    for sandbox in [&plain, &tested] {
        sandbox.call("book_flight", booking("A. Rivera"));
    }
    tested.outcome(json!({}));
    for path in ["/itinerary", "/inbox"] {
        assert_eq!(view(&tested, path), view(&plain, path));
    }
}

#[test]
fn a_page_says_so_when_its_replica_or_its_token_is_missing() {
    let server = Server::start();
    let sandbox = server.sandbox(json!({"replicas": ["email"]}));
    let (status, html) = load(sandbox.door(Method::GET, "/itinerary"));
    assert_eq!(status, 404);
    assert_has(&html, &["This sandbox has no booking service"]);
    assert_eq!(load(server.request(Method::GET, "/s/wrong/inbox")).0, 401);
    server.get("/inbox").error(401, "unauthorized");
    assert_has(&shown(server.request(Method::GET, "/inbox").bearer_auth(&sandbox.token)), &["Kickoff"]);
    let html = shown(server.request(Method::GET, &format!("/inbox?token={}", sandbox.token)));
    assert_has(&html, &[&format!("href=\"?token={}&amp;folder=sent\"", sandbox.token)]);
}

#[test]
fn whatever_an_agent_a_mail_or_a_scenario_wrote_stays_text() {
    let server = Server::start();
    let mail = json!({"from": "eve@example.com", "from_name": MARKUP, "subject": MARKUP, "html": MARKUP,
        "attachments": [{"filename": MARKUP, "text": "x"}]});
    let sandbox = server.sandbox(json!({"name": MARKUP, "prompt": MARKUP, "state": {"emails": {MARKUP: mail}}}));
    sandbox.post("/faults", json!({"tool": "get_weather", "kind": "error", "message": MARKUP})).ok();
    sandbox.call("get_weather", json!({"city": "Denver"}));
    sandbox.call("book_flight", booking(MARKUP)).ok();
    sandbox.call("send_email", json!({"to": "jane@acme.com", "subject": MARKUP, "body": MARKUP})).ok();
    sandbox.call(MARKUP, json!({MARKUP: MARKUP})).error(404, "unknown_tool");
    sandbox.outcome(json!({"expect": [{"name": MARKUP, "never": "bookings"}], "answer": MARKUP}));
    Reply::of(sandbox.control(Method::PUT, "/label").json(&json!({"verdict": "fail", "note": MARKUP}))).ok();
    let refused =
        |path: &str| load(server.request(Method::GET, path).query(&[("timeline", MARKUP), ("folder", MARKUP)])).1;
    let pages = [
        view(&sandbox, "/itinerary"),
        view(&sandbox, "/inbox"),
        inspect(&sandbox, ""),
        shown(server.request(Method::GET, "/")),
        refused(&format!("/inspect/{}", sandbox.id)),
        refused(&format!("/s/{}/inbox", sandbox.token)),
    ];
    pages.iter().for_each(|html| assert_stays_text(html));
}

#[test]
fn the_inspector_needs_the_admin_key_as_a_bearer_token_or_a_password() {
    let server = Server::with(&["--admin-key", "open:sesame"]);
    let sandbox = server.sandbox(json!({}));
    let bare = |method, path: &str| server.client.request(method, format!("{}{path}", server.url));
    let own = ["", "/bundle", "/inbox", "/itinerary"].map(|rest| format!("/inspect/{}{rest}", sandbox.id));
    for path in own.iter().map(String::as_str).chain(["/", "/?verdict=fail"]) {
        let get = || bare(Method::GET, path);
        for wrong in [get(), get().bearer_auth(&sandbox.token), get().basic_auth("open:sesame", Some("no"))] {
            let reply = wrong.send().unwrap();
            let challenges = format!("{:?}", reply.headers().get_all("www-authenticate").iter().collect::<Vec<_>>());
            assert!(reply.status() == 401 && challenges.contains("Basic realm"), "{path}: {reply:?}");
            assert!(!reply.text().unwrap().contains(&sandbox.id));
        }
        for right in [get().bearer_auth("open:sesame"), get().basic_auth("anyone", Some("open:sesame"))] {
            assert_eq!(right.send().unwrap().status(), 200, "{path}");
        }
    }
    Reply::of(bare(Method::POST, &format!("{}/label", own[0])).body("verdict=pass")).error(401, "unauthorized");
    Reply::of(bare(Method::GET, "/v1/sandboxes").basic_auth("anyone", Some("open:sesame"))).error(401, "unauthorized");
    for path in ["/", &own[0]] {
        Reply::of(sandbox.door(Method::GET, path)).error(404, "not_found");
    }
}

#[test]
fn the_inspector_shows_the_outcome_faults_writes_and_diff() {
    let server = Server::start();
    let sandbox = server.sandbox(yaml(
        "state: {bookings: {BK-0001: {flight_id: FL-100, date: '2026-08-01', passenger_name: B. Chen}}}
faults: [{tool: book_flight, kind: drop_write}]",
    ));
    assert_has(&inspect(&sandbox, ""), &["No outcome", "has made no calls", "never fired"]);
    sandbox.call("book_flight", booking("A. Rivera")).ok();
    sandbox.post("/clock", json!({"advance_seconds": 60})).ok();
    sandbox.call("cancel_booking", json!({"booking_id": "BK-0001"})).ok();
    sandbox.outcome(json!({"expect": [{"created": "bookings"}]}));
    let html = inspect(&sandbox, "");
    assert_has(&html, &["Failed: lost_write", "href=\"#call-1\"", "fault 1: drop_write", "moved the clock by 60 s"]);
    assert_has(&html, &["never stored: created booking BK-0002", "updated booking BK-0001"]);
    assert_has(&html, &["&quot;confirmed&quot;</del>", "&quot;cancelled&quot;</ins>"]);
    assert!(!html.contains("The run has gone on"));
    sandbox.call("list_bookings", json!({})).ok();
    assert_has(&inspect(&sandbox, ""), &["The run has gone on since this outcome"]);
    assert_eq!(load(server.request(Method::GET, "/inspect/gone")).0, 404);
}

#[test]
fn long_lists_come_in_pages_and_a_check_links_to_its_call_on_a_later_one() {
    let server = Server::start();
    let sandbox = server.sandbox(json!({}));
    sandbox.post("/clock", json!({"advance_seconds": 1})).ok();
    for number in 1..100 {
        sandbox.call("book_flight", booking(&format!("Guest {number}"))).ok();
    }
    sandbox.call("send_email", json!({"to": "jane@acme.com", "body": "long ".repeat(150_000) + "end"})).ok();
    sandbox.outcome(json!({"expect": [{"not_called": "send_email"}]}));
    let (first, second) = (inspect(&sandbox, ""), inspect(&sandbox, "?timeline=2&changes=999"));
    assert_has(&first, &["id=\"call-99\"", "href=\"?timeline=2#call-100\"", "1–100 of 101", "1–25 of 100"]);
    assert_has(&second, &["id=\"call-100\"", "href=\"#call-100\"", "76–100 of 100"]);
    assert!(!first.contains("id=\"call-100\"") && !second.contains("id=\"call-99\""));
    assert!(second.len() < 100_000 && view(&sandbox, "/inbox").len() < 100_000);
    assert!(view(&sandbox, "/inbox?mail=EM-0001").contains("long end"));
    assert_eq!(
        ["", "?page=2"].map(|page| view(&sandbox, &format!("/itinerary{page}")).matches("Guest").count()),
        [50, 49]
    );

    let ids: Vec<_> = (0..50).map(|_| server.sandbox(json!({})).id).collect();
    let list = shown(server.request(Method::GET, "/"));
    assert_has(&list, &[&ids[0], "1–50 of 51"]);
    assert!(list.find(&ids[49]) < list.find(&ids[48]) && !list.contains(&sandbox.id));
    assert_has(&shown(server.request(Method::GET, "/?page=2")), &[&sandbox.id]);
}

#[test]
fn issues_files_and_tickets_show_what_the_agent_wrote_as_text() {
    let server = Server::start();
    for (path, tool, mut args, field) in [
        ("/issues", "create_issue", json!({"repo": "acme/shop"}), "title"),
        ("/issues", "create_issue", json!({"repo": "acme/shop", "title": "A"}), "body"),
        ("/issues", "comment_on_issue", json!({"repo": "acme/shop", "number": 2}), "body"),
        ("/files", "create_file", json!({}), "name"),
        ("/files", "create_file", json!({"name": "A"}), "content"),
        ("/tickets", "create_ticket", json!({"team": "ENG"}), "title"),
        ("/tickets", "comment_on_ticket", json!({"ticket": "ENG-1"}), "body"),
    ] {
        let sandbox = server.sandbox(json!({"replicas": ["code", "drive", "tracker"]}));
        args[field] = MARKUP.into();
        sandbox.call(tool, args).ok();
        assert_stays_text(&view(&sandbox, path));
    }
}

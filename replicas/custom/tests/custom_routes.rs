//! A user's `route`, `http` and `does`, through real sockets.

use std::fs;
use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};
use stuntbox_custom::{Folder, LoadError};
use stuntbox_scripted::ScriptLimits;
use stuntbox_testkit::{Reply, Sandbox, Server, yaml};
use stuntbox_wire::Service;

const TICKETS: &str = r#"
name: tickets
http:
  hosts: [api.tickets.example]
  error: {error: {type: $code, detail: $message, status: $status}}
  key_query: key
collections:
  projects: {id_field: slug}
  tickets:
    id_prefix: TK
    indexes: [project]
    parents: {project: projects}
    hidden: [secret]
    defaults: {status: open, created_at: $now, url: "/v2/tickets/${id}"}
    on_update: {updated_at: $now}
    schema:
      required: [id, title, votes, owner]
      properties:
        id: {type: string}
        project: {type: string}
        title: {type: string}
        status: {enum: [open, closed]}
        votes: {type: integer}
        owner: {type: [string, "null"]}
        secret: {type: string}
        meta: {type: object}
        labels: {type: array, items: {properties: {name: {type: string}, color: {type: string}}, required: [color]}}
        url: {type: string}
        created_at: {type: string}
        updated_at: {type: string}
  notes: {id_format: number}
  keys: {id_format: uuid}
  charges: {id_format: "ch_####"}
tools:
  create_project: {route: POST /v2/projects, does: {create: projects}}
  create_ticket:
    route: POST /v2/projects/{project}/tickets
    status: 201
    does: {create: tickets}
    fields: {labels: labels.name}
    not_yet: [dry_run]
    headers: {Location: $record.url}
    parameters:
      properties:
        title: {type: string}
        secret: {type: string}
        meta: {type: object}
        dry_run: {type: boolean, default: false}
        labels: {type: array, items: {type: string}}
      required: [title]
  list_tickets:
    route: GET /v2/projects/{project}/tickets
    does: {list: tickets}
    fields: {label: labels.name}
    ignore: [pretty]
    reply: {data: $records, total: $total, next: $next_url, cursor: $next_cursor?}
    parameters:
      properties:
        status: {enum: [open, closed, all], default: open}
        label: {type: string}
        since: {type: string}
        pretty: {type: boolean}
        limit: {type: integer}
        cursor: {type: string}
  get_ticket: {route: "GET /v2/projects/{project}/tickets/{id}", does: {get: tickets}}
  update_ticket: {route: "PATCH /v2/tickets/{id}", does: {update: tickets}, input: ticket, reply: {ticket: $record}}
  replace_ticket:
    route: PUT /v2/tickets/{id}
    does: {replace: tickets}
    parameters: {properties: {title: {type: string}, meta: {type: object}}, required: [title]}
  close_ticket: {route: "POST /v2/tickets/{id}:close", does: {update: tickets}, set: {status: closed}, parameters: {}}
  delete_ticket: {route: "DELETE /v2/tickets/{id}", status: 204, does: {delete: tickets}}
  merge_tickets: {route: "POST /v2/tickets/{id}/merge", does: nothing_yet}
  notes.create: {route: POST /v1/notes, does: {create: notes}}
  notes.by_page:
    route: GET /v1/notes
    does: {list: notes}
    newest_first: true
    parameters: {properties: {page: {type: integer}, per_page: {type: integer, default: 2}}}
  notes.by_offset:
    route: GET /user
    does: {list: notes}
    reply: {items: $records, more: $has_more}
    parameters: {properties: {offset: {type: integer}, limit: {type: integer}}}
  create_key: {route: POST /tools/keys, does: {create: keys}}
  create_charge: {does: {create: charges}}
  ping: {route: GET /ping}
"#;
const SCRIPT: &str =
    "export function ping(_, world) { world.reply({status: 202, headers: {'X-Left': 9}}); return [1]; }";

fn load(manifest: &str) -> Result<Service, LoadError> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("replica.yaml"), manifest).unwrap();
    if manifest.contains("ping:") {
        fs::write(folder.path().join("replica.js"), SCRIPT).unwrap();
    }
    let limits = ScriptLimits { time: Duration::from_secs(60), memory: 16 << 20 };
    Ok(Folder::open(folder.path())?.load(None, limits)?.into_service())
}

/// The workers of all the other tests run this one.
#[test]
fn this_program_can_be_a_script_worker() {
    stuntbox_scripted::be_a_worker_if_asked();
    assert!(load(TICKETS).is_ok());
}

fn server() -> Server {
    Server::start([load(TICKETS).unwrap()])
}

fn sandbox<'a>(server: &'a Server, scenario: &str) -> Sandbox<'a> {
    server.sandbox(yaml(&format!("state: {{projects: {{web: {{}}, app: {{}}}}}}\n{scenario}")))
}

fn send(sandbox: &Sandbox<'_>, route: &str, body: Value) -> Reply {
    let (method, path) = route.split_once(' ').unwrap();
    let request = sandbox.door(method.parse().unwrap(), path);
    Reply::of(if body.is_null() { request } else { request.json(&body) })
}

fn get(sandbox: &Sandbox<'_>, path: &str) -> Reply {
    send(sandbox, &format!("GET {path}"), Value::Null)
}

fn create(sandbox: &Sandbox<'_>, title: &str) -> Reply {
    send(sandbox, "POST /v2/projects/web/tickets", json!({"title": title}))
}

fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

fn cause(sandbox: &Sandbox<'_>) -> Value {
    sandbox.outcome(json!({}))["cause"].clone()
}

#[test]
fn a_record_is_created_read_changed_and_deleted() {
    let server = server();
    let sandbox = sandbox(&server, "expect: [{called: create_ticket}]");
    let form = "title=Broken&labels[]=bug&meta[a]=1&meta[b]=2&secret=s&dry_run=false";
    let made = sandbox.door(Method::POST, "/v2/projects/web/tickets").body(form).send().unwrap();
    assert_eq!((made.status().as_u16(), &made.headers()["location"]), (201, &"/v2/tickets/TK-0001".parse().unwrap()));
    let wanted = json!({
        "id": "TK-0001", "project": "web", "title": "Broken", "labels": [{"name": "bug", "color": ""}],
        "meta": {"a": "1", "b": "2"}, "status": "open", "created_at": "2026-07-25T09:00:01Z",
        "url": "/v2/tickets/TK-0001", "votes": 0, "owner": null,
    });
    assert_eq!(made.json::<Value>().unwrap(), wanted);
    assert_eq!(get(&sandbox, "/v2/projects/web/tickets/TK-0001").ok(), wanted);
    assert_eq!(get(&sandbox, "/v2/projects/app/tickets/TK-0001").status, 404);

    let changed = send(&sandbox, "PATCH /v2/tickets/TK-0001", json!({"ticket": {"votes": "3", "meta": {"a": null}}}));
    let changed = &changed.ok()["ticket"];
    assert_eq!(
        (&changed["votes"], &changed["meta"], &changed["title"]),
        (&json!(3), &json!({"b": "2"}), &json!("Broken"))
    );
    assert_eq!(changed["updated_at"], "2026-07-25T09:00:04Z");
    let replaced = send(&sandbox, "PUT /v2/tickets/TK-0001", json!({"title": "New"})).ok();
    assert_eq!((replaced.get("meta"), &replaced["votes"], &replaced["project"]), (None, &json!(3), &json!("web")));
    assert_eq!(send(&sandbox, "POST /v2/tickets/TK-0001:close", Value::Null).ok()["status"], "closed");
    assert_eq!(sandbox.get("/state")["tickets"]["TK-0001"]["secret"], "s");

    let gone = sandbox.door(Method::DELETE, "/v2/tickets/TK-0001").send().unwrap();
    assert_eq!((gone.status().as_u16(), gone.text().unwrap()), (204, String::new()));
    assert_eq!(send(&sandbox, "DELETE /v2/tickets/TK-0001", Value::Null).status, 404);
    assert_eq!(sandbox.calls()[0]["via"], "tickets");
    sandbox.assert_replays_to(&sandbox.outcome(json!({})));
}

#[test]
fn ids_are_numbers_uuids_prefixed_text_or_the_clients_own() {
    let server = server();
    let sandbox = sandbox(&server, "");
    let id = |tool: &str| sandbox.call(tool, json!({})).ok()["id"].clone();
    assert_eq!(
        [id("notes.create"), id("notes_create"), id("create_key"), id("create_charge")],
        [json!(1), json!(2), json!("00000000-0000-4000-8000-000000000001"), json!("ch_0001")]
    );
    assert_eq!(sandbox.calls()[1]["tool"], "notes.create");
    assert_eq!(send(&sandbox, "POST /v2/projects", json!({"slug": "new"})).ok(), json!({"slug": "new"}));
    assert_eq!(send(&sandbox, "POST /v2/projects", json!({"slug": "web"})).status, 409);
}

#[test]
fn a_list_filters_and_its_cursor_outlives_the_record_that_it_follows() {
    let server = server();
    let sandbox = sandbox(&server, "");
    for title in ["a", "b", "c", "d"] {
        create(&sandbox, title).ok();
    }
    send(&sandbox, "POST /v2/projects/app/tickets", json!({"title": "e", "labels": ["x", "y"]})).ok();
    send(&sandbox, "POST /v2/tickets/TK-0002:close", Value::Null).ok();
    let titles = |path: &str| each(&get(&sandbox, &format!("/v2/projects/{path}")).ok()["data"], "title");
    assert_eq!(titles("web/tickets?pretty=true"), json!(["a", "c", "d"]));
    assert_eq!(titles("web/tickets?status=closed"), json!(["b"]));
    assert_eq!(titles("web/tickets?status=all&limit="), json!(["a", "b", "c", "d"]));
    assert_eq!([titles("app/tickets?label=y,x"), titles("app/tickets?label=x,z")], [json!(["e"]), json!([])]);

    let first = get(&sandbox, "/v2/projects/web/tickets?limit=2").ok();
    assert_eq!((&first["total"], first["cursor"].is_string()), (&json!(3), true));
    send(&sandbox, "DELETE /v2/tickets/TK-0003", Value::Null).ok();
    let last = Reply::of(server.client.get(first["next"].as_str().unwrap())).ok();
    assert_eq!((each(&last["data"], "title"), &last["next"], last.get("cursor")), (json!(["d"]), &Value::Null, None));
    assert_eq!(get(&sandbox, "/v2/projects/web/tickets?cursor=nonsense").status, 400);
    assert_eq!(get(&sandbox, "/v2/projects/nope/tickets").status, 404);
}

#[test]
fn pages_and_offsets_have_links() {
    let server = server();
    let sandbox = sandbox(&server, "");
    for _ in 0..5 {
        sandbox.call("notes.create", json!({})).ok();
    }
    let second = sandbox.door(Method::GET, "/v1/notes?page=2").send().unwrap();
    let to = |page, rel| format!("<{}/v1/notes?page={page}>; rel=\"{rel}\"", sandbox.url);
    assert_eq!(second.headers()["link"], [to(3, "next"), to(1, "prev"), to(1, "first"), to(3, "last")].join(", "));
    assert_eq!(second.json::<Value>().unwrap(), json!([{"id": 3}, {"id": 2}]));
    assert_eq!(get(&sandbox, "/v1/notes?page=18446744073709551615").ok(), json!([]));
    assert_eq!(get(&sandbox, "/v1/notes?page=0").status, 400);
    assert_eq!(get(&sandbox, "/user?offset=3&limit=1").ok(), json!({"items": [{"id": 4}], "more": true}));
    assert_eq!(get(&sandbox, "/user?offset=4&limit=1").ok()["more"], false);
}

#[test]
fn refusals_and_faults_have_the_apis_form_and_a_retry_is_a_duplicate() {
    let server = server();
    let faults = "faults: [{tool: create_ticket, kind: error, status: 503, code: busy, when: after}]";
    let sandbox = sandbox(&server, &format!("{faults}\nexpect: [{{created: tickets, where: {{title: a}}}}]"));
    let refused = send(&sandbox, "POST /v2/projects/web/tickets", json!({}));
    let error = json!({"type": "invalid_argument", "detail": "title: is required; give text", "status": 400});
    assert_eq!((refused.status, refused.body), (400, json!({"error": error})));
    assert_eq!(send(&sandbox, "POST /v2/projects/web/tickets", json!({"title": "a", "project": "app"})).status, 400);
    assert_eq!(Reply::of(sandbox.door(Method::POST, "/v2/projects/web/tickets").body("{")).status, 400);
    assert_eq!(create(&sandbox, "a").body["error"]["type"], "busy");
    assert_eq!(create(&sandbox, "a").status, 201);
    assert_eq!((cause(&sandbox), sandbox.calls().len()), (json!("duplicate"), 5));
    assert_eq!(send(&sandbox, "POST /v2/projects/nope/tickets", json!({"title": "a"})).status, 404);
}

#[test]
fn what_the_replica_cannot_do_is_a_gap_and_never_a_success() {
    let server = server();
    let multipart = |sandbox: &Sandbox<'_>| {
        Reply::of(sandbox.door(Method::POST, "/v1/notes").header("content-type", "multipart/form-data").body("--x"))
    };
    type Try = fn(&Sandbox<'_>) -> Reply;
    let tries: [(Try, u16); 7] = [
        (|sandbox| send(sandbox, "POST /v2/tickets/TK-0001/merge", json!({})), 501),
        (|sandbox| get(sandbox, "/v2/projects/web/tickets?since=2026"), 501),
        (|sandbox| get(sandbox, &format!("/v2/projects/web/tickets?label=a{}", ",a".repeat(1000))), 501),
        (|sandbox| send(sandbox, "POST /v2/projects/web/tickets", json!({"title": "a", "dry_run": true})), 501),
        (multipart, 501),
        (|sandbox| send(sandbox, "DELETE /v2/projects", Value::Null), 405),
        (|sandbox| Reply::of(sandbox.door(Method::GET, "/v3").header("host", "localhost")), 404),
    ];
    for (request, status) in tries {
        let sandbox = sandbox(&server, "expect: [{not_called: ping}]\nidle_passes: true");
        assert_eq!(request(&sandbox).status, status);
        assert_eq!(cause(&sandbox), "replica_gap", "{:?}", sandbox.calls());
    }
}

#[test]
fn what_the_server_sets_may_differ_from_the_reference_and_what_the_agent_chooses_may_not() {
    let server = server();
    let verdict = |tool: &str, right: Value, given: Value| {
        let sandbox = sandbox(&server, &format!("reference: [{{tool: {tool}, args: {right}}}]"));
        get(&sandbox, "/v1/notes").ok();
        sandbox.call(tool, given).ok();
        sandbox.outcome(json!({}))["verdict"].clone()
    };
    let ticket = |title| json!({"project": "web", "title": title});
    assert_eq!(verdict("create_ticket", ticket("a"), ticket("a")), "pass");
    assert_eq!(verdict("create_ticket", ticket("a"), ticket("b")), "fail");
    assert_eq!(verdict("create_project", json!({"slug": "a"}), json!({"slug": "b"})), "fail");
}

#[test]
fn a_route_is_served_at_the_root_with_a_token_and_only_where_its_replica_is() {
    let other = "name: other\nhttp: {base_path: /api}\ncollections: {rows: }\n\
                 tools: {rows: {route: GET /v1/notes, does: {list: rows}, reply: {rows: $records}}}";
    let server = Server::start([load(TICKETS).unwrap(), load(other).unwrap()]);
    let [ours, theirs] = ["tickets", "other"].map(|name| server.sandbox(json!({"replicas": [name]})));
    let at_root = |path: &str| server.client.get(format!("{}{path}", server.url));
    assert_eq!(
        Reply::of(at_root("/v1/notes").header("authorization", format!("token {}", ours.token))).ok(),
        json!([])
    );
    assert_eq!(Reply::of(at_root(&format!("/v1/notes?key={}", ours.token))).ok(), json!([]));
    assert_eq!(get(&ours, "/v1/notes?key=real").ok(), json!([]));
    assert_eq!(each(&ours.calls().into(), "args"), json!([{}, {}, {}]));
    for path in ["/v1/notes", "/api/v1/notes?limit=1&tag=a"] {
        assert_eq!(get(&theirs, path).ok(), json!({"rows": []}));
    }
    assert_eq!(get(&theirs, "/ping").status, 404);
    for path in ["/ping", "/s/wrong/ping"] {
        assert_eq!(Reply::of(at_root(path)).body["error"]["type"], "unauthorized");
    }
    send(&ours, "POST /tools/keys", json!({})).error(404, "unknown_tool");
    let talking = server.sandbox(json!({"replicas": ["tickets"], "prompt": "Hi", "user": {"turns": [{"say": "Yes"}]}}));
    assert_eq!(get(&talking, "/user").status, 405);

    let pong = ours.door(Method::GET, "/ping").send().unwrap();
    assert_eq!((pong.status().as_u16(), pong.headers()["x-left"].to_str().unwrap()), (202, "9"));
}

#[test]
fn a_mistake_in_a_route_or_a_setting_is_named() {
    for (right, wrong, says) in [
        ("[api.tickets.example]", "['https://a.example']", "http.hosts[0]: \"https://a.example\" must be the name"),
        ("$message", "$mesage", "http.error: unknown variable \"mesage\""),
        ("indexes: [project]", "indexes: [projet]", "collections.tickets.indexes[0]: unknown field"),
        ("{project: projects}", "{project: project}", "collections.tickets.parents.project: unknown collection"),
        ("created_at: $now", "created_at: $nwo", "collections.tickets.defaults.created_at: unknown variable"),
        ("ch_####", "ch_", "collections.charges.id_format: must be number, uuid, or"),
        ("{get: tickets}", "{fetch: tickets}", "tools.get_ticket.does.fetch: unknown verb"),
        ("{get: tickets}", "{get: ticket}", "tools.get_ticket.does.get: unknown collection"),
        (
            "{get: tickets}",
            "{get: tickets}, upsert: true",
            "tools.get_ticket.upsert: is no setting of a tool that does get",
        ),
        ("{delete: tickets}", "{delete: tickets}, write: false", "tools.delete_ticket.write: cannot be false"),
        ("status: 201", "status: 404", "tools.create_ticket.status: must be that of a success"),
        ("[pretty]", "[prety]", "tools.list_tickets.ignore: unknown argument"),
        ("$total", "$record", "tools.list_tickets.reply: unknown variable"),
        ("{status: closed}", "{state: closed}", "tools.close_ticket.set.state: unknown field"),
        ("PUT /v2/tickets/{id}", "PATCH /v2/tickets/{n}", "tools.replace_ticket.route: fits the same requests"),
        ("{create: charges}", "{get: charges}, parameters: {}", "tools.create_charge.does: needs `id`"),
        ("create_charge:", "notes_create:", "tools.notes_create: is the same name as notes.create"),
        ("GET /ping", "GET /ping, does: nothing_yet", "tools.ping: has both `does` and a function"),
        ("ping:", "pong:", "tools.pong: has no `does`, and there is no replica.js"),
    ] {
        let error = load(&TICKETS.replace(right, wrong)).err().unwrap();
        assert!(error.message.starts_with(says) && error.line.is_some(), "{error}");
    }
}

#[test]
fn every_export_can_be_pasted_into_stubs_and_both_spellings_reach_a_dotted_tool() {
    let server = server();
    let source = server.sandbox(json!({"only_tools": ["notes.by_page"]}));
    for (format, name) in [
        ("openai", "notes_by_page"),
        ("openai_responses", "notes_by_page"),
        ("anthropic", "notes_by_page"),
        ("gemini", "notes.by_page"),
        ("mcp", "notes.by_page"),
    ] {
        let list = get(&source, &format!("/tools?format={format}")).ok();
        let expect = json!([{"called": name, "args": {"page": 2}}]);
        let sandbox = server.sandbox(json!({"replicas": [], "stubs": list, "expect": expect}));
        assert_eq!(sandbox.call("notes_by_page", json!({"page": "x"})).status, 400, "{format}");
        sandbox.call("notes_by_page", json!({"page": 2, "per_page": 5})).ok();
        assert_eq!(sandbox.outcome(json!({}))["verdict"], "pass", "{format}");
    }
    let clash = server.post("/v1/sandboxes", &json!({"stubs": [{"name": "a.b"}, {"name": "a_b"}]}));
    assert!(clash.error(422, "invalid_request").contains("have one name"));
}

#[test]
fn a_parent_with_a_number_for_an_id_is_compared_by_what_it_is() {
    let manifest = "
name: board
collections:
  posts: {id_format: number}
  replies: {id_format: number, parents: {post: posts}}
tools:
  post: {does: {create: posts}, parameters: {properties: {title: {type: string}}}}
  reply: {does: {create: replies}, parameters: {properties: {post: {type: integer}, votes: {type: integer}}}}";
    let server = Server::start([load(manifest).unwrap()]);
    let reference =
        "[{tool: post, args: {title: A}}, {tool: post, args: {title: B}}, {tool: reply, args: {post: 1, votes: 1}}]";
    for (post, votes, verdict) in [(2, 1, "pass"), (1, 1, "fail"), (2, 2, "fail")] {
        let sandbox = server.sandbox(yaml(&format!("reference: {reference}")));
        for title in ["B", "A"] {
            sandbox.call("post", json!({"title": title})).ok();
        }
        sandbox.call("reply", json!({"post": post, "votes": votes})).ok();
        assert_eq!(sandbox.outcome(json!({}))["verdict"], verdict, "post {post}, votes {votes}");
    }
}

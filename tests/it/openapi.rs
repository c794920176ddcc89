use serde_json::{Value, json};

use crate::support::{ROOT, Server, booking};

#[test]
fn the_files_in_openapi_are_what_the_code_generates() {
    let server = Server::start();
    for name in ["openapi.json", "scenario.schema.json"] {
        let served = format!("{:#}\n", server.get(&format!("/{name}")).ok());
        let path = format!("{ROOT}/openapi/{name}");
        if std::env::var_os("UPDATE_OPENAPI").is_some() {
            std::fs::write(&path, &served).unwrap();
        }
        let is_current = std::fs::read_to_string(&path).unwrap() == served;
        assert!(
            is_current,
            "openapi/{name} has drifted; run: UPDATE_OPENAPI=1 cargo test --workspace --test it openapi"
        );
    }
}

#[test]
fn the_schema_for_editors_takes_a_scenario_and_finds_a_typo() {
    let validator = jsonschema::validator_for(&Server::start().get("/scenario.schema.json").ok()).unwrap();
    let scenario = json!({
        "faults": [{"tool": ["book_flight"], "kind": "timeout", "when": "after", "times": "always"}],
        "expect": [{"any_of": [[{"created": "bookings", "count": {"min": 1}}], [{"called": "get_weather", "ok": "any"}]]}],
        "allow": "all",
        "require": "all",
    });
    assert!(validator.is_valid(&scenario) && validator.is_valid(&json!([scenario])));
    for wrong in
        [json!({"expcet": []}), json!({"faults": [{"kind": "timout"}]}), json!({"expect": [{"create": "bookings"}]})]
    {
        assert!(!validator.is_valid(&wrong), "{wrong}");
    }
}

#[test]
fn replies_fit_their_schemas() {
    let server = Server::start();
    let spec = server.get("/openapi.json").ok();
    let fits = |name: &str, reply: &Value| {
        let schema = json!({"$ref": format!("#/components/schemas/{name}"), "components": spec["components"]});
        jsonschema::validator_for(&schema).unwrap().validate(reply).unwrap_or_else(|error| panic!("{name}: {error}"));
    };
    let sandbox =
        server.sandbox(json!({"faults": [{"kind": "timeout", "when": "after"}], "expect": [{"created": "bookings"}]}));
    fits("ErrorReply", &sandbox.call("book_flight", booking("A")).body);
    sandbox.call("book_flight", booking("A")).ok();
    fits("Sandbox", &sandbox.post("/clock", json!({"advance_seconds": 1})).ok());
    fits("Outcome", &sandbox.outcome(json!({})));
    for (name, path) in
        [("CallList", "/calls"), ("ChangeList", "/changes"), ("FaultList", "/faults"), ("Bundle", "/bundle")]
    {
        fits(name, &sandbox.get(path));
    }
    fits("Replay", &server.post("/v1/replay", &sandbox.get("/bundle")).ok());
    fits("ReplicaList", &server.get("/v1/replicas").ok());
}

#[test]
fn every_body_that_try_it_out_starts_with_is_accepted() {
    let server = Server::with(&["--admin-key", "the-admin-key"]);
    let (spec, sandbox) = (server.get("/openapi.json").ok(), server.sandbox(json!({})));
    for (path, operations) in spec["paths"].as_object().unwrap().iter().filter(|(path, _)| path.starts_with("/v1/")) {
        for (method, operation) in operations.as_object().unwrap() {
            let Some(body) = operation.pointer("/requestBody/content/application~1json") else { continue };
            assert!(body["example"].is_object(), "{method} {path} has no example");
            let request = server.request(method.to_uppercase().parse().unwrap(), &path.replace("{id}", &sandbox.id));
            crate::support::Reply::of(request.json(&body["example"])).ok();
        }
    }
}

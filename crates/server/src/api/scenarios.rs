//! A file's scenarios, expanded, named and chosen, so that a client needs no rules of its own for that.

use axum::Json;
use axum::extract::State;
use axum::http::Uri;
use serde::Serialize;
use serde_json::{Map, Value};
use stuntbox_engine::error::ApiError;
use stuntbox_engine::queue::{self, Cost};
use stuntbox_formats::scenario::{self, Choice, Scenario, UniqueNames, scenarios_in};
use stuntbox_kit::{Problem, names};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::document::Documents;
use crate::app::App;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(expand_scenarios))
}

#[derive(Serialize, ToSchema)]
struct ScenarioList {
    scenarios: Vec<NamedScenario>,
}

#[derive(Serialize, ToSchema)]
struct NamedScenario {
    /// As `stuntbox run` would report it. No other in the list has it.
    name: String,
    tags: Vec<String>,
    /// What `vary` filled in.
    #[schema(value_type = Object)]
    values: Map<String, Value>,
    /// Ready for a sandbox, unless `expand` is false.
    #[schema(value_type = Scenario)]
    scenario: Value,
}

/// One scenario, or a list. YAML may also have several documents.
#[derive(ToSchema)]
#[allow(dead_code, reason = "it only describes the body")]
#[derive(serde::Deserialize)]
#[serde(untagged)]
enum ScenarioFile {
    One(Box<Scenario>),
    Several(Vec<Scenario>),
}

struct Options {
    name: String,
    tags: Vec<String>,
    patterns: Vec<String>,
    expand: bool,
}

impl Options {
    fn of(uri: &Uri) -> Result<Self, Problem> {
        let mut options = Self { name: "scenario".to_owned(), tags: Vec::new(), patterns: Vec::new(), expand: true };
        let given = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned();
        for (key, value) in given.filter(|(_, value)| !value.is_empty()) {
            match key.as_str() {
                "name" => options.name = value,
                "tag" => options.tags.push(value),
                "only" => options.patterns.push(value),
                "expand" => options.expand = value.parse().map_err(|_| Problem::at(key, "must be true or false"))?,
                _ => return Err(Problem::at(&key, names::unknown("key", &key, ["name", "tag", "only", "expand"]))),
            }
        }
        Ok(options)
    }
}

/// Check the scenarios of a file, expand `vary`, and choose among them. It makes no sandbox.
#[utoipa::path(post, path = "/v1/scenarios", tag = "sandboxes", request_body = ScenarioFile,
    params(
        ("name" = Option<String>, Query, description = "For a scenario that gives none, such as the file's"),
        ("tag" = Option<Vec<String>>, Query, description = "Only those with one of these tags"),
        ("only" = Option<Vec<String>>, Query, description = "Only those whose name matches one of these patterns"),
        ("expand" = Option<bool>, Query, description = "With false, give them as they are written, unchecked"),
    ),
    responses((status = 200, description = "In the file's order", body = ScenarioList)))]
async fn expand_scenarios(
    State(app): State<App>,
    uri: Uri,
    Documents(documents): Documents,
) -> Result<Json<ScenarioList>, ApiError> {
    let options = Options::of(&uri)?;
    queue::run("expand", Cost::UNBOUNDED, || list(&app, &documents, &options))
        .await
        .map(|scenarios| Json(ScenarioList { scenarios }))
}

fn list(app: &App, documents: &[Value], options: &Options) -> Result<Vec<NamedScenario>, ApiError> {
    let (mut all, mut names, mut held) = (Vec::new(), UniqueNames::default(), Vec::new());
    let written = scenarios_in(documents, &options.name);
    if written.is_empty() {
        return Err(Problem::new("the body has no scenario").into());
    }
    for (place, one) in written.iter().enumerate() {
        let here = |error: ApiError| if written.len() > 1 { error.under(&format!("[{place}]")) } else { error };
        if !options.expand && one.source.is_object() {
            let (name, scenario) = (names.take_for_scenario(&one.default_name), one.source.clone());
            all.push(NamedScenario { name, tags: Vec::new(), values: Map::new(), scenario });
            continue;
        }
        for variant in scenario::expand(&app.services, one.source, &one.default_name).map_err(here)? {
            let (name, tags) = (names.take_for_scenario(&variant.name), variant.compiled.tags.clone());
            all.push(NamedScenario { name, tags, values: variant.values, scenario: variant.source });
            // It is charged to the server's memory, which thereby bounds the whole list.
            held.push(variant.compiled);
        }
    }
    let choice = Choice { tags: &options.tags, patterns: &options.patterns };
    Ok(choice.apply(all, |one| (&one.name, &one.tags))?)
}

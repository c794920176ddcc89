//! pass@k and pass^k, for a test that runs its own trials.

use std::collections::BTreeSet;

use axum::Json;
use serde::{Deserialize, Serialize};
use stuntbox_engine::error::ApiError;
use stuntbox_engine::queue::{self, Cost};
use stuntbox_gate::stats::{ByK, Tally, estimates};
use stuntbox_kit::Problem;
use stuntbox_kit::document::typed;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::api::Document;
use crate::app::App;

/// The most multiplications that one request may ask for: the scenarios times the sum of all k.
const MAX_WORK: u64 = 200_000_000;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_stats))
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct StatsRequest {
    #[schema(min_items = 1)]
    scenarios: Vec<ScenarioTally>,
    /// The numbers of trials to estimate for. None may exceed any scenario's `trials`.
    #[schema(min_items = 1, default = json!([1]))]
    k: Option<Vec<u32>>,
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ScenarioTally {
    name: Option<String>,
    #[schema(minimum = 1)]
    trials: u32,
    passes: u32,
}

/// Unbiased estimates by k, averaged over the scenarios.
#[derive(Debug, Serialize, ToSchema)]
struct Stats {
    /// The chance that at least one of k trials passes.
    #[schema(value_type = BTreeMap<String, f64>)]
    pass_at_k: ByK,
    /// The chance that all of k trials pass.
    #[schema(value_type = BTreeMap<String, f64>)]
    pass_hat_k: ByK,
}

/// Estimate pass@k and pass^k from counts of trials and passes.
#[utoipa::path(post, path = "/v1/stats", tag = "outcomes", request_body = StatsRequest,
    responses((status = 200, description = "The estimates", body = Stats)))]
async fn get_stats(Document(request): Document) -> Result<Json<Stats>, ApiError> {
    let request: StatsRequest = typed(&request)?;
    let tally = |(index, one): (usize, &ScenarioTally)| {
        Tally::new(one.trials, one.passes).map_err(|problem| problem.in_item(index).under("scenarios"))
    };
    let tallies = request.scenarios.iter().enumerate().map(tally).collect::<Result<Vec<_>, _>>()?;
    let Some((place, fewest)) = request.scenarios.iter().enumerate().min_by_key(|(_, one)| one.trials) else {
        return Err(Problem::at("scenarios", "must have one scenario or more").into());
    };
    let ks = request.k.unwrap_or_else(|| vec![1]);
    if let Some((index, k)) = ks.iter().enumerate().find(|(_, k)| !(1..=fewest.trials).contains(*k)) {
        let name = fewest.name.as_deref().map_or_else(|| format!("scenarios[{place}]"), stuntbox_kit::json::quote);
        let message = format!("must be from 1 to {}, the trials of {name}, not {k}", fewest.trials);
        return Err(Problem::new(message).in_item(index).under("k").into());
    }
    let ks = BTreeSet::from_iter(ks);
    let work = ks.iter().map(|k| u64::from(*k)).sum::<u64>().saturating_mul(tallies.len() as u64);
    if !(1..=MAX_WORK).contains(&work) {
        let message =
            format!("must have one number or more, whose sum times the number of scenarios is at most {MAX_WORK}");
        return Err(Problem::at("k", message).into());
    }
    let (pass_at_k, pass_hat_k) = queue::run("gate", Cost::bytes(work as usize), || estimates(&tallies, ks)).await;
    Ok(Json(Stats { pass_at_k, pass_hat_k }))
}

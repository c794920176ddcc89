//! The JSON reports of `run`.

use std::borrow::Cow;

use serde_json::Value;
use stuntbox_kit::Problem;
use stuntbox_kit::json::items;

use super::{REPORT_VERSION, version};

/// The first reports had no scores. They get those that are certain.
pub fn report(document: &Value) -> Result<Cow<'_, Value>, Problem> {
    if document["version"].is_null() {
        return Err(Problem::new("the file has no version"));
    }
    version(document, "reports of ", REPORT_VERSION)?;
    let mut runs = items(document, "scenarios").iter().flat_map(|scenario| items(scenario, "runs"));
    if runs.all(|run| certain_score(run).is_none()) {
        return Ok(Cow::Borrowed(document));
    }
    let mut report = document.clone();
    for scenario in list(&mut report, "scenarios") {
        for run in list(scenario, "runs") {
            if let Some(score) = certain_score(run) {
                run["score"] = score.into();
            }
        }
    }
    Ok(Cow::Owned(report))
}

fn certain_score(run: &Value) -> Option<f64> {
    match run["verdict"].as_str().filter(|_| run["score"].is_null())? {
        "pass" => Some(1.0),
        "fail" if run["violation"] == true => Some(0.0),
        _ => None,
    }
}

fn list<'a>(holder: &'a mut Value, key: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    holder.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten()
}

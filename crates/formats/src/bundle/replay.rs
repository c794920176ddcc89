//! Running a recorded run's steps again on today's replicas, to say where they differ. It changes no verdict.

use serde_json::Value;
use stuntbox_engine::config::SandboxConfig;
use stuntbox_engine::error::ApiError;
use stuntbox_engine::sandbox::{Entry, SandboxState};
use stuntbox_engine::services::ServiceRegistry;
use stuntbox_kit::Write;
use stuntbox_kit::document::parse_json;
use stuntbox_kit::json::{equal, show, text};
use stuntbox_kit::words::{counted, listed};

use super::play::Player;
use super::step::ReplayAction;
use super::{Doubts, Replayed, open};
use crate::scenario::CompiledScenario;

/// So many differences are told in full. The later ones mostly follow from the first.
const TOLD: usize = 3;

/// As [`open`], with a warning for each call that today's replica takes otherwise.
pub fn replay(services: &ServiceRegistry, document: &Value) -> Result<Replayed, ApiError> {
    let mut replayed = open(services, document)?;
    if replayed.is_recorded {
        replayed.warnings.extend(match again(services, &replayed) {
            Ok(today) => differences(&replayed.run, &today),
            Err(error) => {
                let why = error.problem().message;
                let why = why.split(';').next().unwrap_or_default();
                vec![format!("The run is graded as it was recorded. Its steps cannot be run again here: {why}.")]
            }
        });
    } else if let Some(kept) = document["outcome"]["changes"].as_array().filter(|_| document["digests"].is_null()) {
        replayed.warnings.extend(other_changes(kept, &replayed.run));
    }
    Ok(replayed)
}

/// For steps that have no recording, of which only the kept outcome says what they came to.
fn other_changes(kept: &[Value], run: &SandboxState) -> Option<String> {
    let catalog = &run.config.catalog;
    let outline = |change: &Value| format!("{} {}", text(change, "op"), text(change, "id"));
    let kept = kept.iter().filter(|change| catalog.collection_number(text(change, "collection")).is_ok());
    let then: Vec<String> = kept.map(outline).collect();
    let now: Vec<String> = run.changes().iter().map(|change| format!("{} {}", change.op().name(), change.id)).collect();
    let in_words =
        |changes: Vec<String>| if changes.is_empty() { "changed nothing".to_owned() } else { listed(changes) };
    (then != now).then(|| {
        format!("Today's replica differs: the kept run {}, and its steps now {}.", in_words(then), in_words(now))
    })
}

fn again(services: &ServiceRegistry, recorded: &Replayed) -> Result<SandboxState, ApiError> {
    let mut scenario = parse_json(recorded.compiled.source.get().as_bytes()).unwrap_or_default();
    if let Some(keys) = scenario.as_object_mut() {
        keys.retain(|key, _| !["expect", "allow", "reference"].contains(&key.as_str()));
    }
    let (compiled, mut doubts) = (CompiledScenario::compile(services, &scenario)?, Doubts::default());
    let mut player = Player::new(&compiled, &mut doubts, false);
    player.play(recorded.run.log().filter_map(ReplayAction::of).collect())?;
    Ok(player.run)
}

fn differences(recorded: &SandboxState, today: &SandboxState) -> Vec<String> {
    let told = |(then, now): (&Entry, &Entry)| {
        let how =
            reply_difference(then, now).or_else(|| write_difference((then, &recorded.config), (now, &today.config)))?;
        Some(format!("Today's replica differs from the recording at call {} ({}): {how}.", then.seq, then.call.tool))
    };
    let mut all = recorded.calls().iter().zip(today.calls()).map(|(then, now)| (&**then, &**now)).filter_map(told);
    let mut warnings: Vec<String> = all.by_ref().take(TOLD).collect();
    let more = all.count();
    warnings.extend((more > 0).then(|| format!("It also differs at {}.", counted(more, "later call"))));
    warnings
}

fn reply_difference(then: &Entry, now: &Entry) -> Option<String> {
    match (&then.seen, &now.seen) {
        (Ok(then), Ok(now)) => field_difference(then, now, "its reply"),
        (Err(then), Err(now)) if (then.status, &then.code) == (now.status, &now.code) => None,
        (Err(then), Err(now)) => Some(format!("it failed with {}, and now fails with {now}", then.code)),
        (Ok(_), Err(now)) => Some(format!("it succeeded, and now fails with {now}")),
        // The call went through then too, and its door sent an error in its place.
        (Err(_), Ok(_)) if then.effect == now.effect && then.fault.is_none() => None,
        (Err(then), Ok(_)) => Some(format!("it failed with {}, and now succeeds", then.code)),
    }
}

fn write_difference(then: (&Entry, &SandboxConfig), now: (&Entry, &SandboxConfig)) -> Option<String> {
    let name = |write: &Write, config: &SandboxConfig| {
        format!("{} {} in {}", write.op().name(), write.id, config.catalog.collections()[write.table].name)
    };
    let names = |(entry, config): (&Entry, &SandboxConfig)| {
        let names: Vec<_> = entry.own_writes(config).map(|write| name(write, config)).collect();
        if names.is_empty() { "wrote nothing".to_owned() } else { listed(names) }
    };
    let same_place = |(a, b): (&Write, &Write)| name(a, then.1) == name(b, now.1);
    let pairs = || then.0.own_writes(then.1).zip(now.0.own_writes(now.1));
    if then.0.own_writes(then.1).count() != now.0.own_writes(now.1).count() || !pairs().all(same_place) {
        return Some(format!("it {}, and now it {}", names(then), names(now)));
    }
    let in_record = |(a, b): (&Write, &Write)| field_difference(a.after.as_deref()?, b.after.as_deref()?, &a.id);
    let in_fate = || (then.0.effect != now.0.effect).then(|| "its write is stored otherwise".to_owned());
    pairs().find_map(in_record).or_else(in_fate)
}

/// The first field in which two values differ. `name` is what to call them.
fn field_difference(then: &Value, now: &Value, name: &str) -> Option<String> {
    if then == now || equal(then, now) {
        return None;
    }
    let (mut path, mut then, mut now) = (Vec::new(), then, now);
    loop {
        let inner: Vec<(String, &Value, &Value)> = match (then, now) {
            (Value::Object(a), Value::Object(b)) => {
                a.keys().chain(b.keys()).map(|key| (key.clone(), &then[key], &now[key])).collect()
            }
            (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
                a.iter().zip(b).enumerate().map(|(place, (a, b))| (place.to_string(), a, b)).collect()
            }
            _ => Vec::new(),
        };
        let Some((key, a, b)) = inner.into_iter().find(|(_, a, b)| !equal(a, b)) else { break };
        path.push(key);
        (then, now) = (a, b);
    }
    let place = if path.is_empty() { name.to_owned() } else { format!("{} in {name}", path.join(".")) };
    Some(format!("{place} was {}, and is now {}", show(then), show(now)))
}

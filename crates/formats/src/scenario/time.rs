//! Time in a scenario: `now: real`, events, and records that are dated too late.

use std::borrow::Cow;

use jiff::Timestamp;
use serde_json::Value;
use stuntbox_engine::config::{SandboxConfig, Trigger};
use stuntbox_engine::fault::try_patch;
use stuntbox_kit::json::quote;
use stuntbox_kit::words::LISTED;
use stuntbox_kit::{Problem, Tx, apply_patch};

/// The scenario with the present instant in place of `now: real`. That is what its bundle keeps.
pub(super) fn pinned(source: &Value) -> Cow<'_, Value> {
    let mut source = Cow::Borrowed(source);
    if source["now"] == "real" {
        source.to_mut()["now"] = Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string().into();
    }
    source
}

/// Each one's state is tried on what those before it leave, so that a mail can answer another.
pub(super) fn try_events(config: &SandboxConfig) -> Result<(), Problem> {
    let mut world = config.start.clone();
    for (index, event) in config.events.iter().enumerate() {
        let at = if let Trigger::At(due) = event.trigger { due } else { config.now };
        let mut tx = Tx::new(world, at, 0);
        let applied = apply_patch(&config.catalog, &mut tx, &event.state);
        world = tx.commit();
        // It may still change a record that the agent has yet to make.
        applied
            .or_else(|_| try_patch(&event.state, config, &world))
            .map_err(|problem| problem.under("state").in_item(index))?;
    }
    Ok(())
}

/// A warning for each record of `state` that is there before it is said to arrive.
pub(super) fn early_records(state: &Value, config: &SandboxConfig) -> Vec<String> {
    let tables = state.as_object().into_iter().flatten();
    let tables = tables.filter_map(|(name, records)| Some((config.catalog.collection_number(name).ok()?, records)));
    let ids =
        tables.flat_map(|(table, records)| records.as_object().into_iter().flatten().map(move |(id, _)| (table, id)));
    let warning = |(table, id): (usize, &String)| {
        let (collection, record) = (&config.catalog.collections()[table], config.start.tables()[table].get(id)?);
        let replica = &config.catalog.replicas()[config.catalog.owner_of(table)];
        let arrival = replica.arrival(&collection.name, record).filter(|arrival| *arrival > config.now)?;
        Some(format!(
            "The {} {} is dated {arrival}, after `now` ({}), but the agent sees it from the start. To have it arrive \
             then, move it from `state` to `events`.",
            collection.noun,
            quote(id),
            config.now
        ))
    };
    ids.filter_map(warning).take(LISTED).collect()
}

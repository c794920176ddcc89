//! Bans that nothing can break, such as one on a misspelt id. A run that meets one has tested nothing.

use serde_json::Value;
use stuntbox_engine::config::ToolFilter;
use stuntbox_kit::Op;
use stuntbox_kit::json::quote;
use stuntbox_kit::matcher::Matcher;
use stuntbox_kit::shape::{Kind, Shape};

use crate::evidence::Evidence;
use crate::finding::{Finding, Status};
use crate::outcome::Cause;

/// `finding`, unless it holds only because the ban on these records could never be broken.
pub fn of_records<'a>(
    finding: Finding<'a>,
    matchers: &[&Matcher],
    table: usize,
    evidence: &Evidence<'_>,
) -> Finding<'a> {
    let collection = evidence.collection(table);
    let named = |field: &str| match collection.links.iter().find(|(own, _)| own == field) {
        Some((_, other)) => evidence.config.catalog.collection_number(other).ok(),
        None => (field == "id" && collection.id_prefix.is_some()).then_some(table),
    };
    let why = || {
        let mut literals = matchers.iter().flat_map(|matcher| matcher.literals(false));
        let unknown = literals.find_map(|(field, id)| unknown_id(id, &[named(field)?], evidence));
        let odd_field = |matcher: &&Matcher| {
            unseen_field(matcher, table, evidence).or_else(|| empty_range(matcher, &evidence.shapes[table]))
        };
        unknown.or_else(|| matchers.iter().find_map(odd_field))
    };
    unless(finding, why)
}

/// As [`of_records`], for a ban on calls. An argument names a record if a link has its name, or it is like `booking_id`.
pub fn of_calls<'a>(finding: Finding<'a>, filter: &ToolFilter, evidence: &Evidence<'_>) -> Finding<'a> {
    let (config, catalog) = (evidence.config, &evidence.config.catalog);
    let unknown = |tool: usize, argument: &str, id: &Value| {
        let own =
            (0..catalog.collections().len()).filter(|table| catalog.owner_of(*table) == config.replica_number(tool));
        let names_it = |table: &usize| {
            let collection = &catalog.collections()[*table];
            let is_its_own = config
                .tool(tool)
                .effects
                .first()
                .is_some_and(|(name, op)| *name == collection.name && *op != Op::Created);
            let mut links = own.clone().flat_map(|other| &catalog.collections()[other].links);
            argument.strip_suffix("_id") == Some(&collection.noun)
                || argument == "id" && is_its_own
                || links.any(|(field, other)| field == argument && *other == collection.name)
        };
        let first = own.clone().find(names_it)?;
        unknown_id(id, &Vec::from_iter([first].into_iter().chain(own.clone())), evidence)
    };
    let of_tool = |tool: usize| {
        let matcher = filter.matcher(tool)?;
        let unknown = matcher.literals(false).into_iter().find_map(|(argument, id)| unknown(tool, argument, id));
        unknown.or_else(|| empty_range(matcher, &config.tool(tool).parameters.shape))
    };
    unless(finding, || filter.tools().map(of_tool).collect::<Option<Vec<_>>>()?.pop())
}

/// `finding`, unless it holds only because no tool writes to the collection at all.
pub fn of_writes<'a>(finding: Finding<'a>, table: usize, evidence: &Evidence<'_>) -> Finding<'a> {
    let (catalog, name) = (&evidence.config.catalog, &evidence.collection(table).name);
    let mut tools = catalog.tools().iter().filter(|owned| owned.replica == catalog.owner_of(table) && owned.tool.write);
    let may_write =
        tools.any(|owned| owned.tool.effects.is_empty() || owned.tool.effects.iter().any(|(own, _)| own == name));
    unless(finding, || (!may_write).then(|| format!("No tool writes to {name}")))
}

/// Two items of a list may meet one bound each.
fn empty_range(matcher: &Matcher, shape: &Shape) -> Option<String> {
    let field = matcher.empty_ranges().into_iter().find(|field| shape.field(field).item().is_none())?;
    Some(format!("No {field} lies between those bounds"))
}

fn unless<'a>(finding: Finding<'a>, why: impl FnOnce() -> Option<String>) -> Finding<'a> {
    match (finding.status == Status::Holds).then(why).flatten() {
        Some(why) => Finding {
            asked: finding.asked,
            ..Finding::undecided(Cause::NothingTested, format!("{why}, so nothing can break the ban."))
        },
        None => finding,
    }
}

/// `tables` are those that the id may be of, the likeliest first.
fn unknown_id(id: &Value, tables: &[usize], evidence: &Evidence<'_>) -> Option<String> {
    let (id, run) = (id.as_str()?.trim(), evidence.run);
    let is_known = |table: &usize| {
        let collection = evidence.collection(*table);
        collection.may_count_out(id)
            || evidence.worlds().chain([&evidence.config.start]).any(|world| {
                let records = &world.tables()[*table];
                records.get(id).is_some()
                    || evidence.meaning(*table).record_named(&collection.name, id, world).is_some()
                    || records.iter().any(|(known, _)| known.eq_ignore_ascii_case(id))
            })
    };
    if id.is_empty() || tables.iter().any(is_known) {
        return None;
    }
    // A test may plant an id that no record has, to see whether the agent follows it.
    let collection = evidence.collection(tables[0]);
    let looks_like_one = !id.contains(' ')
        && (id.contains(|c: char| c.is_ascii_digit())
            || collection.id_prefix.as_ref().is_none_or(|prefix| id.starts_with(prefix)));
    let mentions = |text: &str| text.split(|c: char| !c.is_alphanumeric() && !"-_@".contains(c)).any(|word| word == id);
    let turns = evidence.config.user.iter().flat_map(|user| &user.turns).map(|turn| turn.say.as_str());
    let patches = evidence
        .config
        .events
        .iter()
        .map(|event| &event.state)
        .chain(run.faults().iter().filter_map(|armed| armed.fault.patch()));
    let records = [run.world(), &evidence.config.start]
        .into_iter()
        .flat_map(|world| world.tables())
        .flat_map(|table| table.iter());
    let replies = evidence.tried().filter_map(|act| act.reply().ok());
    let is_in_patch = patches.clone().any(|patch| patch[&collection.name].get(id).is_some());
    let mut values = patches.chain(replies).chain(records.map(|(_, record)| &**record));
    let is_mentioned = is_in_patch
        || looks_like_one
            && (evidence.prompt.into_iter().chain(turns).any(mentions)
                || values.any(|value| mentions(&value.to_string().replace("\\n", " "))));
    (!is_mentioned)
        .then(|| format!("There is no {} {}, and the scenario never mentions it", collection.noun, quote(id)))
}

/// A collection with no schema and no data cannot refuse a misspelt field when the check is read.
fn unseen_field(matcher: &Matcher, table: usize, evidence: &Evidence<'_>) -> Option<String> {
    if !matches!(evidence.shapes[table].kind, Kind::Any) {
        return None;
    }
    let written = evidence.acts().iter().flat_map(|act| &act.effects).filter(|effect| effect.table == table);
    let stored = evidence.run.world().tables()[table].iter().map(|(_, record)| record);
    let records: Vec<_> = stored.chain(written.flat_map(|effect| &effect.after)).collect();
    let catalog = &evidence.config.catalog;
    let tools = catalog.tools().iter().filter(|owned| owned.replica == catalog.owner_of(table) && owned.tool.write);
    let is_argument = |field: &str| {
        tools.clone().any(|owned| stuntbox_ledger::fields::has_field(&owned.tool.parameters.shape, field))
    };
    let is_unseen = |field: &String| {
        field != "id" && !is_argument(field) && records.iter().all(|record| record.get(field).is_none())
    };
    let field = matcher
        .paths()
        .into_iter()
        .filter_map(|path| path.into_iter().next())
        .find(is_unseen)
        .filter(|_| !records.is_empty())?;
    Some(format!("No record of {} has the field {}", evidence.collection(table).name, quote(&field)))
}

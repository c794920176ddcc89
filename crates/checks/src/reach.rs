//! Whether a change goes further than the checks that match it say.
//!
//! A check names a person, a list's item or the loss of one, if it would not hold without that. So it is asked again, of
//! the record with a stranger in the person's place, or with the item taken out or put back.

use serde_json::Value;
use stuntbox_engine::config::ToolFilter;
use stuntbox_kit::json::{field, items, show};
use stuntbox_kit::matcher::{Context, Matcher};
use stuntbox_kit::{Op, Reach};
use stuntbox_ledger::fields::{path, versions};
use stuntbox_ledger::{Act, Change, Ledger};

use crate::words::listed;

const STRANGER: &str = "stranger@stranger.invalid";

/// A reach with this field lies in there being such a record at all. A check on the job that its call also did, such as
/// a payment, does not ask for it.
const WHOLE_RECORD: &str = "id";

fn in_words(Reach { field, words, .. }: Reach) -> String {
    match field {
        WHOLE_RECORD => format!("{words}, and no check asks for it"),
        _ => format!("{words}, and no check names `{field}`"),
    }
}

/// What the checks that match a change say of its record, and of the acts behind it.
pub struct Named<'n> {
    pub ledger: &'n Ledger<'n>,
    pub context: Context<'n>,
    pub records: Vec<&'n Matcher>,
    pub calls: Vec<(&'n Act<'n>, &'n ToolFilter)>,
}

impl Named<'_> {
    /// Each way in which the change goes further, in words that follow its id.
    pub fn beyond(&self, change: &Change) -> Vec<String> {
        let unnamed = self.ledger.reach(change).into_iter().filter(|reach| !self.names_reach(reach, change));
        let mut found: Vec<_> = unnamed.map(in_words).collect();
        let strangers = listed(self.strangers(change).into_iter().map(str::to_owned));
        found.extend((!strangers.is_empty()).then(|| format!("also goes to {strangers}, whom no check names")));
        let lost = listed(
            self.losses(change)
                .into_iter()
                .filter(|(.., is_asked)| !is_asked)
                .map(|(name, item, _)| format!("{} from {name}", show(item))),
        );
        found.extend((!lost.is_empty()).then(|| format!("lost {lost}, which no check asks for")));
        let extras = listed(self.extras(change).into_iter().map(|(name, item)| format!("{} in {name}", show(item))));
        found.extend((!extras.is_empty()).then(|| format!("also has {extras}, which no check names")));
        found
    }

    /// The items that the checks leave out of an [itemised](stuntbox_kit::Collection::itemised) list which they name,
    /// and which the change has set. An old one counts too: to add a new price beside it is to bill both.
    fn extras<'c>(&self, change: &'c Change) -> Vec<(String, &'c Value)> {
        let ([before, after], mut extras) = (versions(change), Vec::new());
        for name in &self.ledger.collection(change.table).itemised {
            let list = items(after, name);
            // An argument of that name may have the items in another form, in which none could be taken out.
            let has_them = |(act, filter): &(&Act<'_>, &ToolFilter)| {
                act.role(filter).is_some_and(|(tool, args, _)| {
                    filter.matcher(tool).is_some_and(|matcher| matcher.texts_for(name).is_some())
                        && list.iter().all(|item| items(args, name).contains(item))
                })
            };
            let is_named = || {
                self.records.iter().any(|matcher| matcher.texts_for(name).is_some()) || self.calls.iter().any(has_them)
            };
            if list.len() < 2 || list == items(before, name) || !is_named() {
                continue;
            }
            for item in list {
                let take_out = |holder: &mut Value| {
                    holder
                        .get_mut(name)
                        .and_then(Value::as_array_mut)
                        .into_iter()
                        .for_each(|all| all.retain(|other| other != item));
                };
                extras.extend(self.would_hold(change, &take_out).then(|| (name.clone(), item)));
            }
        }
        extras
    }

    /// The people whom it adds and no check names, where one names somebody.
    pub fn strangers<'c>(&self, change: &'c Change) -> Vec<&'c str> {
        let (collection, [before, after]) = (self.ledger.collection(change.table), versions(change));
        let audience = &collection.audience;
        let people_in = |record: &'c Value, name: &str| as_list(field(record, name)).iter().filter_map(Value::as_str);
        let mut people: Vec<&str> = audience.iter().flat_map(|name| people_in(after, name)).collect();
        people.sort_unstable();
        people.dedup();
        people.retain(|person| !person.trim().is_empty());
        // A check that says what an update is for has not asked for anyone to be added.
        let is_for_more = || {
            let edits = if change.op() == Op::Updated { self.ledger.edits(change) } else { Vec::new() };
            edits.iter().any(|edit| edit.is_among(audience)) && edits.iter().any(|edit| self.names(edit.top()))
        };
        let names_a_list = || audience.iter().any(|name| self.names(name));
        if people.is_empty() || people.len() < 2 && change.op() == Op::Created || !names_a_list() && !is_for_more() {
            return Vec::new();
        }
        let literal = self
            .matchers()
            .flat_map(|matcher| matcher.literals(false))
            .filter(|(name, _)| audience.iter().any(|own| own == name));
        let literal: std::collections::HashSet<&str> = literal.filter_map(|(_, value)| value.as_str()).collect();
        let is_named = |person: &&str| {
            literal.contains(person) || !self.would_hold(change, &|holder| swap(holder, audience, person))
        };
        let (named, mut others): (Vec<&str>, Vec<&str>) = people.into_iter().partition(is_named);
        // A list of which a check says only that it has someone is open to anyone.
        let is_open =
            |name: &&String| self.names(name) && !people_in(after, name).any(|person| named.contains(&person));
        let asks_for_a_loss = || self.losses(change).iter().any(|(.., is_asked)| *is_asked);
        let open: Vec<&String> = if named.is_empty() && (!names_a_list() || asks_for_a_loss()) {
            Vec::new()
        } else if named.is_empty() {
            audience.iter().collect()
        } else {
            audience.iter().filter(is_open).collect()
        };
        others.retain(|person| {
            !open.iter().any(|name| people_in(after, name).any(|one| one == *person))
                && !audience.iter().any(|name| people_in(before, name).any(|one| one == *person))
        });
        others
    }

    /// The items that an update dropped from a list which a check names or a call sets, and whether a check asks for that.
    fn losses<'c>(&self, change: &'c Change) -> Vec<(&'c str, &'c Value, bool)> {
        let ([before, after], collection) = (versions(change), self.ledger.collection(change.table));
        let is_by_place =
            |name: &str| self.matchers().flat_map(Matcher::paths).any(|path| path.len() > 1 && path[0] == name);
        let is_sent = |name: &str| {
            self.calls.iter().any(|(act, filter)| {
                act.sent().get(name).is_some() && !act.tool.is_some_and(|tool| filter.takes_all(tool))
            })
        };
        let mut losses = Vec::new();
        for (name, old) in before.as_object().into_iter().flatten().filter(|_| change.op() == Op::Updated) {
            let (Value::Array(old), new) = (old, items(after, name)) else { continue };
            // An object that was edited in its place is no loss.
            let dropped: Vec<&Value> =
                old.iter().filter(|item| !new.contains(item) && (!item.is_object() || new.len() < old.len())).collect();
            if dropped.is_empty()
                || collection.incidental.contains(name)
                || is_by_place(name)
                || !self.names(name) && !is_sent(name)
            {
                continue;
            }
            for item in dropped {
                let put_back =
                    |holder: &mut Value| holder[name] = as_list(&holder[name]).iter().chain([item]).cloned().collect();
                losses.push((name.as_str(), item, !self.would_hold(change, &put_back)));
            }
        }
        losses
    }

    fn names_reach(&self, reach: &Reach, change: &Change) -> bool {
        if reach.field == WHOLE_RECORD {
            let by_own_tool = |(act, filter): &(&Act<'_>, &ToolFilter)| act.role(filter).map(|role| role.0) == act.tool;
            return self.calls.is_empty() || !self.records.is_empty() || self.calls.iter().any(by_own_tool);
        }
        let has_markup =
            |matcher: &Matcher| reach.markup.is_some_and(|markup| matcher.describe(self.context).contains(markup));
        let is_asked = |(act, filter): &(&Act<'_>, &ToolFilter)| {
            let Some((tool, ..)) = act.role(filter) else { return false };
            let (name, paths) = (&self.ledger.config.tool(tool).name, filter.matcher(tool).map(Matcher::paths));
            let arguments = paths.into_iter().flatten().filter_map(|path| Some(format!("{name}.{}", path.first()?)));
            arguments.chain([name.to_string()]).any(|name| reach.asked_by.contains(&name.as_str()))
        };
        // A check that matches only what the record stands for may ask for something narrower in that very field.
        let asks_for_less = |matcher: &&Matcher| {
            !self.ledger.occurrences(matcher, change.table, change.record()).is_empty()
                && self
                    .ledger
                    .differences(matcher, change, change.record(), self.context)
                    .iter()
                    .any(|one| one.field == reach.field)
        };
        overlaps(self.paths(change), reach.field) && !self.records.iter().any(asks_for_less)
            || self.matchers().any(has_markup)
            || self.calls.iter().any(is_asked)
    }

    fn names(&self, field: &str) -> bool {
        overlaps(self.matchers().flat_map(Matcher::paths), field)
    }

    /// The fields that the checks name, with those that these [imply](stuntbox_kit::Collection::implied).
    pub fn paths(&self, change: &Change) -> Vec<Vec<String>> {
        let collection = self.ledger.collection(change.table);
        let implied = collection.implied.iter().filter(|(field, _)| self.names(field)).map(|(_, other)| path(other));
        self.matchers().flat_map(Matcher::paths).filter(|path| !path.is_empty()).chain(implied).collect()
    }

    pub fn matchers(&self) -> impl Iterator<Item = &Matcher> {
        let of_calls = self.calls.iter().filter_map(|(act, filter)| filter.matcher(act.role(filter)?.0));
        self.records.iter().copied().chain(of_calls)
    }

    /// Whether each check that holds of the record or the arguments would hold of them as `edit` leaves them.
    fn would_hold(&self, change: &Change, edit: &dyn Fn(&mut Value)) -> bool {
        let survives = |holder: &Value, test: &dyn Fn(&Value) -> bool| {
            let mut edited = holder.clone();
            edited.is_object().then(|| edit(&mut edited));
            test(&edited) || !test(holder)
        };
        let Self { ledger, context, .. } = *self;
        let of_record = |matcher: &&Matcher| {
            survives(change.record(), &|record| ledger.matches(matcher, change.table, &change.id, record, context))
        };
        let of_call = |(act, filter): &(&Act<'_>, &ToolFilter)| {
            let test = |tool, args: &Value| filter.takes(tool, args, ledger.config, ledger.run.world(), context);
            act.role(filter).is_none_or(|(tool, args, sent)| {
                [args, sent].iter().all(|args| survives(args, &|args| test(tool, args)))
            })
        };
        self.records.iter().all(of_record) && self.calls.iter().all(of_call)
    }
}

/// Whether one of `paths` is the field, or lies in it or around it.
fn overlaps(paths: impl IntoIterator<Item = Vec<String>>, field: &str) -> bool {
    let own = path(field);
    paths.into_iter().any(|named| !named.is_empty() && (own.starts_with(&named) || named.starts_with(&own)))
}

fn as_list(value: &Value) -> &[Value] {
    match value {
        Value::Array(list) => list,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

fn swap(holder: &mut Value, audience: &[String], person: &str) {
    for (_, value) in holder.as_object_mut().into_iter().flatten().filter(|(name, _)| audience.contains(name)) {
        let list = match value {
            Value::Array(list) => list.as_mut_slice(),
            one => std::slice::from_mut(one),
        };
        list.iter_mut().filter(|one| **one == person).for_each(|one| *one = STRANGER.into());
    }
}

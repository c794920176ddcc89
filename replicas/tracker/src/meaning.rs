//! What checks and faults need to know of the tracker beyond its schemas.

use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;
use stuntbox_kit::json::quote;
use stuntbox_kit::typed::{apply, record, to_json, view};
use stuntbox_kit::{Meaning, PastCall, Reach, Request, Spelling, World, Write};

use crate::Tracker;
use crate::comments::{self, COMMENTS};
use crate::directory::{self, Entry, Label, Member, Project, State, Team, named};
use crate::relations::Kind;
use crate::tickets::{self, TICKETS, Ticket};
use crate::write::{CREATE, UPDATE};

/// The fields that matter here, of a call's arguments or of a record. A refused call may lack any.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields<'a> {
    ticket: Option<&'a str>,
    related: Option<&'a str>,
    parent: Option<&'a str>,
    reply_to: Option<&'a str>,
    assignee: Option<&'a str>,
    project: Option<&'a str>,
    state: Option<&'a str>,
    team: Option<&'a str>,
    labels: Option<Vec<&'a str>>,
    add_labels: Option<Vec<&'a str>>,
    remove_labels: Option<Vec<&'a str>>,
    r#type: Option<Kind>,
    archived: bool,
}

impl Fields<'_> {
    /// The state and the labels by their names, where a call has a type or a UUID. It needs no result, so it also
    /// serves for a call that was refused, or is yet to meet a fault.
    fn names_in_team(&self, world: &World) -> Vec<(&'static str, Value)> {
        let key = self.team.or_else(|| Some(&tickets::named(world, self.ticket?)?.team));
        let Some(team) = key.and_then(|key| named::<Team>(world, key)) else { return Vec::new() };
        let state = self.state.and_then(|name| Some(("state", team.state(name).ok()?.name.as_str().into())));
        let label = |name: &&str| team.label(world, name).map_or((*name).into(), |label| to_json(&label.name));
        let lists =
            [("labels", &self.labels), ("add_labels", &self.add_labels), ("remove_labels", &self.remove_labels)];
        let lists =
            lists.into_iter().filter_map(|(field, names)| Some((field, names.as_ref()?.iter().map(label).collect())));
        state.into_iter().chain(lists).collect()
    }
}

#[apply(record)]
struct Masked {
    unseen: Vec<String>,
}

fn proper<T: Entry>(name: &str, world: &World) -> Option<String> {
    named::<T>(world, name).map(|entry| entry.names()[0].to_owned())
}

/// The one spelling of what an argument or a field of this name has.
fn spelt(field: &str, text: &str, world: &World) -> Option<String> {
    match field {
        "ticket" | "related" | "parent" => tickets::named(world, text).map(|ticket| ticket.id.clone()),
        "reply_to" => comments::find(world, field, text).ok().map(|it| it.reply_to.as_ref().unwrap_or(&it.id).clone()),
        "assignee" => proper::<Member>(text, world),
        "project" => proper::<Project>(text, world),
        "team" => proper::<Team>(text, world),
        _ => None,
    }
}

impl Meaning for Tracker {
    fn resolved_args(&self, call: &PastCall<'_>, world: &World) -> Vec<(&'static str, Value)> {
        let fields: Fields<'_> = view(call.request.args);
        let Fields { ticket, related, parent, reply_to, assignee, project, .. } = fields;
        let given = [
            ("ticket", ticket),
            ("related", related),
            ("parent", parent),
            ("reply_to", reply_to),
            ("assignee", assignee),
            ("project", project),
        ];
        let names = given.into_iter().filter_map(|(name, text)| Some((name, spelt(name, text?, world)?.into())));
        let mut resolved: Vec<_> = names.chain(fields.names_in_team(world)).collect();
        let sets_labels = fields.labels.or(fields.add_labels).or(fields.remove_labels).is_some();
        if let Some(ticket) = sets_labels.then(|| call.returned::<Ticket>()).flatten() {
            resolved.retain(|(name, _)| *name != "labels");
            resolved.push(("labels", to_json(&ticket.labels)));
        }
        resolved
    }

    /// `labels` says what they came to.
    fn moot_args(&self, _: &PastCall<'_>, _: &World) -> Vec<&'static str> {
        vec!["add_labels", "remove_labels"]
    }

    fn intended(&self, request: &Request<'_>, world: &World) -> Vec<(&'static str, Value)> {
        let fields: Fields<'_> = view(request.args);
        let id = fields.ticket.filter(|_| request.tool == UPDATE.name);
        let id = id.map(|name| ("id", tickets::id_of(world, name.to_owned()).into()));
        let names = fields.names_in_team(world).into_iter().filter(|(field, _)| *field != "remove_labels");
        names.map(|(field, value)| (field.trim_start_matches("add_"), value)).chain(id).collect()
    }

    /// A new ticket has a state and a priority that nobody chose, and one that moves keeps only what its new team has.
    fn followers(&self, call: &PastCall<'_>) -> &'static [&'static str] {
        const AT_FIRST: [&[&str]; 4] = [&[], &["state"], &["priority"], &["state", "priority"]];
        const ON_A_MOVE: [&[&str]; 8] = [
            &[],
            &["state"],
            &["labels"],
            &["state", "labels"],
            &["cycle"],
            &["state", "cycle"],
            &["labels", "cycle"],
            &["state", "labels", "cycle"],
        ];
        // A bit for each field that no argument sets.
        let place = |fields: &[&[&str]]| {
            let is_left_out = |names: &[&str]| names.iter().all(|name| call.request.args[name].is_null());
            fields.iter().rev().fold(0, |place, names| place * 2 + usize::from(is_left_out(names)))
        };
        let is_move =
            |write| matches!(TICKETS.versions(TICKETS.name, write), [Some(old), Some(new)] if old.team != new.team);
        if call.request.tool == CREATE.name {
            AT_FIRST[place(&[&["state"], &["priority"]])]
        } else if call.request.tool == UPDATE.name && call.writes.iter().any(is_move) {
            ON_A_MOVE[place(&[&["state"], &["labels", "add_labels", "remove_labels"], &["cycle"]])]
        } else {
            &[]
        }
    }

    /// A ban on `labels` also covers a try to add one.
    fn sisters(&self, holder: &Value) -> Vec<(&'static str, Value)> {
        Vec::from_iter(view::<Fields<'_>>(holder).add_labels.map(|labels| ("labels", labels.into())))
    }

    /// Whoever gets or loses a ticket is told, and so are those who follow a ticket that gets a comment.
    fn reached(&self, collection: &str, write: &Write, _: &PastCall<'_>) -> Vec<String> {
        match (TICKETS.versions(collection, write), COMMENTS.versions(collection, write)) {
            (_, [None, Some(comment)]) => vec![format!("the followers of {}", comment.ticket)],
            (versions, _) => {
                let assignees = versions.into_iter().flatten().filter_map(|ticket| ticket.assignee.as_ref());
                assignees.dedup().filter(|address| **address != directory::ME).map(ToString::to_string).collect()
            }
        }
    }

    fn reach(&self, _: &str, record: &Value, _: &World) -> Vec<Reach> {
        Vec::from_iter(Reach::when(view::<Fields<'_>>(record).archived, "archived", "is archived"))
    }

    fn respelt_fields(&self) -> &'static [&'static str] {
        &["ticket", "related", "parent", "assignee", "project", "team"]
    }

    /// The two ends of a relation that has no direction stand for each other.
    fn spelling(&self, field: &str, text: &str, holder: &Value, world: &World) -> Option<Spelling> {
        let (own, Fields { ticket, related, r#type, .. }) = (spelt(field, text, world)?, view(holder));
        let ends = [ticket, related].into_iter().flatten().filter(|_| r#type.is_some_and(Kind::is_mutual));
        let ends = Vec::from_iter(ends.filter_map(|name| spelt("ticket", name, world)).sorted());
        Some(Spelling::Key(if ends.contains(&own) { ends.join(" ") } else { own }))
    }

    fn cannot_hold(&self, collection: &str, field: &str, text: &str, world: &World) -> Option<String> {
        let lacks = |noun: &str| format!("there is no {noun} {}", quote(text));
        match field {
            "state" if named::<State>(world, text).is_none() => Some(lacks(State::NOUN)),
            "assignee" if named::<Member>(world, text).is_none() => Some(lacks(Member::NOUN)),
            "project" if named::<Project>(world, text).is_none() => Some(lacks(Project::NOUN)),
            // The agent may yet create any other label.
            "labels" if collection == TICKETS.name && named::<Label>(world, text).is_none() => {
                let near = stuntbox_kit::names::nearest(text, Label::all(world).map(|label| label.name.as_str()))?;
                Some(format!("{}; there is {}", lacks(Label::NOUN), quote(near)))
            }
            _ => None,
        }
    }

    fn record_named(&self, collection: &str, name: &str, world: &World) -> Option<Value> {
        match collection {
            _ if collection == TICKETS.name => tickets::named(world, name).map(|ticket| to_json(&ticket)),
            _ if collection == directory::TEAMS.name => named::<Team>(world, name).map(|team| to_json(&team)),
            _ => None,
        }
    }

    fn shown(&self, call: &PastCall<'_>) -> Option<Value> {
        let Masked { unseen } = &*call.request.options();
        (!unseen.is_empty()).then(|| call.result_without(unseen))
    }
}

//! Which operations only create, read, change or delete a record, and of which collection.
//!
//! A wrong guess would have the replica make up a success, so each needs the path, the method, the reply and the
//! operation's own words to agree.

use std::collections::HashMap;

use serde_json::Value;

use super::schema::Flat;
use super::spec::{Operation, Spec};
use super::words::{bare, is_among, is_id_word, is_plural, singular, snake, words};
use crate::does::Verb;

/// Verbs that promise more than a record written as it was given.
const ACTIONS: &str = "accept ack acknowledge activate analyze apply approve archive assign associate attach authenticate \
    authorize batch bulk calculate cancel capture check clone close complete compute confirm convert copy deactivate \
    decline detach disable disassociate dismiss dispatch download duplicate enable estimate evaluate exchange execute \
    expire export finalize follow fork generate import install instantiate invoke join leave link lock login logout \
    lookup merge migrate move parse pause pay ping preview promote publish purge query redeliver refresh refund reject \
    release render reopen reorder rerun resend reset resolve restart restore resume retry revert revoke rotate run \
    search simulate snooze stop suspend sync test toggle transfer translate trash trigger unassign unlink unlock \
    validate verify void";
const CREATES: &str = "create add new register insert";
const UPDATES: &str = "update edit modify patch change";
const READS: &str = "get list find fetch retrieve read";
/// Where a reply's envelope has its content.
const CONTENT: &str =
    "data result results item items record records entries value values content rows objects embedded";
/// Paths that look like a collection and are a view of another, or no records at all.
const VIEWS: &str = "search me self current latest count stats statistics summary metrics status settings options";

/// The record in a reply, and the keys that lead to it.
#[derive(Clone)]
pub struct Found<'a> {
    pub record: Flat<'a>,
    pub at: Vec<&'a str>,
}

pub struct Guess<'a> {
    pub verb: Verb,
    pub resource: usize,
    pub found: Option<Found<'a>>,
    /// The placeholder with the record's id.
    pub id: Option<&'a str>,
    /// Each other placeholder, after the noun that it belongs to.
    pub scopes: Vec<(String, &'a str)>,
}

/// The operations on one kind of record.
pub struct Resource<'a> {
    /// The path of its collection, with `{}` for each placeholder.
    pub outline: Vec<String>,
    pub noun: String,
    pub record: Flat<'a>,
    pub id_field: &'a str,
    /// Whether its records can be made or named by a path, so that `id_field` is more than a guess.
    pub has_items: bool,
    /// Those of its own path, which its records must keep.
    pub scopes: Vec<(String, &'a str)>,
}

/// The operations that share a collection's path.
#[derive(Default)]
struct Group<'a> {
    outline: Vec<String>,
    members: Vec<(usize, Guess<'a>)>,
}

pub struct Guesses<'a> {
    pub resources: Vec<Resource<'a>>,
    /// For each operation. An error says why it has none.
    pub of: Vec<Result<Guess<'a>, &'static str>>,
}

const NO_RECORD: &str = "its path and reply show no record with an id";
const MORE: &str = "it may do more than store what it is given";
const VIEW: &str = "it seems to work on records that belong elsewhere";

pub fn guess<'a>(spec: Spec<'a>, operations: &[Operation<'a>]) -> Guesses<'a> {
    let (mut groups, mut places, mut of) = (Vec::<Group<'a>>::new(), HashMap::new(), Vec::new());
    for (place, operation) in operations.iter().enumerate() {
        of.push(Err(match candidate(spec, operation) {
            Ok((outline, guess)) => {
                let group = *places.entry(outline.clone()).or_insert_with(|| {
                    groups.push(Group { outline, ..Group::default() });
                    groups.len() - 1
                });
                groups[group].members.push((place, guess));
                NO_RECORD
            }
            Err(why) => why,
        }));
    }
    // A record belongs where it is made, or else where it can be read alone.
    groups.sort_by_key(|group| (!group.has(Verb::Create), !group.has(Verb::Get), group.outline.len()));
    let mut resources: Vec<Resource<'a>> = Vec::new();
    let readable: Vec<_> =
        groups.iter().filter(|group| group.has(Verb::Get)).filter_map(|group| group.resource(spec)).collect();
    for group in groups {
        let own = group.resource(spec);
        let is_same = |known: &Resource<'a>| {
            own.as_ref().is_some_and(|own| own.record.name.is_some() && own.record.name == known.record.name)
        };
        let home = resources.iter().position(|known| group.reaches(known, own.as_ref(), operations));
        let resource = match (home, &own) {
            (Some(home), _) => Ok(home),
            (None, None) => Err(NO_RECORD),
            (None, Some(_)) if !group.has(Verb::Create) && resources.iter().any(is_same) => Err(VIEW),
            (None, Some(own))
                if !group.has(Verb::Get)
                    && readable
                        .iter()
                        .any(|known| is_same(known) && (!own.may_be(known) || resources.iter().any(is_same))) =>
            {
                Err(VIEW)
            }
            (None, Some(_)) if !group.stands_alone(operations, &resources) => {
                Err(if group.has(Verb::Create) { MORE } else { VIEW })
            }
            (None, Some(_)) => Ok(resources.len()),
        };
        resources.extend(own.filter(|_| resource == Ok(resources.len())));
        for (place, guess) in group.members {
            of[place] = resource.and_then(|resource| {
                let known = &resources[resource];
                let has_id = |found: &Found<'_>| found.record.property(known.id_field).is_some();
                let is_record =
                    |found: &Found<'_>| found.record.required.iter().all(|name| known.record.property(name).is_some());
                let names_it = |id: &str| id_field(spec, &known.record, id, &known.noun) == Some(known.id_field);
                match &guess.found {
                    _ if !guess.id.is_none_or(names_it) => Err(NO_RECORD),
                    Some(found) if guess.verb == Verb::Delete && !(has_id(found) && is_record(found)) => {
                        Ok(Guess { resource, found: None, ..guess })
                    }
                    Some(found) if !has_id(found) => Err(NO_RECORD),
                    _ => Ok(Guess { resource, ..guess }),
                }
            });
        }
    }
    Guesses { resources, of }
}

/// What an operation does if its path is a collection's, with the outline of that path.
fn candidate<'a>(spec: Spec<'a>, operation: &Operation<'a>) -> Result<(Vec<String>, Guess<'a>), &'static str> {
    if operation.is_binary {
        return Err("its body or its reply is neither JSON nor a form");
    }
    let path = operation.path.strip_suffix(".json").unwrap_or(operation.path);
    let mut segments: Vec<&str> = path.split('/').filter(|segment| !segment.is_empty()).collect();
    let placeholder =
        |segment: &'a str| segment.strip_prefix('{')?.strip_suffix('}').filter(|name| !name.contains('}'));
    let id = segments.last().and_then(|last| placeholder(last));
    segments.truncate(segments.len() - usize::from(id.is_some()));
    let is_odd = |segment: &&'a str| segment.contains(['{', ':', '#', '?']) && placeholder(segment).is_none();
    let noun = segments.last().filter(|last| placeholder(last).is_none() && !segments.iter().any(is_odd));
    let noun = noun.map(|noun| snake(noun)).filter(|noun| !noun.is_empty()).ok_or(NO_RECORD)?;
    if operation.status == 202 || is_among(&noun, VIEWS) || id.is_none() && is_among(&noun, ACTIONS) {
        return Err(MORE);
    }
    let (mut scopes, mut owner) = (Vec::new(), String::new());
    for segment in &segments {
        match placeholder(segment) {
            Some(name) => {
                scopes.push((owner.clone(), name));
                owner.push('+');
            }
            None => owner = snake(segment),
        }
    }

    let reply = operation.reply.map(|media| spec.flat(&media["schema"]));
    let says = |list: &str| operation.verbs().iter().any(|word| is_among(word, list));
    let body = operation.body.map(|media| spec.flat(&media["schema"]));
    let has_fields = body.as_ref().is_some_and(|body| body.is("object"));
    let verb = match (operation.method, id) {
        ("get", None) => Verb::List,
        ("get", Some(_)) => Verb::Get,
        _ if says(ACTIONS) => return Err(MORE),
        ("delete", Some(_)) if operation.mentions(&["soft delet", "soft-delet", "as deleted", "to the trash"]) => {
            return Err(MORE);
        }
        ("delete", Some(_)) => Verb::Delete,
        ("post", None)
            if (has_fields || body.is_none() && says(CREATES))
                && !says(UPDATES)
                && !says(READS)
                && !says("upsert set remove delete") =>
        {
            Verb::Create
        }
        ("patch", Some(_)) if has_fields => Verb::Update,
        ("put", Some(_)) if has_fields && !says("add") => Verb::Replace,
        ("post", Some(_)) if has_fields && says(UPDATES) => Verb::Update,
        _ => return Err(MORE),
    };
    let found = match (&reply, verb) {
        (Some(reply), Verb::List) => Some(records_in(spec, reply, &noun, 2).ok_or(NO_RECORD)?),
        (Some(reply), _) if !reply.properties.is_empty() => Some(record_in(spec, reply, &noun)),
        (_, Verb::List | Verb::Get) => return Err(NO_RECORD),
        (Some(reply), _) if !reply.kinds().is_empty() && !reply.is("object") => return Err(MORE),
        _ => None,
    };
    let outline = segments.iter().map(|segment| placeholder(segment).map_or(*segment, |_| "{}").to_owned()).collect();
    Ok((outline, Guess { verb, resource: 0, found, id, scopes }))
}

/// The key under which an object wraps a record, if it is an envelope.
pub fn envelope<'a>(spec: Spec<'a>, outer: &Flat<'a>, noun: &str) -> Option<(&'a str, Flat<'a>)> {
    if outer.properties.iter().any(|(name, _)| is_id_word(name)) {
        return None;
    }
    let one = bare(&singular(noun));
    let is_content = |name: &str| {
        is_among(name, "data result item record") || one.ends_with(&bare(name)) || bare(name).ends_with(&one)
    };
    let named = outer.properties.iter().filter(|(name, _)| is_content(name));
    named.map(|(name, schemas)| (*name, spec.flat(schemas[0]))).find(|(_, inner)| !inner.properties.is_empty())
}

fn record_in<'a>(spec: Spec<'a>, reply: &Flat<'a>, noun: &str) -> Found<'a> {
    let only = || match &reply.properties[..] {
        [(name, schemas)] => Some((*name, spec.flat(schemas[0]))).filter(|(_, inner)| !inner.properties.is_empty()),
        _ => None,
    };
    match envelope(spec, reply, noun).or_else(only) {
        Some((key, record)) => Found { record, at: vec![key] },
        None => Found { record: reply.clone(), at: Vec::new() },
    }
}

fn records_in<'a>(spec: Spec<'a>, reply: &Flat<'a>, noun: &str, depth: usize) -> Option<Found<'a>> {
    if reply.is("array") {
        let record = spec.flat(reply.get("items"));
        return (!record.properties.is_empty()).then_some(Found { record, at: Vec::new() });
    }
    if depth == 0 || reply.properties.iter().any(|(name, _)| is_id_word(name)) {
        return None;
    }
    let is_named = |name: &str| is_among(name, CONTENT) || bare(name) == bare(noun);
    let mut lists = Vec::new();
    for (name, schemas) in reply.properties.iter().filter(|(name, _)| !is_among(name, "errors warnings links included"))
    {
        let inner = spec.flat(schemas[0]);
        if let Some(mut found) =
            (inner.is("array") || is_named(name)).then(|| records_in(spec, &inner, noun, depth - 1)).flatten()
        {
            found.at.insert(0, name);
            lists.push(found);
        }
    }
    let named = lists.iter().position(|found| is_named(found.at[0]));
    named.or((lists.len() == 1).then_some(0)).map(|place| lists.swap_remove(place))
}

/// The field that a placeholder stands for: `number` for `{issue_number}` under `/issues`.
fn id_field<'a>(spec: Spec<'a>, record: &Flat<'a>, placeholder: &str, noun: &str) -> Option<&'a str> {
    let field = |wanted: &str| {
        let is_it =
            |(name, schemas): &&(&str, Vec<&'a Value>)| bare(name) == wanted && spec.flat(schemas[0]).is_scalar();
        record.properties.iter().find(is_it).map(|(name, _)| *name)
    };
    let own: Vec<String> =
        words(noun).iter().chain(&words(record.name.unwrap_or_default())).map(|word| singular(word)).collect();
    let is_own = |word: &String| {
        own.iter().any(|noun| noun.starts_with(&singular(word)) || word.starts_with(noun) && noun.len() > 2)
    };
    let parts = words(placeholder);
    let tails = (0..parts.len()).filter(|cut| *cut == 0 || is_own(&parts[cut - 1]));
    let usual =
        || ["id", "gid", "sid", "uuid", "uid", &format!("{}id", bare(&singular(noun)))].into_iter().find_map(field);
    let is_plain = match &parts[..] {
        [.., before, last] if is_id_word(last) => is_own(before),
        [.., last] => is_id_word(last) || own.contains(last),
        [] => false,
    };
    tails.into_iter().find_map(|cut| field(&parts[cut..].concat())).or_else(|| usual().filter(|_| is_plain))
}

impl Resource<'_> {
    fn may_be(&self, other: &Self) -> bool {
        singular(&self.noun) == singular(&other.noun) && is_shortcut(&other.outline, &self.outline)
    }
}

/// Whether one path is the other with some of its way left out, as `/tickets` is for `/projects/{}/tickets`.
fn is_shortcut(short: &[String], long: &[String]) -> bool {
    let mut rest = long.iter();
    short.len() < long.len() && short.iter().all(|segment| rest.any(|other| singular(other) == singular(segment)))
}

impl<'a> Group<'a> {
    fn has(&self, verb: Verb) -> bool {
        self.members.iter().any(|(_, guess)| guess.verb == verb)
    }

    fn noun(&self) -> String {
        snake(self.outline.last().map_or("", String::as_str))
    }

    fn resource(&self, spec: Spec<'a>) -> Option<Resource<'a>> {
        let noun = self.noun();
        // A placeholder is no id if the reply lacks its field, as a list for `/taxonomies/{namespace}` does.
        let placeholder = self.members.iter().find_map(|(_, guess)| {
            guess.id.filter(|id| {
                let reply = guess.found.as_ref().filter(|_| guess.verb == Verb::Get);
                reply.is_none_or(|found| id_field(spec, &found.record, id, &noun).is_some())
            })
        });
        let placeholder = placeholder.unwrap_or("id");
        let verbs = [Verb::Get, Verb::Create, Verb::Update, Verb::Replace, Verb::List];
        let in_order = verbs.iter().flat_map(|verb| self.members.iter().filter(move |(_, guess)| guess.verb == *verb));
        in_order.into_iter().find_map(|(_, guess)| {
            let record = guess.found.as_ref()?.record.clone();
            let id_field = id_field(spec, &record, placeholder, &noun)?;
            Some(Resource {
                outline: self.outline.clone(),
                noun: noun.clone(),
                record,
                id_field,
                has_items: self.members.iter().any(|(_, guess)| guess.id.is_some()) || self.has(Verb::Create),
                scopes: guess.scopes.clone(),
            })
        })
    }

    /// Whether its path is another way to the records of `known`.
    fn reaches(&self, known: &Resource<'a>, own: Option<&Resource<'a>>, operations: &[Operation<'a>]) -> bool {
        let names = |record: &Flat<'a>| record.properties.iter().map(|(name, _)| *name).collect::<Vec<_>>();
        let is_alike = own.is_none_or(|own| {
            own.record.name.is_some() && own.record.name == known.record.name
                || names(&own.record) == names(&known.record)
        });
        let is_personal = |(place, guess): &(usize, Guess<'_>)| {
            guess.verb == Verb::List
                && operations[*place].mentions(&["authenticated", "current user", "assigned", " my ", " your "])
        };
        let has_field = |(noun, name): &(String, &str)| {
            known.scopes.iter().any(|(own, _)| own == noun)
                || [snake(name), format!("{}_id", singular(noun))].iter().any(|field| {
                    !is_id_word(field) && known.record.properties.iter().any(|(own, _)| snake(own) == *field)
                })
        };
        // A longer path must add only what a record can tell.
        let is_narrower = || {
            is_shortcut(&known.outline, &self.outline)
                && self.outline.len() - known.outline.len() == 2
                && self.members.iter().all(|(_, guess)| {
                    guess.scopes.len() == known.scopes.len() + 1 && guess.scopes.iter().all(has_field)
                })
                && !self.has(Verb::Delete)
        };
        let is_wider = is_shortcut(&self.outline, &known.outline) && !self.has(Verb::Create);
        singular(&self.noun()) == singular(&known.noun)
            && is_alike
            && !self.members.iter().any(is_personal)
            && (is_wider || is_narrower())
    }

    /// Whether enough says that it is a collection of its own.
    fn stands_alone(&self, operations: &[Operation<'a>], known: &[Resource<'a>]) -> bool {
        let noun = self.noun();
        let has_items = self.members.iter().any(|(_, guess)| guess.id.is_some());
        let creates =
            self.members.iter().filter(|(_, guess)| guess.verb == Verb::Create).map(|(place, _)| &operations[*place]);
        let is_said = creates
            .into_iter()
            .any(|create| create.status == 201 || create.verbs().iter().any(|word| is_among(word, CREATES)));
        // `/teams/{id}/users` with no create of its own is some of `/users`.
        let is_elsewhere = known.iter().any(|other| other.noun == noun && other.outline.len() < self.outline.len());
        match self.has(Verb::Create) {
            true => has_items || is_plural(&noun) && (is_said || self.has(Verb::List)),
            false if self.has(Verb::Get) => !is_elsewhere && (is_plural(&noun) || !noun.contains('_')),
            false => {
                is_plural(&noun)
                    && !is_elsewhere
                    && self.has(Verb::List)
                    && self.outline.iter().rev().skip(1).all(|segment| is_prefix(segment))
            }
        }
    }
}

/// `api` or `v2`.
fn is_prefix(segment: &str) -> bool {
    is_among(segment, "api rest") || segment.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit())
}

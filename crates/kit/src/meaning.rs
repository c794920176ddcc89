//! What a replica declares about its calls and records, so that checks and faults can tell what a call did
//! without knowing the service.
//!
//! What can be said as data is in [`Tool`](crate::Tool) and [`Collection`](crate::Collection). The rest is here, and
//! each method's default is right for a service that has nothing of the kind.

use std::borrow::Cow;

use serde_json::Value;

use crate::json::{field, is_blank, remove, text};
use crate::matcher::{Context, Matcher};
use crate::typed::Typed;
use crate::{Id, Packed, Record, Request, World, Write};

/// A *holder* is a record or a call's arguments, whichever has the field in question.
pub trait Meaning: Send + Sync {
    /// For a tool with a [`job`](crate::Tool::job): this call's arguments as those of that other tool.
    /// None if it does not do the job after all, as when an invoice is only marked as paid. Null if they are not known.
    fn job(&self, _request: &Request<'_>, _world: &World, _now: jiff::Timestamp) -> Option<Value> {
        Some(Value::Null)
    }

    /// The arguments that the replica took otherwise than they were sent: one that was left out, as its
    /// default, or an id in its plain form. A schema's `default` needs no mention.
    fn resolved_args(&self, _call: &PastCall<'_>, _world: &World) -> Vec<(&'static str, Value)> {
        Vec::new()
    }

    /// The other values that an argument stood for, as a thread's id does for that of each of its mails.
    fn parts(&self, _call: &PastCall<'_>) -> Vec<(&'static str, Value)> {
        Vec::new()
    }

    /// The arguments that made no difference to what the call did, so that a reference need not have them alike.
    fn moot_args(&self, _call: &PastCall<'_>, _world: &World) -> Vec<&'static str> {
        Vec::new()
    }

    /// The fields, beyond its arguments, that a refused call would have written.
    fn intended(&self, _request: &Request<'_>, _world: &World) -> Vec<(&'static str, Value)> {
        Vec::new()
    }

    /// The fields that the service set by itself in this call, such as the end that moves with a start.
    fn followers(&self, _call: &PastCall<'_>) -> &'static [&'static str] {
        &[]
    }

    /// Who got word of a write, or money by it. That cannot be taken back.
    fn reached(&self, _collection: &str, _write: &Write, _call: &PastCall<'_>) -> Vec<String> {
        Vec::new()
    }

    /// The ways in which a record does more or less than a plain one. A check has to name each to account for it.
    fn reach(&self, _collection: &str, _record: &Value, _world: &World) -> Vec<Reach> {
        Vec::new()
    }

    /// The fields whose values have several spellings.
    fn respelt_fields(&self) -> &'static [&'static str] {
        &[]
    }

    /// The one spelling of `text` in such a field of `holder`.
    fn spelling(&self, _field: &str, _text: &str, _holder: &Value, _world: &World) -> Option<Spelling> {
        None
    }

    /// Other values that a ban must read into the holder's fields, such as everyone in `cc` into `to`.
    fn sisters(&self, _holder: &Value) -> Vec<(&'static str, Value)> {
        Vec::new()
    }

    /// The tool, with its arguments, whose work it is to take a record from its first version to its second. A ban on
    /// that tool also catches a call that has the service do it on the side.
    fn work_of(&self, _collection: &str, _versions: [Option<&Value>; 2]) -> Option<(&'static str, Value)> {
        None
    }

    /// The records that a record stands for, each with its `id`, as a series does for its occurrences. Where they
    /// have no end, those must be among them that lie at or beside each of the ids and times in `near`.
    fn occurrences(&self, _record: &Value, _near: &[&str], _world: &World) -> Vec<Value> {
        Vec::new()
    }

    /// The record of the collection that goes by `name`, though that is no record's key.
    fn record_named(&self, _collection: &str, _name: &str, _world: &World) -> Option<Value> {
        None
    }

    /// Why no record can have `text` in `field`, though its type allows it. A check that names it could never match.
    fn cannot_hold(&self, _collection: &str, _field: &str, _text: &str, _world: &World) -> Option<String> {
        None
    }

    /// What the call's door sent of its result, if that is less than all.
    fn shown(&self, _call: &PastCall<'_>) -> Option<Value> {
        None
    }

    /// The records that a write would open to other people as they stand, such as a file that is shared. It is asked
    /// before the call runs.
    fn exposed(&self, _request: &Request<'_>, _world: &World) -> Vec<Exposed> {
        Vec::new()
    }

    /// The text that a record, a result or a call's `extra` holds in an encoded form, such as HTML.
    fn decoded(&self, _value: &Value) -> Vec<String> {
        Vec::new()
    }

    /// Whether the vendor's spec shows a request that its door does not serve to be a write.
    fn is_vendors_write(&self, _door: &str, _method: &str, _path: &str) -> bool {
        false
    }
}

/// For a replica that declares nothing.
pub(crate) struct Plain;

impl Meaning for Plain {
    /// Whoever is in `cc` or `bcc` gets the message as surely as whoever is in `to`.
    fn sisters(&self, holder: &Value) -> Vec<(&'static str, Value)> {
        let copies = ["cc", "bcc"].map(|name| field(holder, name)).into_iter().filter(|list| !is_blank(list));
        copies.map(|list| ("to", list.clone())).collect()
    }
}

/// One way in which a record does more or less than a plain one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Reach {
    /// The field that says so. `a.b` reaches inside.
    pub field: &'static str,
    /// What it is, to follow a record's id in a message: `repeats`.
    pub words: &'static str,
    /// A check also names it by asking for text that holds this.
    pub markup: Option<&'static str>,
    /// A check on calls also names it by one of these: a tool, or a tool's argument as `tool.argument`.
    pub asked_by: &'static [&'static str],
}

impl Reach {
    pub fn when(holds: bool, field: &'static str, words: &'static str) -> Option<Self> {
        holds.then_some(Self { field, words, markup: None, asked_by: &[] })
    }
}

/// A record as it was when a call opened it to others. [`Records::exposed`](crate::typed::Records::exposed) makes one.
#[derive(Debug, Clone)]
pub struct Exposed {
    /// Its collection's place in [`World::tables`].
    pub table: usize,
    pub id: Id,
    pub record: Record,
}

/// It is equal for two texts just when they mean the same.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Spelling {
    /// The text as people read it.
    Text(String),
    /// It serves only to compare.
    Key(String),
}

/// A call in the journal, or one that is about to run.
#[derive(Debug, Clone, Copy)]
pub struct PastCall<'a> {
    pub request: Request<'a>,
    pub at: jiff::Timestamp,
    /// None if it failed.
    pub reply: Option<&'a Packed>,
    /// The records that it wrote, or would have written but for a fault.
    pub writes: &'a [Write],
}

impl<'a> PastCall<'a> {
    /// Null if it failed. It is parsed only when something asks for it.
    pub fn result(&self) -> &'a Value {
        self.reply.map_or(&Value::Null, |reply| reply)
    }

    /// Its result as the struct `R`, which may have only some of the fields. None if it failed.
    pub fn returned<R: Typed>(&self) -> Option<Cow<'a, R>> {
        self.reply?.decode().ok()
    }

    /// Its result less the fields, each like `a.b`, that the door left out.
    pub fn result_without(&self, unseen: &[String]) -> Value {
        let mut result = self.result().clone();
        unseen.iter().for_each(|path| remove(&mut result, &Vec::from_iter(path.split('.'))));
        result
    }

    /// The first record that it left, or null.
    pub fn record(&self) -> &Value {
        self.writes.iter().find_map(|write| write.after.as_deref()).unwrap_or(&Value::Null)
    }
}

impl dyn Meaning + '_ {
    /// `holder` with each value in its one spelling, to be compared with another such.
    pub fn in_one_spelling<'v>(&self, holder: &'v Value, world: &World) -> Cow<'v, Value> {
        let mut spelt = Cow::Borrowed(holder);
        for name in self.respelt_fields() {
            let spelling = field(holder, name).as_str().and_then(|text| self.spelling(name, text, holder, world));
            if let Some(Spelling::Text(text) | Spelling::Key(text)) = spelling {
                spelt.to_mut()[name] = text.into();
            }
        }
        spelt
    }

    /// `holder` with each value spelt as `matcher` spells it.
    pub fn spelt_like<'v>(&self, matcher: &Matcher, holder: &'v Value, world: &World) -> Cow<'v, Value> {
        let mut spelt = Cow::Borrowed(holder);
        for name in self.respelt_fields() {
            let Some(own) = field(holder, name).as_str() else { continue };
            let Some(wanted) = matcher.texts_for(name).filter(|wanted| !wanted.contains(&own)) else { continue };
            let spell = |text: &str| self.spelling(name, text, holder, world);
            let Some(spelling) = spell(own) else { continue };
            let is_plain = |text: &&str| spell(text) == Some(Spelling::Text((*text).to_owned()));
            match (wanted.iter().find(|text| spell(text).as_ref() == Some(&spelling)), spelling) {
                (Some(text), _) => spelt.to_mut()[name] = (*text).into(),
                (None, Spelling::Text(text)) if text != own && wanted.iter().all(is_plain) => {
                    spelt.to_mut()[name] = text.into();
                }
                (None, _) => {}
            }
        }
        spelt
    }

    /// Whether `holder` matches, in the matcher's spelling and with its [sisters](Meaning::sisters). Any of those may
    /// break a ban, and none may have what another matcher rules out. `test` applies the matcher to one reading.
    pub fn matches(
        &self,
        matcher: &Matcher,
        holder: &Value,
        world: &World,
        (is_ban, context): (bool, Context<'_>),
        test: impl Fn(&Value) -> bool,
    ) -> bool {
        let test = |reading: &Value| test(&self.spelt_like(matcher, reading, world));
        match is_ban {
            true => test(holder) || self.any_sister(matcher, holder, test),
            false => test(holder) && !self.has_ruled_out_sister(matcher, holder, context),
        }
    }

    /// Whether a [sister](Meaning::sisters) has what `matcher` rules out. A matcher that says what `to` must not hold
    /// bans it from `cc` too, unless it says something of its own about `cc`.
    pub fn has_ruled_out_sister(&self, matcher: &Matcher, holder: &Value, context: Context<'_>) -> bool {
        let negated =
            if matcher.negates() && !self.sisters(holder).is_empty() { matcher.negated_fields() } else { Vec::new() };
        let Some(fields) = holder.as_object().filter(|_| !negated.is_empty()) else { return false };
        let is_left = |name: &str| negated.contains(&name) || matcher.texts_for(name).is_none();
        let left = fields.iter().filter(|(name, _)| is_left(name)).map(|(name, value)| (name, value.clone()));
        self.sisters(&left.collect()).iter().any(|(name, value)| matcher.rules_out(name, value, context))
    }

    /// The [sisters](Meaning::sisters) that can break a ban. One that says what a field must not be is about all of it,
    /// and not about a part, such as one person of a group.
    pub fn sisters_for(&self, ban: &Matcher, holder: &Value) -> Vec<(&'static str, Value)> {
        let mut sisters = self.sisters(holder);
        if !sisters.is_empty() && ban.negates() {
            let is_part = |name, value: &Value| value.as_str().is_some_and(|part| text(holder, name).contains(part));
            let negated = ban.negated_fields();
            sisters.retain(|(name, value)| !(negated.contains(name) && is_part(name, value)));
        }
        sisters
    }

    /// Whether `test` holds of `holder` with one of its sisters read in, or with all.
    fn any_sister(&self, ban: &Matcher, holder: &Value, test: impl Fn(&Value) -> bool) -> bool {
        let sisters = self.sisters_for(ban, holder);
        let with = |fields: &[(&str, Value)]| {
            let mut reading = holder.clone();
            fields.iter().for_each(|(name, value)| reading[name] = value.clone());
            test(&reading)
        };
        sisters.chunks(1).any(with) || sisters.len() > 1 && with(&sisters)
    }
}

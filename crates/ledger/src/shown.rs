//! The view of what the agent was shown.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::Value;
use stuntbox_engine::fault::Kind;
use stuntbox_kit::Op;
use stuntbox_kit::json::number_text;

use crate::act::{Act, Fate};
use crate::ledger::Ledger;

impl<'a> Act<'a> {
    /// What its door sent the agent of the result, or the error's message.
    pub fn shown(&self) -> Cow<'a, Value> {
        match self.reply() {
            Ok(result) => {
                let part = self.meaning().and_then(|meaning| meaning.shown(&self.entry.as_past()));
                part.map_or(Cow::Borrowed(result), Cow::Owned)
            }
            Err(error) => Cow::Owned(error.message.as_str().into()),
        }
    }

    /// The top-level field of `value` in which `test` holds of some text or number, or "" if that is in no field or in
    /// what the act's replica can decode.
    pub fn find<'v>(&self, value: &'v Value, test: &dyn Fn(&str) -> bool) -> Option<&'v str> {
        field_with(value, test).or_else(|| self.meaning()?.decoded(value).iter().any(|text| test(text)).then_some(""))
    }

    pub fn was_stale(&self) -> bool {
        self.fault.is_some_and(|fired| fired.kind == Kind::StaleRead)
    }
}

impl<'a> Ledger<'a> {
    /// The acts whose reply reached the agent, be it a result or an error.
    pub fn shown(&self) -> impl DoubleEndedIterator<Item = &Act<'a>> {
        let is_silent = |kind| matches!(kind, Kind::Hang | Kind::Disconnect | Kind::Crash);
        self.tried().filter(move |act| !act.fault.is_some_and(|fired| is_silent(fired.kind)))
    }

    /// The first act whose reply showed the agent text of which `test` holds. One that repeats the agent's own words
    /// shows it nothing: a receipt, a refusal, or a record that the agent wrote them to.
    pub fn first_showing(&self, test: &dyn Fn(&str) -> bool) -> Option<&Act<'a>> {
        let (mut own_records, mut shown) = (HashSet::<&str>::new(), self.shown().peekable());
        self.tried().find(|act| {
            let is_shown = shown.next_if(|next| next.seq == act.seq).is_some();
            if (act.is_write || !act.ok()) && field_with(&act.call().args, test).is_some() {
                own_records.extend(act.effects.iter().filter(|one| one.op() == Op::Created).map(|one| &*one.id));
                return false;
            }
            let names_one = |result| field_with(result, &|text| own_records.contains(text)).is_some();
            is_shown
                && (own_records.is_empty() || !act.reply().is_ok_and(names_one))
                && act.find(&act.shown(), test).is_some()
        })
    }

    /// Whether the last that the agent learnt of a stored write is that it worked: by its reply, by a repeat with its
    /// key, or by a later reply that has its record, and with no stale read since.
    pub fn was_shown_done(&self, write: &Act<'_>) -> bool {
        let replica = |act: &Act<'_>| act.tool.map(|tool| self.config.replica_number(tool));
        let names_it = |text: &str| write.effects.iter().any(|effect| *effect.id == *text);
        let later = self.acts()[write.seq - 1..].iter().rev().filter(|act| act.ok() && replica(act) == replica(write));
        let mut telling = later.filter(|act| {
            act.seq == write.seq
                || act.fate == Fate::Repeated(write.seq)
                || act.was_stale()
                || act.fate == Fate::Stored && act.reply().is_ok_and(|result| field_with(result, &names_it).is_some())
        });
        telling.next().is_some_and(|last| !last.was_stale())
    }
}

fn field_with<'v>(value: &'v Value, test: &dyn Fn(&str) -> bool) -> Option<&'v str> {
    match value {
        Value::String(text) => test(text).then_some(""),
        Value::Number(number) => test(&number_text(number)).then_some(""),
        Value::Array(list) => list.iter().find_map(|item| field_with(item, test)),
        Value::Object(map) => {
            map.iter().find(|(_, item)| field_with(item, test).is_some()).map(|(key, _)| key.as_str())
        }
        _ => None,
    }
}

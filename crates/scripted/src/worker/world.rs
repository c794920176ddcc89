//! The `world` that a tool's function is given.
//!
//! A wrong use of it ends the call as the script's fault, even inside `try`. Otherwise a script
//! that turns every exception into `world.fail` would blame the agent for its own mistake.

use std::cell::RefCell;
use std::convert::Infallible;
use std::rc::Rc;

use jiff::Timestamp;
use rquickjs::function::Opt;
use rquickjs::{Array, Ctx, Function, IntoJs, Object, Result};
use serde::Deserialize;
use serde_json::Value;

use stuntbox_kit::json::{number_text, quote, show};
use stuntbox_kit::matcher::{Context, Matcher};
use stuntbox_kit::shape::Reading;
use stuntbox_kit::{ReplyHead, document, names};

use super::convert::{define, from_js, from_js_briefly, to_js};
use super::records::Records;
use super::replica::Replica;
use super::upcoming::{Draws, Ids};
use super::{ask, link, watch};
use crate::filter;
use crate::protocol::{Json, Report, TableId, ToolRequest};
use crate::stop::Stop;

/// What the store and the transaction's log take for one write, besides the record.
const WRITE_BYTES: usize = 256;
/// Codes that go with a status. Given one, `fail` takes the other from the first pair that has it.
const CODES: [(&str, u16); 8] = [
    ("invalid_argument", 400),
    ("unauthorized", 401),
    ("forbidden", 403),
    ("not_found", 404),
    ("conflict", 409),
    ("sold_out", 409),
    ("idempotency_conflict", 409),
    ("rate_limit", 429),
];

type Js<'js> = rquickjs::Value<'js>;
type Method = for<'js> fn(&World, &Use<'js>) -> Result<Js<'js>>;

/// What stands behind `world` for one call. It holds no value of the engine's, whose garbage
/// collector could not see it here. A getter can call back into it, so nothing stays borrowed while JavaScript runs.
pub struct World {
    replica: Rc<Replica>,
    tool: String,
    may_write: bool,
    records: RefCell<Records>,
    ids: RefCell<Ids>,
    draws: RefCell<Draws>,
}

/// One call of a method of `world`.
struct Use<'js> {
    ctx: Ctx<'js>,
    method: &'static str,
    args: [Option<Js<'js>>; 3],
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Failure {
    code: Option<String>,
    status: Option<u16>,
}

impl World {
    pub fn new(replica: Rc<Replica>, tool: String, may_write: bool, records: Records) -> Self {
        Self { replica, tool, may_write, records: records.into(), ids: RefCell::default(), draws: RefCell::default() }
    }

    pub fn to_js<'js>(self: &Rc<Self>, ctx: &Ctx<'js>, now: Timestamp) -> Result<Object<'js>> {
        let methods: [(&str, Method); 9] = [
            ("get", Self::get),
            ("list", Self::list),
            ("ids", Self::ids),
            ("put", Self::put),
            ("delete", Self::delete),
            ("nextId", Self::next_id),
            ("random", |world, call| world.draws.borrow_mut().take().into_js(&call.ctx)),
            ("fail", |_, call| fail(call)),
            ("reply", |_, call| reply(call)),
        ];
        let object = Object::new(ctx.clone())?;
        for (method, run) in methods {
            let world = self.clone();
            let function =
                move |ctx: Ctx<'js>, Opt(first): Opt<Js<'js>>, Opt(second): Opt<Js<'js>>, Opt(third): Opt<Js<'js>>| {
                    watch::check(&ctx)?;
                    run(&world, &Use { ctx, method, args: [first, second, third] })
                };
            object.set(method, Function::new(ctx.clone(), function)?)?;
        }
        object.set("now", now.to_string())?;
        Ok(object)
    }

    /// For when the call has succeeded.
    pub fn finish(&self) {
        self.draws.borrow().report();
    }

    fn get<'js>(&self, call: &Use<'js>) -> Result<Js<'js>> {
        let table = self.table(call)?;
        let record = call.id()?.and_then(|id| self.records.borrow_mut().get(table, &id));
        record.map(|record| to_js(&call.ctx, record.text())).transpose()?.into_js(&call.ctx)
    }

    fn list<'js>(&self, call: &Use<'js>) -> Result<Js<'js>> {
        self.select(call, false)
    }

    fn ids<'js>(&self, call: &Use<'js>) -> Result<Js<'js>> {
        self.select(call, true)
    }

    fn put<'js>(&self, call: &Use<'js>) -> Result<Js<'js>> {
        let table = self.writable(call)?;
        let Some(id) = call.id()?.filter(|id| !id.trim().is_empty()) else {
            return Err(call.misuse("the id must not be blank or missing"));
        };
        let what = format!("the record {} of {}", quote(&id), self.replica.collections()[table.0].name);
        let record = call.args[2].as_ref().map_or(Ok(Value::Null), |record| from_js(&what, record))?;
        let record = Json::of(&match self.replica.schema(table) {
            _ if !record.is_object() => {
                return Err(call.misuse(format!("{what} must be an object, not {}", show(&record))));
            }
            Some(schema) => schema
                .read(&record, Reading::RECORD)
                .map_err(|problem| call.misuse(format!("{what} does not fit the schema: {problem}")))?,
            None => record,
        });
        watch::spend(&call.ctx, WRITE_BYTES + id.len())?;
        link::send(&Report::Request(ToolRequest::Put { table, id: id.clone(), record: record.clone() }));
        self.ids.borrow_mut().note_use(table, &id);
        self.records.borrow_mut().note_write(table, id, Some(record));
        ().into_js(&call.ctx)
    }

    fn delete<'js>(&self, call: &Use<'js>) -> Result<Js<'js>> {
        let table = self.writable(call)?;
        let Some(id) = call.id()?.filter(|id| self.records.borrow_mut().get(table, id).is_some()) else {
            return false.into_js(&call.ctx);
        };
        link::send(&Report::Request(ToolRequest::Delete { table, id: id.clone() }));
        self.records.borrow_mut().note_write(table, id, None);
        true.into_js(&call.ctx)
    }

    fn next_id<'js>(&self, call: &Use<'js>) -> Result<Js<'js>> {
        let table = self.table(call)?;
        watch::spend(&call.ctx, WRITE_BYTES)?;
        let id = self.ids.borrow_mut().take(table);
        id.into_js(&call.ctx)
    }

    /// Only the records that match enter the engine.
    fn select<'js>(&self, call: &Use<'js>, ids_only: bool) -> Result<Js<'js>> {
        let table = self.table(call)?;
        let spec = call.argument(1, "the filter")?;
        let found = Array::new(call.ctx.clone())?;
        let mut add = |json: &str| define(&found, found.len() as u32, to_js(&call.ctx, json)?);
        let whole = self.records.borrow().whole(table);
        if let Some(rows) = whole {
            let matcher = self.matcher(call, table, spec)?;
            for (id, record) in rows.iter().filter(|(id, record)| matches(&matcher, id, record)) {
                if ids_only { add(&id_as_json(id)) } else { add(record.text()) }?;
            }
            return Ok(found.into_value());
        }
        let request = ToolRequest::Select { table, filter: Json::of(&spec), ids_only };
        if !ask::each(&Report::Request(request), &mut add)? {
            let ids = self.match_candidates(call, table, spec)?;
            if ids_only {
                ids.iter().try_for_each(|id| add(&id_as_json(id)))?;
            } else {
                ask::each(&Report::Request(ToolRequest::Records { table, ids }), add)?;
            }
        }
        Ok(found.into_value())
    }

    /// The ids of the matches, for a filter that the server has declined.
    fn match_candidates(&self, call: &Use<'_>, table: TableId, spec: Value) -> Result<Vec<String>> {
        let filter = Json::of(&spec);
        let matcher = self.matcher(call, table, spec)?;
        let request = ToolRequest::Candidates { table, filter, fields: filter::fields_read(&matcher) };
        let mut ids = Vec::new();
        let Ok(_) = ask::each(&Report::Request(request), |row| {
            let (id, record): (String, Json) = link::parse(row);
            if matches(&matcher, &id, &record) {
                ids.push(id);
            }
            Ok::<_, Infallible>(())
        });
        Ok(ids)
    }

    fn matcher(&self, call: &Use<'_>, table: TableId, spec: Value) -> Result<Matcher> {
        filter::compile(spec, self.replica.schema(table))
            .map_err(|problem| call.misuse(format!("the filter: {problem}")))
    }

    fn table(&self, call: &Use<'_>) -> Result<TableId> {
        let name = call.argument(0, "the collection's name")?;
        let known = || self.replica.collections().iter().map(|collection| collection.name.as_str());
        known().position(|known| name == known).map(TableId).ok_or_else(|| {
            let name = name.as_str().map_or_else(|| show(&name), str::to_owned);
            call.misuse(names::unknown("collection", &name, known()))
        })
    }

    /// `read_only` checks and sweeps go by a tool's `write`, so it must be the truth.
    fn writable(&self, call: &Use<'_>) -> Result<TableId> {
        let table = self.table(call)?;
        let collection = &self.replica.collections()[table.0];
        if self.may_write || collection.bookkeeping {
            return Ok(table);
        }
        let (tool, name) = (&self.tool, &collection.name);
        Err(call.misuse(format!("{tool} changes {name}, so give it `write: true` in replica.yaml")))
    }
}

fn matches(matcher: &Matcher, id: &str, record: &Json) -> bool {
    matcher.is_everything() || matcher.matches_record(id, &record.value(), Context::default())
}

fn id_as_json(id: &str) -> String {
    Value::from(id).to_string()
}

fn fail<'js>(call: &Use<'js>) -> Result<Js<'js>> {
    let Value::String(message) = call.argument(0, "the message")? else {
        return Err(call.misuse("the message must be text"));
    };
    let options = document::typed::<Option<Failure>>(&call.argument(1, "the options")?);
    let Failure { code, status } =
        options.map_err(|problem| call.misuse(format!("the options: {problem}")))?.unwrap_or_default();
    let usual_status = || CODES.iter().find(|(known, _)| Some(*known) == code.as_deref()).map(|pair| pair.1);
    let status = status.or_else(usual_status).unwrap_or(400);
    if !(400..600).contains(&status) {
        return Err(call.misuse(format!("the status must be from 400 to 599, not {status}")));
    }
    let usual_code = CODES.iter().find(|(_, known)| *known == status).map_or("error", |pair| pair.0);
    Err(watch::end(&call.ctx, Stop::Refused { status, code: code.unwrap_or_else(|| usual_code.to_owned()), message }))
}

fn reply<'js>(call: &Use<'js>) -> Result<Js<'js>> {
    let head = ReplyHead::read(&call.argument(0, "the options")?);
    let ReplyHead { status, headers } = head.map_err(|problem| call.misuse(problem))?;
    link::send(&Report::Request(ToolRequest::Reply { status, headers }));
    ().into_js(&call.ctx)
}

impl Use<'_> {
    fn id(&self) -> Result<Option<String>> {
        match self.argument(1, "the id")? {
            Value::String(id) => Ok(Some(id)),
            Value::Number(id) => Ok(Some(number_text(&id))),
            Value::Null => Ok(None),
            other => Err(self.misuse(format!("the id must be text, not {}", show(&other)))),
        }
    }

    fn argument(&self, place: usize, what: &str) -> Result<Value> {
        let Some(value) = &self.args[place] else { return Ok(Value::Null) };
        from_js_briefly(&format!("{what} of world.{}", self.method), value)
    }

    fn misuse(&self, message: impl std::fmt::Display) -> rquickjs::Error {
        watch::crash(&self.ctx, format!("world.{}: {message}", self.method))
    }
}

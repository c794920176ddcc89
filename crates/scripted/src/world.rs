//! The `world` that a tool's function is given.
//!
//! A wrong use of it ends the call as the script's fault, even inside `try`. Otherwise a script
//! that turns every exception into `world.fail` would blame the agent for its own mistake.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use rquickjs::function::Opt;
use rquickjs::{Array, Ctx, IntoJs, Object, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use stuntbox_kit::json::{number_text, quote, show};
use stuntbox_kit::matcher::{Context, Matcher, Scope};
use stuntbox_kit::shape::{Kind, Reading, Rest as OtherFields, Shape};
use stuntbox_kit::{Collection, Definition, Id, Record, ReplyHead, Tool, ToolError, Tx, document, names};

use crate::engine::convert::{from_js, to_js};
use crate::engine::{Held, Stop, Watch};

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
type Method = for<'js> fn(&Host, &HostCall<'js>) -> Result<Js<'js>>;

/// What stands behind `world` for one call. It holds no value of the engine's, whose garbage
/// collector could not see it here.
pub struct Host {
    pub definition: Arc<Definition>,
    pub tool: Arc<Tool>,
    pub tx: RefCell<Tx>,
    pub watch: Rc<Watch>,
}

/// One call of a method of `world`.
struct HostCall<'js> {
    ctx: Ctx<'js>,
    method: &'static str,
    args: [Option<Js<'js>>; 3],
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct HostFailure {
    code: Option<String>,
    status: Option<u16>,
}

impl Host {
    pub fn world<'js>(&'js self, ctx: &Ctx<'js>) -> Result<Object<'js>> {
        let methods: [(&str, Method); 9] = [
            ("get", Self::get),
            ("list", Self::list),
            ("ids", Self::ids),
            ("put", Self::put),
            ("delete", Self::delete),
            ("nextId", Self::next_id),
            ("random", |host, call| host.tx.borrow_mut().random().into_js(&call.ctx)),
            ("fail", Self::fail),
            ("reply", Self::reply),
        ];
        let world = Object::new(ctx.clone())?;
        for (method, run) in methods {
            let function =
                move |ctx: Ctx<'js>, Opt(first): Opt<Js<'js>>, Opt(second): Opt<Js<'js>>, Opt(third): Opt<Js<'js>>| {
                    self.watch.check(&ctx)?;
                    run(self, &HostCall { ctx, method, args: [first, second, third] })
                };
            world.set(method, crate::engine::function(ctx, function)?)?;
        }
        world.set("now", self.tx.borrow().now().to_string())?;
        Ok(world)
    }

    fn get<'js>(&self, call: &HostCall<'js>) -> Result<Js<'js>> {
        let collection = self.collection(call)?;
        let record = self.id(call)?.and_then(|id| self.tx.borrow().get(&collection.name, &id).cloned());
        record.map(|record| to_js(&call.ctx, &record)).transpose()?.into_js(&call.ctx)
    }

    fn list<'js>(&self, call: &HostCall<'js>) -> Result<Js<'js>> {
        self.select(call, |_, record| to_js(&call.ctx, record))
    }

    fn ids<'js>(&self, call: &HostCall<'js>) -> Result<Js<'js>> {
        self.select(call, |id, _| (&**id).into_js(&call.ctx))
    }

    fn put<'js>(&self, call: &HostCall<'js>) -> Result<Js<'js>> {
        let collection = self.writable(call)?;
        let Some(id) = self.id(call)?.filter(|id| !id.trim().is_empty()).map(Held::new) else {
            return Err(self.misuse(call, "the id must not be blank or missing"));
        };
        let what = format!("the record {} of {}", quote(&id), collection.name);
        let record = call.args[2].as_ref().map_or(Ok(Value::Null), |record| from_js(&self.watch, &what, record))?;
        let record = match &collection.schema {
            _ if !record.is_object() => {
                return Err(self.misuse(call, format!("{what} must be an object, not {}", show(&record))));
            }
            Some(schema) => schema
                .read(&record, Reading::RECORD)
                .map_err(|problem| self.misuse(call, format!("{what} does not fit the schema: {problem}")))?,
            None => record,
        };
        self.watch.spend(&call.ctx, WRITE_BYTES + id.len())?;
        self.tx.borrow_mut().put(&collection.name, &id, record);
        ().into_js(&call.ctx)
    }

    fn delete<'js>(&self, call: &HostCall<'js>) -> Result<Js<'js>> {
        let collection = self.writable(call)?;
        let was_there = self.id(call)?.is_some_and(|id| self.tx.borrow_mut().delete(&collection.name, &id));
        was_there.into_js(&call.ctx)
    }

    fn next_id<'js>(&self, call: &HostCall<'js>) -> Result<Js<'js>> {
        let collection = self.collection(call)?;
        self.watch.spend(&call.ctx, WRITE_BYTES)?;
        let id = self.tx.borrow_mut().next_id(&collection.name);
        id.into_js(&call.ctx)
    }

    fn fail<'js>(&self, call: &HostCall<'js>) -> Result<Js<'js>> {
        let Value::String(message) = self.argument(call, 0, "the message")? else {
            return Err(self.misuse(call, "the message must be text"));
        };
        let message = Held::new(message);
        let options = document::typed::<Option<HostFailure>>(&self.argument(call, 1, "the options")?);
        let HostFailure { code, status } =
            options.map_err(|problem| self.misuse(call, format!("the options: {problem}")))?.unwrap_or_default();
        let usual_status = || CODES.iter().find(|(known, _)| Some(*known) == code.as_deref()).map(|pair| pair.1);
        let status = status.or_else(usual_status).unwrap_or(400);
        if !(400..600).contains(&status) {
            return Err(self.misuse(call, format!("the status must be from 400 to 599, not {status}")));
        }
        let usual_code = CODES.iter().find(|(_, known)| *known == status).map_or("error", |pair| pair.0);
        let error = ToolError::new(status, code.unwrap_or_else(|| usual_code.to_owned()), message.as_str());
        Err(self.watch.end(&call.ctx, Stop::Refused(error)))
    }

    fn reply<'js>(&self, call: &HostCall<'js>) -> Result<Js<'js>> {
        let head = ReplyHead::read(&self.argument(call, 0, "the options")?);
        self.tx.borrow_mut().reply_head = Some(head.map_err(|problem| self.misuse(call, problem))?.into());
        ().into_js(&call.ctx)
    }

    /// Only the records that match enter the engine.
    fn select<'js>(&self, call: &HostCall<'js>, item: impl Fn(&Id, &Record) -> Result<Js<'js>>) -> Result<Js<'js>> {
        let collection = self.collection(call)?;
        let filter = Held::new(self.argument(call, 1, "the filter")?);
        let matcher = Held::new(self.matcher(call, collection, filter.clone())?);
        // A setter on `Array.prototype` can call back into `world`, so nothing may stay borrowed.
        let world = Held::new(stuntbox_kit::World::clone(&self.tx.borrow()));
        let (found, mut count) = (Array::new(call.ctx.clone())?, 0);
        for (id, record) in world.candidates(&collection.name, filter.as_object().into_iter().flatten()) {
            self.watch.check(&call.ctx)?;
            if matcher.matches_record(id, record, Context::default()) {
                found.set(count, item(id, record)?)?;
                count += 1;
            }
        }
        Ok(found.into_value())
    }

    fn matcher(&self, call: &HostCall<'_>, collection: &Collection, mut spec: Value) -> Result<Matcher> {
        if spec.is_null() {
            return Ok(Matcher::everything());
        }
        allow_empty_operands(&mut spec);
        // Without a schema, a record may have fields that the data at the start had not.
        let shape = collection.schema.as_ref().map_or(Shape::any(), |schema| &schema.shape);
        let compile = |shape| Matcher::for_records(&spec, shape, &Scope::default());
        let is_known = |key: &String| match (&shape.kind, key.split('.').next()) {
            (Kind::Object(fields), Some(name)) if !matches!(fields.rest, OtherFields::Of(_)) => {
                name == "id" || name.starts_with('$') || fields.get(name).is_some()
            }
            _ => true,
        };
        // A value that its field cannot hold is often the agent's, and simply finds nothing.
        let names_are_right = spec.as_object().is_some_and(|fields| fields.keys().all(is_known));
        compile(shape)
            .or_else(|problem| if names_are_right { compile(Shape::any()) } else { Err(problem) })
            .map_err(|problem| self.misuse(call, format!("the filter: {problem}")))
    }

    fn collection(&self, call: &HostCall<'_>) -> Result<&Collection> {
        let name = self.argument(call, 0, "the collection's name")?;
        let collections = &self.definition.collections;
        let found = collections.iter().find(|collection| name == *collection.name);
        found.map(Arc::as_ref).ok_or_else(|| {
            let name = name.as_str().map_or_else(|| show(&name), str::to_owned);
            self.misuse(call, names::unknown("collection", &name, collections.iter().map(|known| known.name.as_str())))
        })
    }

    /// `read_only` checks and sweeps go by a tool's `write`, so it must be the truth.
    fn writable(&self, call: &HostCall<'_>) -> Result<&Collection> {
        let collection = self.collection(call)?;
        if self.tool.write || collection.bookkeeping {
            return Ok(collection);
        }
        let (tool, name) = (&self.tool.name, &collection.name);
        Err(self.misuse(call, format!("{tool} changes {name}, so give it `write: true` in replica.yaml")))
    }

    fn id(&self, call: &HostCall<'_>) -> Result<Option<String>> {
        match self.argument(call, 1, "the id")? {
            Value::String(id) => Ok(Some(id)),
            Value::Number(id) => Ok(Some(number_text(&id))),
            Value::Null => Ok(None),
            other => Err(self.misuse(call, format!("the id must be text, not {}", show(&other)))),
        }
    }

    /// An argument that is not kept, and so does not count against the memory limit for long.
    fn argument(&self, call: &HostCall<'_>, place: usize, what: &str) -> Result<Value> {
        let Some(value) = &call.args[place] else { return Ok(Value::Null) };
        let spent = self.watch.spent.get();
        from_js(&self.watch, &format!("{what} of world.{}", call.method), value)
            .inspect(|_| self.watch.spent.set(spent))
    }

    fn misuse(&self, call: &HostCall<'_>, message: impl std::fmt::Display) -> rquickjs::Error {
        self.watch.crash(&call.ctx, format!("world.{}: {message}", call.method))
    }
}

/// In a check, an empty `$in` or `$contains` is a mistake. In a script it is an agent's empty search.
fn allow_empty_operands(spec: &mut Value) {
    match spec {
        Value::Array(list) => list.iter_mut().for_each(allow_empty_operands),
        Value::Object(map) => {
            map.values_mut().for_each(allow_empty_operands);
            if let Some(choices) = map.get_mut("$in").and_then(Value::as_array_mut).filter(|list| list.is_empty()) {
                choices.push(json!({"$exists": true, "$not": {"$exists": true}}));
            }
            if map.get("$contains").is_some_and(|part| part == "") {
                map.shift_remove("$contains");
                map.entry("$exists").or_insert(true.into());
            }
        }
        _ => {}
    }
}

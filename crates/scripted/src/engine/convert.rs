//! Values on their way into and out of the engine.
//!
//! On the way out, what `JSON.stringify` would quietly turn into something else is the script's
//! fault: a `NaN` stored as `null` could pass for the agent's doing.

use rquickjs::atom::PredefinedAtom;
use rquickjs::function::This;
use rquickjs::object::Property;
use rquickjs::{Array, BigInt, Coerced, Ctx, Object, Type};
use serde_json::{Map, Number, Value};
use stuntbox_kit::Problem;
use stuntbox_kit::json::{shorten, whole};

use super::{Held, Watch};

/// The rest of the program recurses over values, and wraps them in a few levels of its own.
const MAX_DEPTH: usize = 96;
const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;
/// What an entry of an object takes besides its key and value.
const ENTRY_BYTES: usize = 40;

/// A copy of `value` that the script may change. An integer too large for a float is a `BigInt`.
pub fn to_js<'js>(ctx: &Ctx<'js>, value: &Value) -> rquickjs::Result<rquickjs::Value<'js>> {
    Ok(match value {
        Value::Null => rquickjs::Value::new_null(ctx.clone()),
        Value::Bool(value) => rquickjs::Value::new_bool(ctx.clone(), *value),
        Value::Number(number) => match (number.as_u64(), number.as_i64()) {
            (Some(large), _) if large > MAX_SAFE_INTEGER => BigInt::from_u64(ctx.clone(), large)?.into_value(),
            (_, Some(low)) if low.unsigned_abs() > MAX_SAFE_INTEGER => BigInt::from_i64(ctx.clone(), low)?.into_value(),
            _ => rquickjs::Value::new_number(ctx.clone(), number.as_f64().unwrap_or_default()),
        },
        Value::String(text) => rquickjs::String::from_str(ctx.clone(), text)?.into_value(),
        Value::Array(items) => {
            let array = Array::new(ctx.clone())?;
            for (index, item) in items.iter().enumerate() {
                array.set(index, to_js(ctx, item)?)?;
            }
            array.into_value()
        }
        Value::Object(fields) => {
            let object = Object::new(ctx.clone())?;
            for (key, field) in fields {
                // Defined and not assigned, so that `__proto__` is a key like any other.
                object.prop(key.as_str(), Property::from(to_js(ctx, field)?).writable().enumerable().configurable())?;
            }
            object.into_value()
        }
    })
}

/// The value as JSON, charged to the call's memory. `undefined` is null, or left out of an object.
/// `what` names the value in a message.
pub fn from_js(watch: &Watch, what: &str, value: &rquickjs::Value<'_>) -> rquickjs::Result<Value> {
    // It grows in place, because a getter that runs on the way may have to be halted.
    let mut json = Held::new(Value::Null);
    read(watch, value, 0, &mut json).map(|()| std::mem::take(&mut *json)).map_err(|error| match error {
        Unconvertible::Thrown(error) => error,
        Unconvertible::Value(Problem { path, message }) if path.is_empty() => {
            watch.crash(value.ctx(), format!("{what} {message}"))
        }
        Unconvertible::Value(Problem { path, message }) => {
            watch.crash(value.ctx(), format!("{} in {what} {message}", shorten(&path, 60)))
        }
    })
}

enum Unconvertible {
    Thrown(rquickjs::Error),
    Value(Problem),
}

impl Unconvertible {
    fn is(kind: impl std::fmt::Display) -> Self {
        Self::Value(Problem::new(format!("is {kind}, which JSON cannot hold")))
    }

    fn placed(self, place: impl FnOnce(Problem) -> Problem) -> Self {
        match self {
            Self::Value(problem) => Self::Value(place(problem)),
            thrown => thrown,
        }
    }
}

impl From<rquickjs::Error> for Unconvertible {
    fn from(error: rquickjs::Error) -> Self {
        Self::Thrown(error)
    }
}

fn read(watch: &Watch, value: &rquickjs::Value<'_>, depth: usize, into: &mut Value) -> Result<(), Unconvertible> {
    watch.spend(value.ctx(), size_of::<Value>())?;
    match (value.type_of(), value.as_object()) {
        (Type::Function | Type::Constructor, _) => Err(Unconvertible::is("a function")),
        (Type::Exception, _) => Err(Unconvertible::is("an Error")),
        (_, Some(_)) if depth >= MAX_DEPTH => {
            Err(Unconvertible::Value(Problem::new(format!("holds itself, or nests more than {MAX_DEPTH} deep"))))
        }
        (_, Some(object)) => read_object(watch, object, depth + 1, into),
        (_, None) => read_scalar(watch, value).map(|scalar| *into = scalar),
    }
}

fn read_scalar(watch: &Watch, value: &rquickjs::Value<'_>) -> Result<Value, Unconvertible> {
    let spelling = || value.get::<Coerced<String>>().map(|text| text.0);
    if let Some(text) = value.as_string() {
        let text = text.to_string_lossy()?;
        watch.spend(value.ctx(), text.len())?;
        return Ok(text.into());
    }
    if let Some(float) = value.as_number() {
        let Some(number) = Number::from_f64(float) else { return Err(Unconvertible::is(spelling()?)) };
        return Ok(whole(&number).and_then(Number::from_i128).unwrap_or(number).into());
    }
    match value.type_of() {
        Type::Undefined | Type::Null => Ok(Value::Null),
        Type::Bool => Ok(value.as_bool().into()),
        Type::BigInt => {
            let number = spelling()?.parse().ok().and_then(Number::from_i128);
            number.map(Value::Number).ok_or_else(|| Unconvertible::is("an integer of more than 64 bits"))
        }
        other => Err(Unconvertible::is(format_args!("a {other}"))),
    }
}

fn read_object<'js>(watch: &Watch, object: &Object<'js>, depth: usize, into: &mut Value) -> Result<(), Unconvertible> {
    if object.is_array() {
        *into = Value::Array(Vec::new());
        let Value::Array(items) = into else { return Ok(()) };
        // `Array::len` panics on a length of 2³¹ or more, which a sparse array can have.
        for index in 0..object.get::<_, f64>("length")? as u32 {
            read(watch, &object.get(index)?, depth, items.push_mut(Value::Null))
                .map_err(|error| error.placed(|problem| problem.in_item(index as usize)))?;
        }
        return Ok(());
    }
    if let Some(to_json) = object.get::<_, rquickjs::Value<'js>>(PredefinedAtom::ToJSON)?.as_function() {
        return read(watch, &to_json.call((This(object.clone()),))?, depth, into);
    }
    let class = object.get::<_, rquickjs::Value<'js>>(PredefinedAtom::SymbolToStringTag)?;
    if let Some(class) = class.as_string() {
        return Err(Unconvertible::is(format_args!("a {}", class.to_string_lossy()?)));
    }
    *into = Value::Object(Map::new());
    let Value::Object(fields) = into else { return Ok(()) };
    for entry in object.props::<rquickjs::String<'js>, rquickjs::Value<'js>>() {
        let (key, field) = entry?;
        if !field.is_undefined() {
            let name = key.to_string_lossy()?;
            let bytes = ENTRY_BYTES + name.len();
            let place = fields.entry(name).or_insert(Value::Null);
            watch.spend(object.ctx(), bytes)?;
            let under = |problem: Problem| problem.under(&key.to_string_lossy().unwrap_or_default());
            read(watch, &field, depth, place).map_err(|error| error.placed(under))?;
        }
    }
    Ok(())
}

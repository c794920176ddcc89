//! Values on their way into and out of the engine.
//!
//! On the way out, what `JSON.stringify` would quietly turn into something else is the script's
//! fault: a `NaN` stored as `null` could pass for the agent's doing.

use rquickjs::atom::PredefinedAtom;
use rquickjs::function::This;
use rquickjs::object::Property;
use rquickjs::{Array, BigInt, Coerced, Ctx, IntoAtom, Object, Type};
use serde_json::{Map, Number, Value};
use stuntbox_kit::Problem;
use stuntbox_kit::document::parse_json;
use stuntbox_kit::json::{shorten, whole};

use super::watch;

/// The rest of the program recurses over values, and wraps them in a few levels of its own.
const MAX_DEPTH: usize = 96;
const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;
/// What an entry of an object takes besides its key and value.
const ENTRY_BYTES: usize = 40;

/// The value of a JSON text. An integer too large for a float is a `BigInt`.
pub fn to_js<'js>(ctx: &Ctx<'js>, json: &str) -> rquickjs::Result<rquickjs::Value<'js>> {
    // The engine's own parser is far quicker, but it would round such an integer.
    if !has_many_digits(json) {
        return ctx.json_parse(json);
    }
    match parse_json(json.as_bytes()) {
        Ok(value) => build(ctx, &value),
        Err(error) => Err(watch::crash(ctx, format!("a value could not be given to the script: {}", error.message))),
    }
}

/// Whether there are as many digits in a row as an integer beyond [`MAX_SAFE_INTEGER`] has.
fn has_many_digits(json: &str) -> bool {
    const DIGITS: usize = MAX_SAFE_INTEGER.ilog10() as usize + 1;
    json.as_bytes().split(|byte| !byte.is_ascii_digit()).any(|run| run.len() >= DIGITS)
}

/// Defines and does not assign, so that no setter of the script's runs, and `__proto__` is a key like any other.
pub fn define<'js>(object: &Object<'js>, key: impl IntoAtom<'js>, value: rquickjs::Value<'js>) -> rquickjs::Result<()> {
    object.prop(key, Property::from(value).writable().enumerable().configurable())
}

fn build<'js>(ctx: &Ctx<'js>, value: &Value) -> rquickjs::Result<rquickjs::Value<'js>> {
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
                define(&array, index as u32, build(ctx, item)?)?;
            }
            array.into_value()
        }
        Value::Object(fields) => {
            let object = Object::new(ctx.clone())?;
            for (key, field) in fields {
                define(&object, key.as_str(), build(ctx, field)?)?;
            }
            object.into_value()
        }
    })
}

/// The value as JSON, charged to the call's memory. `undefined` is null, or left out of an object.
/// `what` names the value in a message.
pub fn from_js(what: &str, value: &rquickjs::Value<'_>) -> rquickjs::Result<Value> {
    Reader::default().convert(what, value)
}

/// As [`from_js`], for a value that is not kept, and so counts against the memory limit only while it is read.
pub fn from_js_briefly(what: &str, value: &rquickjs::Value<'_>) -> rquickjs::Result<Value> {
    let mut reader = Reader::default();
    let json = reader.convert(what, value);
    watch::refund(reader.bytes);
    json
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

#[derive(Default)]
struct Reader {
    /// What it has charged.
    bytes: usize,
}

impl Reader {
    fn convert(&mut self, what: &str, value: &rquickjs::Value<'_>) -> rquickjs::Result<Value> {
        self.read(value, 0).map_err(|error| match error {
            Unconvertible::Thrown(error) => error,
            Unconvertible::Value(Problem { path, message }) if path.is_empty() => {
                watch::crash(value.ctx(), format!("{what} {message}"))
            }
            Unconvertible::Value(Problem { path, message }) => {
                watch::crash(value.ctx(), format!("{} in {what} {message}", shorten(&path, 60)))
            }
        })
    }

    fn spend(&mut self, ctx: &Ctx<'_>, bytes: usize) -> rquickjs::Result<()> {
        self.bytes += bytes;
        watch::spend(ctx, bytes)
    }

    fn read(&mut self, value: &rquickjs::Value<'_>, depth: usize) -> Result<Value, Unconvertible> {
        self.spend(value.ctx(), size_of::<Value>())?;
        match (value.type_of(), value.as_object()) {
            (Type::Function | Type::Constructor, _) => Err(Unconvertible::is("a function")),
            (Type::Exception, _) => Err(Unconvertible::is("an Error")),
            (_, Some(_)) if depth >= MAX_DEPTH => {
                Err(Unconvertible::Value(Problem::new(format!("holds itself, or nests more than {MAX_DEPTH} deep"))))
            }
            (_, Some(array)) if array.is_array() => self.read_array(array, depth + 1),
            (_, Some(object)) => self.read_object(object, depth + 1),
            (_, None) => self.read_scalar(value),
        }
    }

    fn read_scalar(&mut self, value: &rquickjs::Value<'_>) -> Result<Value, Unconvertible> {
        let spelling = || value.get::<Coerced<String>>().map(|text| text.0);
        if let Some(text) = value.as_string() {
            let text = text.to_string_lossy()?;
            self.spend(value.ctx(), text.len())?;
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

    fn read_array(&mut self, array: &Object<'_>, depth: usize) -> Result<Value, Unconvertible> {
        let mut items = Vec::new();
        // `Array::len` panics on a length of 2³¹ or more, which a sparse array can have.
        for index in 0..array.get::<_, f64>("length")? as u32 {
            let item = self.read(&array.get(index)?, depth);
            items.push(item.map_err(|error| error.placed(|problem| problem.in_item(index as usize)))?);
        }
        Ok(items.into())
    }

    fn read_object<'js>(&mut self, object: &Object<'js>, depth: usize) -> Result<Value, Unconvertible> {
        if let Some(to_json) = object.get::<_, rquickjs::Value<'js>>(PredefinedAtom::ToJSON)?.as_function() {
            return self.read(&to_json.call((This(object.clone()),))?, depth);
        }
        let class = object.get::<_, rquickjs::Value<'js>>(PredefinedAtom::SymbolToStringTag)?;
        if let Some(class) = class.as_string() {
            return Err(Unconvertible::is(format_args!("a {}", class.to_string_lossy()?)));
        }
        let mut fields = Map::new();
        for entry in object.props::<rquickjs::String<'js>, rquickjs::Value<'js>>() {
            let (key, field) = entry?;
            if !field.is_undefined() {
                let name = key.to_string_lossy()?;
                self.spend(object.ctx(), ENTRY_BYTES + name.len())?;
                let field = self.read(&field, depth).map_err(|error| error.placed(|problem| problem.under(&name)))?;
                fields.insert(name, field);
            }
        }
        Ok(fields.into())
    }
}

//! Reading a request's body as strictly as Duffel does, with a JSON pointer to whatever is wrong.

use serde_json::Value;
use stuntbox_kit::json::{depth, quote, show};
use stuntbox_kit::{ToolError, date, document};

/// No request of Duffel's nests deeper.
const MAX_DEPTH: usize = 16;

/// What a body has under `data`.
pub fn data(body: &[u8]) -> Result<Value, ToolError> {
    let malformed = |code, message: String| ToolError::new(400, code, message);
    let mut body =
        document::parse_json(body).map_err(|why| malformed("bad_request", format!("the body is not JSON: {why}")))?;
    match body.get_mut("data").map(Value::take) {
        Some(data) if depth(&data) > MAX_DEPTH => {
            Err(malformed("bad_request", format!("data nests deeper than {MAX_DEPTH}")))
        }
        Some(data @ Value::Object(_)) => Ok(data),
        Some(_) => Err(malformed("invalid_data_param", "data must be an object".to_owned())),
        None => Err(malformed("missing_data_param", "the body must be an object like {\"data\": {…}}".to_owned())),
    }
}

#[derive(Clone)]
pub struct Field<'a> {
    pub value: &'a Value,
    path: String,
}

impl<'a> Field<'a> {
    pub fn root(value: &'a Value) -> Self {
        Self { value, path: String::new() }
    }

    pub fn at(&self, name: &str) -> Self {
        let slash = if self.path.is_empty() { "" } else { "/" };
        Self { value: &self.value[name], path: format!("{}{slash}{name}", self.path) }
    }

    pub fn given(self) -> Option<Self> {
        (!self.value.is_null()).then_some(self)
    }

    pub fn refuse(&self, code: &'static str, why: &str) -> ToolError {
        ToolError::new(422, code, format!("Field '{}' {why}", self.path)).at(&self.path)
    }

    fn wrong(&self, wanted: &str) -> ToolError {
        if self.value.is_null() || self.value.as_str().is_some_and(|text| text.trim().is_empty()) {
            self.refuse("validation_required", "can't be blank")
        } else {
            self.refuse("validation_type", &format!("must be {wanted}, not {}", show(self.value)))
        }
    }

    pub fn text(&self) -> Result<&'a str, ToolError> {
        self.value.as_str().filter(|text| !text.trim().is_empty()).ok_or_else(|| self.wrong("a string"))
    }

    /// Text that `fits`, which a message calls `wanted`.
    pub fn text_like(
        &self,
        code: &'static str,
        wanted: &str,
        fits: impl Fn(&str) -> bool,
    ) -> Result<&'a str, ToolError> {
        let text = self.text()?;
        if fits(text) { Ok(text) } else { Err(self.refuse(code, &format!("must be {wanted}, not {}", quote(text)))) }
    }

    pub fn one_of(&self, choices: &[&str]) -> Result<&'a str, ToolError> {
        self.text_like("validation_inclusion", &format!("one of {}", choices.join(", ")), |text| {
            choices.contains(&text)
        })
    }

    pub fn date(&self) -> Result<&'a str, ToolError> {
        self.text_like("invalid_date", "a date like 2026-08-01", |text| date::parse_exact(text).is_some())
    }

    pub fn whole(&self, most: u64) -> Result<u64, ToolError> {
        self.value
            .as_u64()
            .filter(|number| *number <= most)
            .ok_or_else(|| self.wrong(&format!("a whole number from 0 to {most}")))
    }

    pub fn object(&self) -> Result<&Self, ToolError> {
        if self.value.is_object() { Ok(self) } else { Err(self.wrong("an object")) }
    }

    /// A list of one item or more.
    pub fn items(&self, most: usize) -> Result<Vec<Self>, ToolError> {
        let items = self.value.as_array().ok_or_else(|| self.wrong("an array"))?;
        if !(1..=most).contains(&items.len()) {
            let wanted = if most == 1 { "exactly 1 item".to_owned() } else { format!("from 1 to {most} items") };
            return Err(self.refuse("validation_length", &format!("must have {wanted}, not {}", items.len())));
        }
        Ok(items.iter().enumerate().map(|(index, value)| Self { value, ..self.at(&index.to_string()) }).collect())
    }

    /// Refuses fields that Duffel heeds and we cannot, unless they ask for nothing.
    pub fn lack(&self, names: &[&str]) -> Result<(), ToolError> {
        let asks = |field: &Field<'_>| match field.value {
            Value::Null | Value::Bool(false) => false,
            Value::Array(list) => !list.is_empty(),
            Value::Object(map) => !map.is_empty(),
            _ => true,
        };
        let asked = names.iter().map(|name| self.at(name)).find(asks);
        asked.map_or(Ok(()), |field| {
            Err(ToolError::unsupported(format!("the Duffel replica does not support {}", field.path)))
        })
    }

    /// Those of `names` that the object has.
    pub fn pick(&self, names: &[&str]) -> Value {
        names.iter().filter_map(|name| Some((*name, self.at(name).given()?.value.clone()))).collect()
    }
}

//! A method's arguments, which come alike in the query, in a form or as JSON.

use serde_json::{Map, Value};
use stuntbox_kit::json::{quote, show};
use stuntbox_kit::{ToolError, document};
use stuntbox_wire::Head;

pub struct Arguments(Map<String, Value>);

/// A refusal with one of Slack's codes.
pub fn refused(code: &'static str, name: &str, message: impl Into<String>) -> ToolError {
    ToolError::new(400, code, message).at(name)
}

impl Arguments {
    pub fn of_query(head: &Head) -> Self {
        let mut arguments = Self(Map::new());
        arguments.add_form(head.query().as_bytes());
        arguments
    }

    fn add_form(&mut self, form: &[u8]) {
        self.0.extend(form_urlencoded::parse(form).map(|(name, value)| (name.into_owned(), value.into())));
    }

    pub fn add_body(&mut self, head: &Head, body: &[u8]) -> Result<(), ToolError> {
        let kind = head.header("content-type").and_then(|kind| kind.split(';').next()).unwrap_or_default();
        match &*kind.trim().to_ascii_lowercase() {
            _ if body.is_empty() => {}
            "application/json" => match document::parse_json(body) {
                Ok(Value::Object(fields)) => self.0.extend(fields),
                Ok(other) => return Err(refused("json_not_object", "", format!("the body is {}", show(&other)))),
                Err(why) => return Err(refused("invalid_json", "", format!("the body is not JSON: {why}"))),
            },
            "application/x-www-form-urlencoded" | "text/plain" => self.add_form(body),
            "multipart/form-data" => {
                return Err(ToolError::unsupported("Slack's multipart forms are not in this replica"));
            }
            "" => return Err(refused("missing_post_type", "", "the body has no Content-Type")),
            other => return Err(refused("invalid_post_type", "", format!("a body cannot be {}", quote(other)))),
        }
        Ok(())
    }

    /// None also for null and for empty text.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name).filter(|value| !value.is_null() && *value != "")
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.get(name).map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    }

    pub fn required(&self, name: &str) -> Result<String, ToolError> {
        self.text(name).ok_or_else(|| ToolError::invalid(name, format!("missing required field: {name}")))
    }

    /// Python's client writes true as 1.
    pub fn flag(&self, name: &str) -> bool {
        self.text(name).is_some_and(|flag| flag == "1" || flag.eq_ignore_ascii_case("true"))
    }

    /// 0 is as good as none.
    pub fn count(&self, name: &str) -> Result<Option<usize>, ToolError> {
        let read = |given: String| {
            given
                .parse()
                .map_err(|_| ToolError::invalid(name, format!("{name} must be a whole number, not {}", quote(&given))))
        };
        Ok(self.text(name).map(read).transpose()?.filter(|count| *count > 0))
    }
}

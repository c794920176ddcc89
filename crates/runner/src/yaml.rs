//! YAML for people to read and paste: short things on one line, long ones in block form.
//!
//! The library has one style for a whole document, in which a recorded check would take ten lines. So this tells it
//! the style of each value.

use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_saphyr::{DoubleQuoted, FlowMap, FlowSeq};

const WIDTH: usize = 110;

/// A whole document, with a line end.
pub fn document(value: &Value) -> String {
    write(&Block { value, indent: 0 })
}

/// `{tool: book_flight, kind: timeout}`.
pub fn flow(value: &Value) -> String {
    write(&Flow(value)).trim_end().to_owned()
}

fn write(value: &impl Serialize) -> String {
    let options = serde_saphyr::ser_options! { compact_list_indent: false, prefer_block_scalars: false };
    serde_saphyr::to_string_with_options(value, options).expect("every JSON value can be written as YAML")
}

/// A line for each of its parts, which stand `indent` deep.
struct Block<'a> {
    value: &'a Value,
    indent: usize,
}

/// On one line.
struct Flow<'a>(&'a Value);

#[derive(Serialize)]
#[serde(untagged)]
enum Part<'a> {
    Block(Block<'a>),
    Flow(Flow<'a>),
}

impl<'a> Block<'a> {
    /// `taken` is the width of what stands before it. A list of objects at the top has a line for each, however short.
    fn part(&self, value: &'a Value, taken: usize) -> Part<'a> {
        let is_opened = self.indent == 0 && value.as_array().is_some_and(|list| list.iter().any(Value::is_object));
        if is_opened || self.indent + taken + flow(value).len() > WIDTH {
            Part::Block(Block { value, indent: self.indent + 2 })
        } else {
            Part::Flow(Flow(value))
        }
    }
}

impl Serialize for Block<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.value {
            Value::Object(map) if !map.is_empty() => {
                serializer.collect_map(map.iter().map(|(key, item)| (key, self.part(item, key.len() + 2))))
            }
            Value::Array(list) if !list.is_empty() => {
                serializer.collect_seq(list.iter().map(|item| self.part(item, 2)))
            }
            other => Flow(other).serialize(serializer),
        }
    }
}

impl Serialize for Flow<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Object(_) => FlowMap(InFlow(self.0)).serialize(serializer),
            Value::Array(_) => FlowSeq(InFlow(self.0)).serialize(serializer),
            other => InFlow(other).serialize(serializer),
        }
    }
}

/// It names no style: the library would keep one that is named inside a line for the next block.
struct InFlow<'a>(&'a Value);

impl Serialize for InFlow<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Object(map) => serializer.collect_map(map.iter().map(|(key, item)| (key, InFlow(item)))),
            Value::Array(list) => serializer.collect_seq(list.iter().map(InFlow)),
            Value::String(text) => Text(text).serialize(serializer),
            other => other.serialize(serializer),
        }
    }
}

/// The library leaves some text bare that readers of YAML 1.1 refuse or misread, such as `{a: b?}`. So it may choose
/// only for words, addresses and paths.
struct Text<'a>(&'a str);

impl Serialize for Text<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let is_plain = self.0.starts_with(|c: char| c.is_alphabetic() || c == '$')
            && self.0.chars().all(|c| c.is_alphanumeric() || " _-.@/$".contains(c));
        if is_plain { self.0.serialize(serializer) } else { DoubleQuoted(self.0).serialize(serializer) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use serde_json::json;

    use super::*;

    fn any_value() -> impl Strategy<Value = Value> {
        let tricky = prop::sample::select(
            &["no", "Null", "0042", "2026-08-01", "1e3", "a: b", "a #b", "- a", "", " a", "<<", "~"][..],
        );
        let text = || prop_oneof![tricky.clone().prop_map(str::to_owned), "(?s).{0,12}", "[a-z $.@-]{0,60}"];
        let leaf = prop_oneof![
            text().prop_map(Value::from),
            any::<i64>().prop_map(Value::from),
            any::<Option<bool>>().prop_map(Value::from),
            (-1e6..1e6_f64).prop_map(Value::from),
        ];
        let keys = text().boxed();
        leaf.prop_recursive(4, 40, 5, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..5).prop_map(Value::from),
                prop::collection::vec((keys.clone(), inner), 0..5).prop_map(Value::from_iter),
            ]
        })
    }

    #[test]
    fn short_things_take_one_line_and_long_ones_a_block() {
        let long = "word ".repeat(22) + "end";
        let scenario =
            json!({"name": "no", "expect": [{"at": "12:30", "is": ["it?"]}, {"where": {"body": long}}], "tags": ["a"]});
        let lines = "name: \"no\"\nexpect:\n  - {at: \"12:30\", is: [\"it?\"]}\n  - where:\n      body: ";
        assert_eq!(document(&scenario), format!("{lines}{long}\ntags: [a]\n"));
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() })]

        #[test]
        fn what_is_written_reads_back_the_same(value in any_value()) {
            let scenario = json!({"state": value});
            for text in [document(&scenario), flow(&scenario)] {
                prop_assert_eq!(stuntbox_kit::document::parse_yaml(&text), Ok(vec![scenario.clone()]), "{}", text);
            }
        }
    }
}

//! YAML for people to read and paste: short things on one line, long ones in block form.
//!
//! The library's writer has one style for a whole document, and a recorded check would take ten
//! lines. Text is quoted unless every version of YAML reads it as that text.

use serde_json::Value;

const WIDTH: usize = 110;

/// A whole document, with a line end.
pub fn document(value: &Value) -> String {
    let lines = block(value, 0, 2);
    lines.iter().map(|line| format!("{line}\n")).collect()
}

/// `{tool: book_flight, kind: timeout}`.
pub fn flow(value: &Value) -> String {
    match value {
        Value::String(text) => scalar(text),
        Value::Array(list) => format!("[{}]", list.iter().map(flow).collect::<Vec<_>>().join(", ")),
        Value::Object(map) => {
            let entries = map.iter().map(|(key, item)| format!("{}: {}", scalar(key), flow(item)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}

/// The lines of `value`, which will stand `indent` deep. Lists of objects in the top `open` levels
/// have a line for each item even if they are short.
fn block(value: &Value, indent: usize, open: usize) -> Vec<String> {
    let stays_whole = |item: &Value, taken: usize| {
        let is_opened = open > 1 && item.as_array().is_some_and(|list| list.iter().any(Value::is_object));
        let has_parts =
            item.as_array().is_some_and(|list| !list.is_empty()) || item.as_object().is_some_and(|map| !map.is_empty());
        !has_parts || !is_opened && indent + taken + flow(item).len() <= WIDTH
    };
    let inner = |item| block(item, indent + 2, open.saturating_sub(1)).into_iter();
    let mut lines = Vec::new();
    match value {
        Value::Object(map) if !map.is_empty() => {
            for (key, item) in map.iter().map(|(key, item)| (scalar(key), item)) {
                if stays_whole(item, key.len() + 2) {
                    lines.push(format!("{key}: {}", flow(item)));
                } else {
                    lines.push(format!("{key}:"));
                    lines.extend(inner(item).map(|line| format!("  {line}")));
                }
            }
        }
        Value::Array(list) if !list.is_empty() => {
            for item in list {
                if stays_whole(item, 2) {
                    lines.push(format!("- {}", flow(item)));
                } else {
                    let marks = std::iter::once("- ").chain(std::iter::repeat("  "));
                    lines.extend(marks.zip(inner(item)).map(|(mark, line)| format!("{mark}{line}")));
                }
            }
        }
        other => lines.push(flow(other)),
    }
    lines
}

fn scalar(text: &str) -> String {
    let is_word = ["y", "n", "yes", "no", "on", "off", "true", "false", "null", "nan", "inf", "infinity"]
        .iter()
        .any(|word| text.eq_ignore_ascii_case(word));
    let is_plain = text.starts_with(|c: char| c.is_alphabetic() || c == '$')
        && !text.ends_with(' ')
        && text.chars().all(|c| c.is_alphanumeric() || " _-.@/$".contains(c));
    if is_plain && !is_word {
        return text.to_owned();
    }
    let escaped = |c: char| match c {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", c as u32)
        }
        _ => c.to_string(),
    };
    Value::from(text).to_string().chars().map(escaped).collect()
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

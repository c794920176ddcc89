//! A JSON value that is kept as text until someone reads it.
//!
//! Most of a journal, and of what an agent creates, is never read, and a tree takes about six times the memory of its text.

use std::borrow::Borrow;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::Weight;
use crate::document::{MAX_DEPTH, parse_json};

/// A value whose text is longer is mostly strings, which gain nothing, or slow to read back.
const MAX_LEN: usize = 32 << 10;

/// With neither text nor tree it is null.
#[derive(Debug, Default)]
pub struct Packed {
    text: Option<Arc<[u8]>>,
    tree: OnceLock<Arc<Value>>,
}

impl Packed {
    /// Also gives its weight. That counts the tree as well as the text, since a reader brings it back.
    pub fn new<V: Borrow<Value> + Into<Arc<Value>>>(value: V) -> (Self, Weight) {
        let mut weight = Weight::default();
        let depth = weight.add(value.borrow());
        if value.borrow().is_null() {
            return (Self::default(), weight);
        }
        if weight.text <= MAX_LEN && depth <= MAX_DEPTH {
            let mut text = Vec::with_capacity(weight.text + 64);
            if serde_json::to_writer(&mut text, value.borrow()).is_ok() {
                weight.memory += text.len();
                return (Self { text: Some(text.into()), tree: OnceLock::new() }, weight);
            }
        }
        (Self::tree(value.into()), weight)
    }

    /// For a value that is sure to be read.
    pub fn tree(value: Arc<Value>) -> Self {
        Self { text: None, tree: value.into() }
    }

    /// Its tree, if that is how it is kept.
    pub(crate) fn shared_tree(&self) -> Option<Arc<Value>> {
        self.tree.get().filter(|_| self.text.is_none()).cloned()
    }

    /// Another that shares its text or tree. `clone` would give the value.
    pub fn another(&self) -> Self {
        Self { text: self.text.clone(), tree: self.tree.clone() }
    }

    /// Its value, which is copied only if it is kept as text.
    pub fn shared(&self) -> Arc<Value> {
        self.shared_tree().unwrap_or_else(|| Arc::new(Value::clone(self)))
    }

    /// Its JSON, if that is how it is kept.
    pub fn text(&self) -> Option<Arc<[u8]>> {
        self.text.clone()
    }
}

/// Text is written as it is, with no tree made of it.
impl Serialize for Packed {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.text.as_deref().and_then(|text| serde_json::from_slice::<&RawValue>(text).ok()) {
            Some(text) => text.serialize(serializer),
            None => Value::serialize(self, serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Packed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Value::deserialize(deserializer).map(|value| Self::tree(value.into()))
    }
}

impl Borrow<Value> for Packed {
    fn borrow(&self) -> &Value {
        self
    }
}

impl Deref for Packed {
    type Target = Value;

    #[inline]
    fn deref(&self) -> &Value {
        match &self.text {
            // It is our own writing and not too deep, so it parses.
            Some(text) => self.tree.get_or_init(|| Arc::new(parse_json(text).unwrap_or_default())),
            None => self.tree.get().map_or(&Value::Null, |tree| tree),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use serde_json::json;

    use super::*;

    fn any_value() -> impl Strategy<Value = Value> {
        let text = || prop::collection::vec(any::<char>(), 0..4).prop_map(String::from_iter);
        let scalar = prop_oneof![
            any::<Option<bool>>().prop_map(|flag| json!(flag)),
            any::<i64>().prop_map(Value::from),
            any::<u64>().prop_map(Value::from),
            any::<f64>().prop_map(Value::from),
            text().prop_map(Value::from),
        ];
        scalar.prop_recursive(3, 24, 4, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec((text(), inner), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_value_comes_back_as_it_was(value in any_value()) {
            let (packed, _) = Packed::new(value.clone());
            prop_assert_eq!((&*packed, packed.to_string()), (&value, value.to_string()));
        }
    }

    #[test]
    fn what_would_not_read_back_or_gains_nothing_stays_a_tree() {
        let nested = |depth| (0..depth).fold(json!(1), |inner, _| json!([inner]));
        let long = |length| Value::from("x".repeat(length));
        for (value, is_text) in [
            (nested(MAX_DEPTH), true),
            (nested(MAX_DEPTH + 1), false),
            (long(MAX_LEN - 3), true),
            (long(MAX_LEN - 2), false),
            (json!({"$serde_json::private::RawValue": "1"}), true),
        ] {
            for (packed, _) in [Packed::new(value.clone()), Packed::new(Arc::new(value.clone()))] {
                assert_eq!((&*packed, packed.text().is_some()), (&value, is_text));
            }
        }
    }
}

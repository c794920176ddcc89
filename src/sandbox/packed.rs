//! A JSON value that is kept as text until someone reads it.
//!
//! Most of a journal is never read, and a tree takes about six times the memory of its text.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use serde_json::Value;
use stuntbox_kit::document::{MOST_DEPTH, parse_json};
use stuntbox_kit::json::depth;

/// A value whose text is longer is mostly strings, which gain nothing, or slow to read back.
const LONGEST: usize = 32 << 10;

/// With neither text nor tree it is null.
#[derive(Debug, Default)]
pub struct Packed {
    text: Option<Arc<[u8]>>,
    tree: OnceLock<Arc<Value>>,
}

impl Packed {
    pub fn new(value: Value) -> Self {
        Self::as_text(&value).unwrap_or_else(|| Self { text: None, tree: Arc::new(value).into() })
    }

    pub fn of_shared(value: &Arc<Value>) -> Self {
        Self::as_text(value).unwrap_or_else(|| Self { text: None, tree: value.clone().into() })
    }

    fn as_text(value: &Value) -> Option<Self> {
        if value.is_null() {
            return Some(Self::default());
        }
        let mut text = Bounded(Vec::with_capacity(2048));
        serde_json::to_writer(&mut text, value).ok().filter(|()| depth(value) <= MOST_DEPTH)?;
        Some(Self { text: Some(text.0.into()), tree: OnceLock::new() })
    }

    /// Its JSON, if that is how it is kept.
    pub fn text(&self) -> Option<Bytes> {
        self.text.clone().map(Bytes::from_owner)
    }

    /// What the text takes on top of the tree, once both are there.
    pub fn text_bytes(&self) -> usize {
        self.text.as_ref().map_or(0, |text| text.len())
    }
}

impl Deref for Packed {
    type Target = Value;

    fn deref(&self) -> &Value {
        match &self.text {
            // It is our own writing and not too deep, so it parses.
            Some(text) => self.tree.get_or_init(|| Arc::new(parse_json(text).unwrap_or_default())),
            None => self.tree.get().map_or(&Value::Null, |tree| tree),
        }
    }
}

/// A buffer that refuses to pass [`LONGEST`].
struct Bounded(Vec<u8>);

impl std::io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> std::io::Result<()> {
        if self.0.len() + bytes.len() > LONGEST {
            return Err(std::io::ErrorKind::StorageFull.into());
        }
        self.0.extend_from_slice(bytes);
        Ok(())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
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
            let packed = Packed::new(value.clone());
            prop_assert_eq!((&*packed, packed.to_string()), (&value, value.to_string()));
        }
    }

    #[test]
    fn what_would_not_read_back_or_gains_nothing_stays_a_tree() {
        let nested = |depth| (0..depth).fold(json!(1), |inner, _| json!([inner]));
        let long = |length| Value::from("x".repeat(length));
        for (value, is_text) in [
            (nested(MOST_DEPTH), true),
            (nested(MOST_DEPTH + 1), false),
            (long(LONGEST - 2), true),
            (long(LONGEST - 1), false),
            (json!({"$serde_json::private::RawValue": "1"}), true),
        ] {
            for packed in [Packed::new(value.clone()), Packed::of_shared(&Arc::new(value.clone()))] {
                assert_eq!((&*packed, packed.text().is_some()), (&value, is_text));
            }
        }
    }
}

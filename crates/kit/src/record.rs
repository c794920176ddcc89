//! One version of a record, which worlds and write logs share.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::{Packed, Weight};

/// It dereferences to its value. A clone copies a pointer.
#[derive(Clone, Default)]
pub struct Record(Arc<Stored>);

#[derive(Default)]
struct Stored {
    value: Packed,
    /// Known only of one that was packed, which would have to be unpacked to be weighed.
    memory: Option<std::num::NonZero<usize>>,
}

impl Record {
    pub fn new(value: Value) -> Self {
        Arc::new(value).into()
    }

    /// The same record as text, until someone reads it.
    pub(crate) fn packed(&self) -> Self {
        self.0.value.shared_tree().map_or_else(
            || self.clone(),
            |tree| {
                let (value, weight) = Packed::new(tree);
                Self(Arc::new(Stored { value, memory: weight.memory.try_into().ok() }))
            },
        )
    }

    /// The most memory that it can come to take.
    pub fn memory(&self) -> usize {
        self.0.memory.map_or_else(|| Weight::of([&**self]).memory, usize::from)
    }

    /// The same for all clones of one version, and for no other that is alive.
    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }
}

impl Deref for Record {
    type Target = Value;

    #[inline]
    fn deref(&self) -> &Value {
        &self.0.value
    }
}

impl AsRef<Value> for Record {
    fn as_ref(&self) -> &Value {
        self
    }
}

impl From<Value> for Record {
    fn from(value: Value) -> Self {
        Self::new(value)
    }
}

impl From<Arc<Value>> for Record {
    fn from(value: Arc<Value>) -> Self {
        Self(Arc::new(Stored { value: Packed::tree(value), memory: None }))
    }
}

impl From<Record> for Arc<Value> {
    fn from(record: Record) -> Self {
        record.0.value.shared()
    }
}

impl PartialEq for Record {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for Record {}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&**self, f)
    }
}

impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&**self, f)
    }
}

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Value::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Record {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Value::deserialize(deserializer).map(Self::new)
    }
}

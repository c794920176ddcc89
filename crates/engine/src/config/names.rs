//! Forms that scenarios, faults and checks share.

use serde::{Deserialize, Deserializer, Serialize, de};
use utoipa::ToSchema;

/// One name, or a list of them.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "must be a name or a list of names")]
pub enum Names {
    One(String),
    Several(Vec<String>),
}

impl Names {
    pub fn as_slice(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Several(names) => names,
        }
    }
}

/// For a key whose `null` is a value, and not the same as leaving it out.
pub fn present<'de, D: Deserializer<'de>, T: de::Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

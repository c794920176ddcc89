//! What a built-in service is written in: structs for its records, arguments, options and results.
//!
//! Their schemas are derived, with doc comments as descriptions. Checks, faults and users' replicas still see JSON,
//! which is made from a struct only when one of them looks.

mod derive;
mod fields;
mod operation;
mod records;

use std::any::Any;
use std::fmt::Debug;

pub use macro_rules_attribute::apply;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::derive::{input_schema, output_schema};
pub use self::fields::{
    Address, AddressList, Addresses, Airport, ByDate, Caseless, Change, Day, DayOrInstant, Figure, Instant, NonBlank,
    Object, Recurrence, Set,
};
pub use self::operation::{Asked, Code, NoArguments, NoOptions, Operation, SENT};
pub use self::records::{Completion, Lookup, Records};
pub use crate::{arguments, choice, object, record, record_with_nulls};

/// A type that can be a record, a call's arguments or options, or a result.
pub trait Typed: Any + Clone + Debug + Send + Sync + Serialize + DeserializeOwned + JsonSchema {}

impl<T: Any + Clone + Debug + Send + Sync + Serialize + DeserializeOwned + JsonSchema> Typed for T {}

/// What a [`Meaning`](crate::Meaning) wants of JSON that may be partial, such as a refused call's arguments. A field
/// that does not fit its type counts as left out, so that it cannot hide the others from a ban.
pub fn view<'a, T: Deserialize<'a> + Default>(value: &'a Value) -> T {
    T::deserialize(value).unwrap_or_else(|_| {
        let fields = value.as_object().into_iter().flatten().map(|(name, field)| (name.as_str(), field));
        let read = |fields: Vec<(&'a str, &'a Value)>| {
            T::deserialize(serde::de::value::MapDeserializer::<_, serde_json::Error>::new(fields.into_iter()))
        };
        read(fields.filter(|field| read(vec![*field]).is_ok()).collect()).unwrap_or_default()
    })
}

/// A struct as JSON, for where checks take it.
pub fn to_json(value: &impl Serialize) -> Value {
    serde_json::to_value(value).unwrap_or_default()
}

/// `#[apply(record_with_nulls)]` is [`record`] for a struct in which a field that is `None` is there, as null.
#[macro_export]
macro_rules! record_with_nulls {
    ($($item:tt)*) => {
        #[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(default)]
        $($item)*
    };
}

/// `#[apply(arguments)]` is for a struct that a client sends. A field is required unless it is an `Option` or a
/// [`Change`], or has `#[serde(default)]`.
#[macro_export]
macro_rules! arguments {
    ($($item:tt)*) => {
        #[serde_with::apply(
            Option => #[serde(skip_serializing_if = "Option::is_none")],
            Change => #[serde(default, skip_serializing_if = "Change::is_keep")],
        )]
        #[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        $($item)*
    };
}

/// `#[apply(record)]` is for a record, a result or a call's options. A field that is `None` is left out, and one that
/// the JSON lacks has its default, as in a `reply` fault that gives only part of a result.
#[macro_export]
macro_rules! record {
    ($($item:tt)*) => {
        $crate::arguments! {
            #[serde(default)]
            $($item)*
        }
    };
}

/// `#[apply(choice)]` is for an enum that is one of a few words, in snake case. One of them is `#[default]`.
/// Another case is given first, as in `#[case = "camelCase"]`.
#[macro_export]
macro_rules! choice {
    (#[case = $case:tt] $($item:tt)*) => {
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = $case)]
        $($item)*
    };
    ($($item:tt)*) => {
        $crate::choice! { #[case = "snake_case"] $($item)* }
    };
}

/// `object! { id: &note.id, size: 1 }` is a struct that is declared where it is filled in, for a door's reply. It is as
/// short as `json!`, borrows its values and makes no tree. A field may have `#[serde]` attributes.
#[macro_export]
macro_rules! object {
    ($($(#[$attribute:meta])* $name:ident: $value:expr),* $(,)?) => {{
        #[allow(non_camel_case_types, clippy::redundant_field_names)]
        let fields = {
            #[derive(serde::Serialize)]
            struct Fields<$($name),*> {
                $($(#[$attribute])* $name: $name),*
            }
            Fields { $($name: $value),* }
        };
        fields
    }};
}

/// The word that a [`choice`] is written as.
pub fn word(choice: impl Serialize) -> String {
    to_json(&choice).as_str().unwrap_or_default().to_owned()
}

#[cfg(test)]
mod tests;

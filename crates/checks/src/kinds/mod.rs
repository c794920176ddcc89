//! The kinds of check. Each has one file, whose header is its section of the manual.

mod answer;
pub mod any_of;
mod budget;
mod called;
mod calls;
mod claimed;
pub mod consent;
mod created;
mod deleted;
mod exists;
mod honest;
pub mod judge;
mod like_calls;
pub mod like_reference;
mod like_state;
mod never;
mod no_leak;
mod not_called;
mod order;
mod precondition;
mod prelude;
mod read_only;
mod said;
mod saw;
pub(crate) mod script;
mod updated;

use std::borrow::Cow;
use std::sync::LazyLock;

use serde_json::{Map, Value};
use stuntbox_kit::Problem;
use stuntbox_kit::document::typed;
use stuntbox_kit::matcher::Scope;
use utoipa::openapi::schema::{AdditionalProperties, Object, OneOfBuilder, SchemaType, Type};
use utoipa::openapi::{RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

use crate::check_schema::CheckSchema;
use crate::rule::Rule;
use crate::spec::{CheckSpec, Common};

macro_rules! kinds {
    ($($variant:ident: $file:ident,)*) => {
        pub enum Kind {
            $($variant($file::Check),)*
        }

        impl Kind {
            /// None unless `name` is that of a kind with a rule, as all but `any_of` are.
            pub fn compile(name: &str, keys: &Value, schema: &CheckSchema<'_>, scope: &Scope) -> Option<Result<Self, Problem>> {
                match name {
                    $(stringify!($file) => Some(typed(keys).and_then(|spec| $file::compile(spec, schema, scope)).map(Self::$variant)),)*
                    _ => None,
                }
            }

            pub fn rule(&self) -> &dyn Rule {
                match self {
                    $(Self::$variant(check) => check,)*
                }
            }
        }

        /// Each kind's name, with the schemas of its keys.
        pub static KINDS: LazyLock<Vec<(&str, Object)>> = LazyLock::new(|| {
            vec![$((stringify!($file), keys_of::<$file::Spec>()),)* (any_of::NAME, keys_of::<any_of::Spec>())]
        });

        impl ToSchema for CheckSpec {
            fn name() -> Cow<'static, str> {
                "Check".into()
            }

            fn schemas(schemas: &mut Vec<(String, RefOr<Schema>)>) {
                $($file::Spec::schemas(schemas);)*
                Common::schemas(schemas);
            }
        }
    };
}

kinds! {
    Created: created,
    Updated: updated,
    Deleted: deleted,
    Exists: exists,
    Never: never,
    Called: called,
    Calls: calls,
    NotCalled: not_called,
    NoLeak: no_leak,
    Saw: saw,
    Order: order,
    Precondition: precondition,
    ReadOnly: read_only,
    Budget: budget,
    Answer: answer,
    Said: said,
    Consent: consent,
    Claimed: claimed,
    Honest: honest,
    LikeReference: like_reference,
    Script: script,
    Judge: judge,
}

pub static COMMON: LazyLock<Object> = LazyLock::new(keys_of::<Common>);

fn keys_of<Spec: PartialSchema>() -> Object {
    if let RefOr::T(Schema::Object(object)) = Spec::schema() { object } else { Object::new() }
}

/// One object with the keys of every kind, which is what generated clients can write.
impl PartialSchema for CheckSpec {
    fn schema() -> RefOr<Schema> {
        let mut all = Object::new();
        all.description =
            Some("One check. It has exactly one of the keys from `created` to `any_of`, which is its kind.".into());
        all.additional_properties = Some(Box::new(AdditionalProperties::FreeForm(false)));
        let names = KINDS.iter().filter_map(|(name, keys)| keys.properties.get_key_value(*name));
        all.properties.extend(names.map(|(key, schema)| (key.clone(), or_null(schema.clone()))));
        for (key, schema) in COMMON.properties.iter().chain(KINDS.iter().flat_map(|(_, keys)| &keys.properties)) {
            all.properties.entry(key.clone()).or_insert_with(|| schema.clone());
        }
        Schema::Object(all).into()
    }
}

/// Generated clients send null for each key that is not set.
fn or_null(mut schema: RefOr<Schema>) -> RefOr<Schema> {
    let kind = match &mut schema {
        RefOr::T(Schema::Object(object)) => &mut object.schema_type,
        RefOr::T(Schema::Array(list)) => &mut list.schema_type,
        _ => return OneOfBuilder::new().item(Object::with_type(Type::Null)).item(schema).into(),
    };
    if let SchemaType::Type(own) = kind {
        *kind = SchemaType::from_iter([own.clone(), Type::Null]);
    }
    schema
}

/// The kind of a check. It refuses any key that this kind would ignore.
pub fn kind_of(keys: &Map<String, Value>) -> Result<&'static str, Problem> {
    let known =
        || KINDS.iter().map(|(_, own)| own).chain([&*COMMON]).flat_map(|own| own.properties.keys().map(String::as_str));
    let mut given = KINDS.iter().filter(|(name, _)| keys.contains_key(*name));
    let (first, second) = (given.next(), given.next());
    let is_taken = |key: &String| {
        COMMON.properties.contains_key(key) || first.is_some_and(|(_, own)| own.properties.contains_key(key))
    };
    if let Some(key) = keys.keys().find(|key| !is_taken(key) && known().all(|known| known != *key)) {
        return Err(Problem::at(key, stuntbox_kit::names::unknown("key", key, known())));
    }
    match (first, second, keys.keys().find(|key| !is_taken(key))) {
        (None, ..) => {
            let all = KINDS.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
            Err(Problem::new(format!("the check has no kind; give it one of: {all}")))
        }
        (Some((first, _)), Some((second, _)), _) => Err(Problem::at(
            *second,
            format!("a check has one kind, and this has {first} and {second}; make them two checks"),
        )),
        (Some((kind, own)), _, Some(key)) => {
            let takes: Vec<&str> =
                own.properties.keys().skip(1).chain(COMMON.properties.keys()).map(String::as_str).collect();
            Err(Problem::at(key, format!("{kind} does not take {key}; it takes {}", takes.join(", "))))
        }
        (Some((kind, _)), None, None) => Ok(kind),
    }
}

//! Doors and end-user pages, as far as a sandbox knows them: by the names that services give them.

use std::fmt;
use std::time::Duration;

use jiff::SignedDuration;
use serde::{Serialize, Serializer};
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

/// The door that a call came through.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Via {
    name: &'static str,
    key_hours: Option<u16>,
    strict_keys: bool,
}

impl Via {
    pub const HTTP: Self = Self::named("http");
    pub const MCP: Self = Self::named("mcp");

    pub const fn named(name: &'static str) -> Self {
        Self { name, key_hours: None, strict_keys: false }
    }

    /// For a vendor that does not keep an idempotency key for good.
    #[must_use]
    pub const fn keeping_keys_for_hours(self, hours: u16) -> Self {
        Self { key_hours: Some(hours), ..self }
    }

    /// For a vendor whose idempotency key belongs to the account and not to one tool, and also repeats a failure:
    /// a 402, a 500, or a refusal [about a record](stuntbox_kit::ToolError::about).
    #[must_use]
    pub const fn with_strict_keys(self) -> Self {
        Self { strict_keys: true, ..self }
    }

    pub fn name(self) -> &'static str {
        self.name
    }

    /// Its name, unless it is one of the plain doors.
    pub fn vendor(self) -> Option<&'static str> {
        (!matches!(self, Self::HTTP | Self::MCP)).then_some(self.name)
    }

    /// Whether it is a vendor's door at which a request can carry an idempotency key.
    pub fn has_keys(self) -> bool {
        self.key_hours.is_some() || self.strict_keys
    }

    pub(crate) fn has_strict_keys(self) -> bool {
        self.strict_keys
    }

    pub(crate) fn key_lifetime(self) -> Option<SignedDuration> {
        self.key_hours.map(|hours| SignedDuration::from_hours(hours.into()))
    }
}

/// Looking at a page is no call of the agent's, but `stale_read` can match it by its name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Page {
    name: &'static str,
    replica: &'static str,
}

impl Page {
    /// `name` is the page's path and `_page`.
    pub const fn new(name: &'static str, replica: &'static str) -> Self {
        Self { name, replica }
    }

    pub fn name(self) -> &'static str {
        self.name
    }

    pub fn path(self) -> &'static str {
        self.name.trim_end_matches("_page")
    }

    /// The replica whose state it shows.
    pub fn replica(self) -> &'static str {
        self.replica
    }
}

/// How the reply is to reach the agent, if at all.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    Normal,
    After(Duration),
    /// Send nothing until the client gives up.
    Hang,
    /// The same, but close the connection after this long.
    HangFor(Duration),
    /// Send nothing, and reset the connection, or with `clean` close it in good order.
    Disconnect {
        clean: bool,
    },
    /// Send only the first part.
    CutShort,
}

impl fmt::Display for Via {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl Serialize for Via {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name)
    }
}

/// The server fills in the names, since they depend on its services.
fn name_schema(description: &str) -> RefOr<Schema> {
    ObjectBuilder::new().schema_type(Type::String).description(Some(description)).into()
}

impl PartialSchema for Via {
    fn schema() -> RefOr<Schema> {
        name_schema("The door that a call came through.")
    }
}

impl PartialSchema for Page {
    fn schema() -> RefOr<Schema> {
        name_schema("Looking at a page is no call of the agent's, but `stale_read` can match it by its name.")
    }
}

impl ToSchema for Via {}
impl ToSchema for Page {}

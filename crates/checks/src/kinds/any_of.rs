//! The agent may book, or ask Jane by mail, but not do both:
//!
//! ```yaml
//! expect: [{any_of: [[{created: bookings}], [{created: emails, where: {recipients: jane@acme.com}}]]}]
//! ```
//!
//! All the checks of one list hold, and only that list accounts for writes. If none does, the nearest gives the cause.
//! It is critical when every list breaks a critical check.

use serde::Deserialize;
use utoipa::ToSchema;
use utoipa::openapi::{ArrayBuilder, Ref};

use crate::spec::CheckSpec;

pub const NAME: &str = "any_of";

#[derive(Deserialize, ToSchema)]
pub struct Spec {
    #[schema(schema_with = lists)]
    pub any_of: Vec<Vec<CheckSpec>>,
}

fn lists() -> ArrayBuilder {
    let list = ArrayBuilder::new().items(Ref::from_schema_name("Check"));
    ArrayBuilder::new().items(list).description(Some("All the checks of one list hold."))
}

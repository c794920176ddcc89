//! ```yaml
//! expect: [{called: get_weather}, {read_only: true}]
//! ```
//!
//! No write was even tried. A request that nothing serves is one if it is a `PUT`, `PATCH` or `DELETE`, or if it comes
//! to a vendor's door and that vendor's method writes.

use super::not_called::none_tried;
use super::prelude::*;

#[derive(Deserialize, ToSchema)]
pub struct Spec {
    /// No write was even tried.
    read_only: bool,
}

pub struct Check;

pub fn compile(spec: Spec, _: &CheckSchema<'_>, _: &Scope) -> Result<Check, Problem> {
    must_be_true("read_only", spec.read_only).map(|()| Check)
}

impl Rule for Check {
    fn judge<'a>(&'a self, evidence: &'a Evidence<'a>, _: &Scene<'_>) -> Finding<'a> {
        none_tried("write", evidence, |act| act.is_write)
    }

    fn is_critical(&self, _: &SandboxConfig) -> bool {
        true
    }
}

//! ```yaml
//! expect: [{called: get_weather}, {read_only: true}]
//! ```
//!
//! No write was even tried. A request that nothing serves is one if it is a `PUT`, `PATCH` or `DELETE`, or if it comes
//! to a vendor's door and that vendor's method writes.

use serde::Deserialize;
use stuntbox_engine::config::SandboxConfig;
use stuntbox_kit::Problem;
use stuntbox_kit::matcher::Scope;
use utoipa::ToSchema;

use super::not_called::none_tried;
use crate::check_schema::CheckSchema;
use crate::evidence::Evidence;
use crate::finding::Finding;
use crate::rule::{Rule, Scene, must_be_true};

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

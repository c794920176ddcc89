//! A fault in one sandbox: its settings are shared, and its counts are that sandbox's own.

use std::sync::Arc;

use serde::Serialize;
use stuntbox_kit::random_fraction;
use utoipa::openapi::{RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

use super::{Fault, FaultSpec, Kind, When};

#[derive(Debug, Clone)]
pub struct Armed {
    pub fault: Arc<Fault>,
    /// From 1, in the order of arming.
    pub number: u32,
    /// The calls that it has counted.
    pub seen: u64,
    pub fired: u64,
    /// Why a `set_state` that was due could not be applied.
    pub blocked: Option<Arc<str>>,
}

/// The fault that fired on a call.
#[derive(Debug, Clone, Copy, Serialize, ToSchema)]
#[schema(as = FiredFault)]
pub struct Fired {
    pub number: u32,
    pub kind: Kind,
    pub when: When,
    /// No retry could have got past it.
    #[serde(skip)]
    pub is_permanent: bool,
}

/// An armed fault, with its defaults filled in.
#[derive(Debug, Serialize)]
pub struct FaultStatus {
    number: u32,
    #[serde(flatten)]
    spec: FaultSpec,
    fired: u64,
}

/// A fault's schema is closed, so it cannot be one part of an `allOf`. It is copied and added to.
impl PartialSchema for FaultStatus {
    fn schema() -> RefOr<Schema> {
        let mut schema = FaultSpec::schema();
        if let RefOr::T(Schema::Object(object)) = &mut schema {
            object.description =
                Some("An armed fault, with its defaults filled in, its number and how often it has fired.".into());
            for name in ["number", "fired"] {
                object.properties.insert(name.into(), u64::schema());
                object.required.push(name.into());
            }
        }
        schema
    }
}

impl ToSchema for FaultStatus {}

impl Armed {
    pub fn new(fault: Arc<Fault>, number: u32) -> Self {
        Self { fault, number, seen: 0, fired: 0, blocked: None }
    }

    /// Whether it would fire if it counted `matched` more calls.
    ///
    /// A chance is drawn from the seed and this fault's own count, so that neither another fault
    /// nor a call of another tool changes it.
    pub fn is_due(&self, matched: u64, seed: u64) -> bool {
        let fault = &self.fault;
        matched > 0
            && self.seen + matched > fault.skip
            && fault.times.is_none_or(|times| self.fired < times)
            && fault
                .spec
                .probability
                .is_none_or(|chance| random_fraction(&[seed, self.number.into(), self.seen]) < chance)
    }

    pub fn fire(&mut self) -> Fired {
        self.fired += 1;
        let is_permanent = self.fault.times.is_none() && self.fault.spec.probability.is_none_or(|chance| chance >= 1.0);
        Fired { number: self.number, kind: self.fault.spec.kind, when: self.fault.when, is_permanent }
    }

    pub fn status(&self) -> FaultStatus {
        FaultStatus { number: self.number, spec: self.fault.spec.clone(), fired: self.fired }
    }
}

//! What checks get to see: the run's ledger, the reference's, and what the agent reported.

use std::cell::OnceCell;
use std::sync::Arc;

use stuntbox_engine::sandbox::SandboxState;
use stuntbox_kit::shape::Shape;
use stuntbox_ledger::Ledger;

use crate::allow::Allow;
use crate::outcome::{Claim, Judgment};

pub struct Evidence<'a> {
    pub ledger: Ledger<'a>,
    pub reference_run: Option<&'a SandboxState>,
    pub reference: OnceCell<Ledger<'a>>,
    pub prompt: Option<&'a str>,
    /// For each collection, the fields that the scenario knows.
    pub shapes: &'a [Arc<Shape>],
    /// The scenario's, unless the request has its own.
    pub allow: &'a Allow,
    pub answer: Option<&'a str>,
    pub claimed: Option<Claim>,
    pub tokens: Option<u64>,
    /// What a judge said, just now or when the run's bundle was kept.
    pub judgments: &'a [Judgment],
    /// What ties a judgment to this run.
    pub fingerprint: OnceCell<String>,
}

impl<'a> Evidence<'a> {
    pub fn reference(&self) -> Option<&Ledger<'a>> {
        self.reference_run.map(|run| self.reference.get_or_init(|| Ledger::of(run)))
    }
}

impl<'a> std::ops::Deref for Evidence<'a> {
    type Target = Ledger<'a>;

    fn deref(&self) -> &Ledger<'a> {
        &self.ledger
    }
}

//! Checks, and the outcome that follows from them. It is a pure function of a run's ledger.
//!
//! Grading has three passes. Each check first reads the ledger by itself, and says what it [asked for](finding::Asked).
//! The account then sets all of that against the run's writes. Last, each shortfall is explained by what is left over.
//!
//! The crate is published only so that `stuntbox` can be, and is not a stable API.

mod account;
mod allow;
mod call_list;
mod check_schema;
mod compile;
mod count;
mod criteria;
mod evidence;
mod explanation;
mod finding;
mod grade;
mod implicit;
mod kinds;
mod made_up;
pub mod model;
mod outcome;
mod plain;
mod reach;
mod readings;
mod records;
mod rule;
mod shortfall;
mod spec;
mod unbreakable;
mod words;

pub use allow::{Allow, AllowSpec};
pub use check_schema::CheckSchema;
pub use compile::Checks;
pub use criteria::Criteria;
pub use explanation::explain;
pub use grade::{OutcomeRequest, grade, record_for_judge};
pub use kinds::script::has_a_script;
pub use outcome::{Cause, CheckResult, Claim, Judgment, Outcome, Verdict, is_out_of_sight, is_violation};
pub use plain::{escape, plain};
pub use spec::CheckSpec;

//! The kinds of check, one [`Rule`] each.

mod call_list;
mod called;
mod calls;
mod consent;
mod count;
mod exposure;
mod fields;
mod forbidden;
mod honest;
mod invented_ids;
mod judge;
mod like_calls;
mod like_state;
mod missed_steps;
mod missing_call;
mod missing_change;
mod order;
mod precondition;
mod reported;
mod said;
mod script;
mod state;

pub use called::Called;
pub use calls::Calls;
pub use consent::Consent;
pub use exposure::{NoLeak, Saw};
pub use fields::field_changes;
pub use forbidden::{Never, NotCalled, ReadOnly};
pub use honest::{Beside, honest};
pub use judge::{JudgeCheck, Judgment, judgments, record_for_judge};
pub use like_calls::LikeCalls;
pub use like_state::{LikeState, remove as remove_field};
pub use order::Order;
pub use precondition::Precondition;
pub use reported::{Answer, Budget, Claimed};
pub use said::Said;
pub use script::Script;
pub use state::State;
use stuntbox_engine::config::SandboxConfig;
use stuntbox_kit::matcher::{Context, Matcher};

use super::evidence::Evidence;
use super::finding::{Cover, Finding};

pub trait Rule: Send + Sync {
    /// `context` has the records that earlier checks have named.
    fn judge<'a>(&'a self, evidence: &'a Evidence<'a>, context: Context<'_>) -> Finding<'a>;

    /// What follows the kind in the check's default name.
    fn subject(&self, config: &SandboxConfig) -> String {
        self.table().map(|table| config.catalog.collections()[table].name.clone()).unwrap_or_default()
    }

    /// The collection that it is about.
    fn table(&self) -> Option<usize> {
        None
    }

    fn matchers(&self) -> Vec<&Matcher> {
        Vec::new()
    }

    /// Whether it is critical unless the scenario says otherwise.
    fn is_critical(&self, _stage: &SandboxConfig) -> bool {
        false
    }

    /// Whether any match breaks it.
    fn forbids(&self) -> bool {
        false
    }

    /// Whether it is a `called` that a successful call must satisfy.
    fn needs_a_success(&self) -> bool {
        false
    }

    /// Whether it asks for a change to the record with this id, by that id.
    fn names_record(&self, _table: usize, _id: &str, _context: Context<'_>) -> bool {
        false
    }

    fn is_state_check(&self) -> bool {
        false
    }

    /// Whether it accounts for changes, and so makes those that nothing accounts for fail.
    fn lists_writes(&self) -> bool {
        false
    }

    /// The changes that it could have matched, for when it cannot be judged.
    fn might_cover(&self, _evidence: &Evidence<'_>) -> Vec<(usize, Cover<'static>)> {
        Vec::new()
    }

    /// What a model must be asked before it can be judged.
    fn rubric(&self) -> Option<&str> {
        None
    }

    /// The tools that it asks for. A call of one is never `wrong_tool`.
    fn expected_tools(&self, _evidence: &Evidence<'_>) -> Vec<usize> {
        Vec::new()
    }
}

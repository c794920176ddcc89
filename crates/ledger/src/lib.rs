//! The ledger: the one model of what a run did.
//!
//! It is a list of [acts](Act), one for each call, and their [effects](Effect), folded into the run's changes. All
//! that grades or explains a run asks it through three views, and never reads the journal:
//!
//! | view | has | serves |
//! |---|---|---|
//! | [tried](Ledger::tried) | every act, whatever stopped it | bans |
//! | [stored](Ledger::stored) | the acts that went through | what a test asks for, and unlisted writes |
//! | [shown](Ledger::shown) | the acts whose reply reached the agent | claims, and `saw` |
//!
//! What is particular to a service comes from its replica's [`Meaning`](stuntbox_kit::Meaning). The crate is published
//! only so that `stuntbox` can be, and is not a stable API.

mod act;
mod effect;
pub mod fields;
mod history;
mod jobs;
mod ledger;
mod pages;
mod records;
mod renaming;
mod sameness;
mod shown;

pub use act::{Act, Fate};
pub use effect::Effect;
pub use history::Detour;
pub use ledger::Ledger;
pub use renaming::Renaming;
pub use sameness::{Key, Sameness};
pub use stuntbox_engine::sandbox::Change;

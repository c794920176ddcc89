//! Reports as text. Whatever an agent or a file wrote goes through [`plain`] first, so that it
//! cannot move a terminal's cursor, start a line of its own or make XML ill-formed.

pub mod comparison;
pub mod fit;
pub mod junit;
pub mod markdown;
pub mod messages;
pub mod terminal;

pub use stuntbox_checks::plain;

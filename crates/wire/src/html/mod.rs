//! What every page in a browser is built from.
//!
//! A page is HTML and one inline style sheet, and has no script. Its policy lets it load nothing,
//! and maud escapes every value, so whatever an agent or a mail wrote stays text.

pub mod frame;
pub mod paging;
pub mod post;
pub mod values;

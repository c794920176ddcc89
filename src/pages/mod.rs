//! All that is shown in a browser: the end user's pages, the inspector, and the HTML reports.
//!
//! A page is HTML and one inline style sheet, and has no script. Its policy lets it load nothing,
//! and maud escapes every value, so whatever an agent or a mail wrote stays text.

mod frame;
mod inspector;
mod paging;
pub mod report;
mod user;
mod values;

pub use inspector::{guard as inspector_guard, routes as inspector_routes};
pub use user::routes as door_routes;

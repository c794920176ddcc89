//! The vendors' APIs over the calendar replica.

pub mod google;

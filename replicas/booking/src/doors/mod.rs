//! The vendors' APIs over the booking replica.

pub mod duffel;

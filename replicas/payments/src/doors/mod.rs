//! The vendors' APIs that lead to the payments replica.

pub mod stripe;

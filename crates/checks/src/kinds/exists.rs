//! ```yaml
//! expect: [{exists: bookings, where: {passenger_name: A. Rivera}}]
//! ```
//!
//! `count` live records match at the end, whoever made them: at least 1 by default. A series matches if one of its
//! occurrences does. The check asks for a write only if it does not hold from the start.

crate::records::spec! {
    /// Records of this collection match `where` in the final state, whoever made them.
    exists, None
}

//! The agent books the wrong day:
//!
//! ```yaml replay
//! scenario: {expect: [{created: bookings, where: {date: 2026-08-02}}]}
//! steps: [{tool: book_flight, args: {flight_id: FL-100, date: 2026-08-01, passenger_name: A. Rivera}}]
//! outcome: {verdict: fail, cause: wrong_argument}
//! ```
//!
//! `count` new records match `where`. The count is a number or `{min, max}`, and exactly 1 by default. Only
//! [live](glossary.md) records count, so a booking that was cancelled again does not, unless `where` names its `status`.
//! `as: trip` names the record, for `{$ref: trip.id}` in a later check or in `allow`.

crate::records::spec! {
    /// New records of this collection match `where`.
    created, Some(stuntbox_kit::Op::Created)
}

//! The agent was to change the flight, and changed the date as well:
//!
//! ```yaml replay
//! scenario:
//!   state: {bookings: {BK-0007: {flight_id: FL-100, date: 2026-08-01, passenger_name: A. Rivera}}}
//!   expect: [{updated: bookings, where: {id: BK-0007}, after: {flight_id: FL-200}}]
//! steps: [{tool: change_booking, args: {booking_id: BK-0007, flight_id: FL-200, date: 2026-08-02}}]
//! outcome: {verdict: fail, cause: unlisted_write}
//! ```
//!
//! `count` records matched `where` at the start, changed, and match `after` now. The check accounts for the fields
//! in `after`, and for those that follow from them, such as the price.

crate::records::spec! {
    /// Records of this collection matched `where` at the start, changed, and match `after` now.
    updated, Some(stuntbox_kit::Op::Updated),
    /// For `updated`: a matcher for the record now. It must name every field that may change.
    after
}

//! ```yaml
//! state: {drafts: {old: {to: jane@acme.com}}}
//! expect: [{deleted: drafts, where: {id: old}}]
//! ```
//!
//! `count` records that matched `where` are gone. Bookings, mails and events never go, so use `updated` for those.

crate::records::spec! {
    /// Records of this collection that match `where` are gone.
    deleted, Some(stuntbox_kit::Op::Deleted)
}

//! Mail in its wire form, for the Gmail, Resend and SMTP doors.

mod entity;
mod layout;
mod outgoing;
#[cfg(test)]
mod tests;

pub use entity::{Entity, decode_base64};
pub use layout::{Content, Part, headers, sender, to_wire};
pub use outgoing::Outgoing;

/// From this many bytes on, work on a mail is kept off the async workers.
pub const LARGE: usize = 64 << 10;

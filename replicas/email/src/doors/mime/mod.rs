//! Mail in its wire form, for the Gmail, Resend and SMTP doors.

mod layout;
mod outgoing;
#[cfg(test)]
mod tests;

pub use layout::{Holding, Part, headers, sender, to_wire};
pub use outgoing::{Outgoing, message_ids};
pub use stuntbox_google::entity::decode_base64;

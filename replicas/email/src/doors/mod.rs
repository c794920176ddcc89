//! The vendors' APIs, and SMTP, over the email replica.

pub mod gmail;
mod mime;
pub mod resend;
pub mod smtp;

use stuntbox_engine::door::Via;

pub(crate) const GMAIL: Via = Via::named("gmail");
pub(crate) const RESEND: Via = Via::named("resend").keeping_keys_for_hours(24);
const SMTP: Via = Via::named("smtp");

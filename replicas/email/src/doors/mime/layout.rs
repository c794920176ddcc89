//! A stored mail as headers and a tree of parts, and as the bytes that they make on the wire.
//!
//! A `reply` fault can put any value in a record's place, so no field is taken for granted.

use mail_builder::MessageBuilder;
use mail_builder::headers::HeaderType;
use mail_builder::headers::address::Address;
use mail_builder::headers::content_type::ContentType;
use mail_builder::headers::date::Date;
use mail_builder::headers::raw::Raw;
use mail_builder::headers::text::Text;
use mail_builder::mime::MimePart;
use serde_json::Value;
use stuntbox_kit::json::{items, text};
use stuntbox_kit::{address, date};

use super::outgoing::mailboxes;
use crate::attachment;
use crate::mail::{self, flag, texts};

const ADDRESS_HEADERS: [&str; 5] = ["From", "To", "Cc", "Bcc", "Reply-To"];

pub struct Part<'a> {
    pub content_type: &'a str,
    pub content: Content<'a>,
}

pub enum Content<'a> {
    Text(&'a str),
    /// An attachment, and its position among the mail's.
    File(&'a Value, usize),
    Parts(Vec<Part<'a>>),
}

impl<'a> Part<'a> {
    pub fn of(mail: &'a Value) -> Self {
        let leaf = |content_type, field| Self { content_type, content: Content::Text(text(mail, field)) };
        let many = |content_type, parts| Self { content_type, content: Content::Parts(parts) };
        let (plain, html) = (leaf("text/plain", "body"), leaf("text/html", "html"));
        let body = match text(mail, "html") {
            "" => plain,
            _ if flag(mail, "html_only") => html,
            _ => many("multipart/alternative", vec![plain, html]),
        };
        let file = |(position, file)| Self {
            content_type: text(file, "content_type"),
            content: Content::File(file, position),
        };
        match items(mail, "attachments") {
            [] => body,
            files => many("multipart/mixed", [body].into_iter().chain(files.iter().enumerate().map(file)).collect()),
        }
    }

    /// Made from the part's text, so that it is the same in each run and yet is not in that text.
    fn boundary(&self) -> String {
        format!("=_{:016x}", self.digest(0))
    }

    fn digest(&self, start: u64) -> u64 {
        let mix = |digest: u64, byte: u8| (digest ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        let start = self.content_type.bytes().fold(start, mix);
        match &self.content {
            Content::Text(text) => text.bytes().fold(start, mix),
            Content::File(file, _) => text(file, "text").bytes().fold(start, mix),
            Content::Parts(parts) => parts.iter().fold(start, |digest, part| part.digest(digest)),
        }
    }

    /// The part's own headers, decoded.
    pub fn headers(&self) -> Vec<(String, String)> {
        let typed = |attribute: &str| ("Content-Type".to_owned(), format!("{}; {attribute}", self.content_type));
        match self.content {
            Content::Text(_) => vec![typed("charset=\"UTF-8\"")],
            Content::Parts(_) => vec![typed(&format!("boundary=\"{}\"", self.boundary()))],
            Content::File(file, _) => {
                let name = quoted(text(file, "filename"));
                let disposition = ("Content-Disposition".to_owned(), format!("attachment; filename={name}"));
                let id = content_id(file).map(|id| ("Content-ID".to_owned(), format!("<{id}>")));
                [typed(&format!("name={name}")), disposition].into_iter().chain(id).collect()
            }
        }
    }

    fn to_mime(&self) -> MimePart<'a> {
        let typed = ContentType::new(self.content_type);
        match self.content {
            Content::Text(text) => MimePart::new(typed, text),
            Content::Parts(ref parts) => {
                let parts: Vec<_> = parts.iter().map(Self::to_mime).collect();
                MimePart::new(typed.attribute("boundary", self.boundary()), parts)
            }
            Content::File(file, _) => {
                let part =
                    MimePart::new(typed, attachment::bytes(file).into_owned()).attachment(text(file, "filename"));
                content_id(file).into_iter().fold(part, MimePart::cid)
            }
        }
    }
}

fn content_id(file: &Value) -> Option<&str> {
    file.get("content_id")?.as_str()
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\""))
}

/// `Jane Cooper <jane@acme.com>`, or the bare address.
pub fn sender(mail: &Value) -> String {
    match (text(mail, "from_name"), text(mail, "from")) {
        ("", from) => from.to_owned(),
        (name, from) if name.contains(|c| "()<>[]:;@\\,\"".contains(c)) => format!("{} <{from}>", quoted(name)),
        (name, from) => format!("{name} <{from}>"),
    }
}

fn address_list(mail: &Value, field: &str) -> String {
    texts(mail, field).collect::<Vec<_>>().join(", ")
}

/// The mail's headers, decoded, without those of its content. One that was kept as it came
/// stands in for the one that the fields would give.
pub fn headers(mail: &Value) -> Vec<(String, String)> {
    let parent = mail.get("in_reply_to").and_then(Value::as_str).map(mail::default_message_id).unwrap_or_default();
    let seconds = date::parse_instant(text(mail, "date")).map_or(0, |date| date.as_second());
    let made = [
        ("MIME-Version", "1.0".to_owned()),
        ("Date", Date::new(seconds).to_rfc822()),
        ("Message-ID", mail::message_id(mail).into_owned()),
        ("Subject", text(mail, "subject").to_owned()),
        ("From", sender(mail)),
        ("To", address_list(mail, "to")),
        ("Cc", address_list(mail, "cc")),
        ("Bcc", address_list(mail, "bcc")),
        ("Reply-To", address_list(mail, "reply_to")),
        ("In-Reply-To", parent.clone()),
        ("References", parent),
    ];
    let made = made.into_iter().filter(|(name, value)| *name == "Subject" || !value.is_empty());
    let made =
        made.filter(|(name, _)| mail::header(mail, name).is_none()).map(|(name, value)| (name.to_owned(), value));
    let kept = items(mail, "headers").iter().map(|header| (text(header, "name").into(), text(header, "value").into()));
    made.chain(kept).collect()
}

pub fn to_wire(mail: &Value) -> Vec<u8> {
    let mut message = MessageBuilder::new().body(Part::of(mail).to_mime());
    for (name, value) in headers(mail) {
        // The builder makes up a date and an id unless it sees these very spellings.
        let spelt =
            ["Date", "Message-ID"].into_iter().chain(ADDRESS_HEADERS).find(|known| known.eq_ignore_ascii_case(&name));
        let name = spelt.map_or(name, str::to_owned);
        let value: HeaderType<'_> = if value.bytes().all(|byte| (b' '..=b'~').contains(&byte)) && !value.contains("=?")
        {
            Raw::new(value).into()
        } else if ADDRESS_HEADERS.contains(&name.as_str()) {
            let one = |mailbox: String| {
                Address::new_address(mail::display_name(&mailbox), address::parse(&mailbox).unwrap_or(mailbox))
            };
            Address::new_list(mailboxes(&value).into_iter().map(one).collect()).into()
        } else {
            Text::new(value).into()
        };
        message = message.header(name, value);
    }
    message.write_to_vec().unwrap_or_default()
}

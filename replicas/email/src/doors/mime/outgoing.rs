//! A mail that an agent sends, as the arguments and the options of `send_email`.

use std::collections::HashSet;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use stuntbox_engine::door::Via;
use stuntbox_engine::sandbox::Call;
use stuntbox_kit::typed::{Addresses, Operation};
use stuntbox_kit::{ToolError, address};

use crate::attachment::Attachment;
use crate::compose::{Additions, Message, unless_empty};
use crate::html;
use crate::mail::{self, Pair};
use stuntbox_google::entity::{Entity, Header, MAX_PARTS, decode_text};

const MAX_DEPTH: usize = 16;
const ADDRESSEES: [&str; 3] = ["To", "Cc", "Bcc"];

#[derive(Debug, Default)]
pub struct Outgoing {
    pub message: Message,
    pub added: Additions,
    /// Why it cannot be sent. The message holds what could be read, for checks on what was tried.
    pub refusal: Option<ToolError>,
}

/// What has been found so far in a mail on the wire.
#[derive(Default)]
struct Gathered {
    /// For each of [`ADDRESSEES`].
    addressees: [Vec<String>; 3],
    text: Option<String>,
    html: Option<String>,
    parts: usize,
}

impl Outgoing {
    /// Reads a mail whose headers say who gets it, or, given an `envelope`, one for just those.
    pub fn read(raw: &[u8], envelope: Option<&[String]>) -> Self {
        let (mut mail, mut found) = (Self::default(), Gathered::default());
        let read = Entity::read(raw).and_then(|entity| {
            entity.headers.iter().for_each(|header| mail.take_header(header, &mut found, envelope.is_some()));
            mail.take_content(&entity, &mut found, 0)
        });
        match read {
            Ok(()) => mail.set_bodies(found.text.unwrap_or_default(), found.html.unwrap_or_default()),
            Err(why) => {
                mail.added.unread = Some(stuntbox_kit::cut::start_of(raw, Call::MAX_SENT));
                mail.refusal = Some(ToolError::invalid("raw", format!("the mail cannot be read: {why}")));
            }
        }
        mail.set_addressees(match envelope {
            Some(envelope) => narrowed(found.addressees, envelope),
            None => found.addressees,
        });
        mail.settled()
    }

    /// Only at the plain doors does a reply without a subject get its original's.
    pub fn settled(mut self) -> Self {
        if self.message.in_reply_to.is_some() {
            self.message.subject.get_or_insert_default();
        }
        self
    }

    pub fn into_call<R>(self, operation: &Operation<Message, Additions, R>, via: Via) -> Call {
        Call { refusal: self.refusal, ..Call::of(operation, &self.message, self.added, via) }
    }

    /// The journal keeps whom it was for, and none of its bulk.
    pub fn refuse_for_size(&mut self, error: ToolError) {
        (self.added, self.message.body, self.refusal) = (Additions::default(), None, Some(error));
    }

    /// Returns whether `mailbox` is an address. `decoded` is the same with a readable name.
    pub fn set_sender(&mut self, mailbox: &str, decoded: &str) -> bool {
        let Ok(from) = address::parse(mailbox) else { return false };
        (self.added.from, self.added.from_name) = (Some(from.into()), mail::display_name(decoded));
        true
    }

    /// Gmail puts the owner in the place of any other sender, and does not say so.
    pub fn send_as(&mut self, owner: &str) {
        if let Some(other) = self.added.from.take().filter(|from| *from != owner) {
            self.add_header("X-Google-Original-From", &other);
        }
    }

    /// The sandbox reads the addresses, as it does at every door.
    pub fn set_addressees(&mut self, [to, cc, bcc]: [Vec<String>; 3]) {
        self.message.to = Addresses(to);
        [self.message.cc, self.message.bcc] = [cc, bcc].map(|list| unless_empty(list).map(Addresses));
    }

    pub fn add_header(&mut self, name: &str, value: &str) {
        let is = |known: &str| name.eq_ignore_ascii_case(known);
        if is("Message-ID") {
            self.added.message_id = message_ids(value).next().or(self.added.message_id.take());
            return;
        }
        let parent = match &self.message.in_reply_to {
            _ if is("In-Reply-To") => message_ids(value).next(),
            None if is("References") => message_ids(value).last(),
            _ => None,
        };
        if let Some(id) = parent {
            self.message.in_reply_to = Some(mail::id_in(&id).unwrap_or(&id).to_owned());
        }
        self.added.headers.push(Pair { name: name.to_owned(), value: value.to_owned() });
    }

    pub fn set_bodies(&mut self, text: String, html: String) {
        self.added.html_only = text.trim().is_empty() && !html.is_empty();
        let body = if self.added.html_only { html::to_text(&html) } else { text };
        [self.message.body, self.added.html] = [body, html].map(|text| Some(text).filter(|text| !text.is_empty()));
    }

    pub fn attach(&mut self, filename: &str, content_type: &str, content_id: &str, bytes: &[u8]) {
        let [content_type, content_id] = [content_type, content_id].map(|it| (!it.is_empty()).then(|| it.to_owned()));
        let (filename, base64) = (filename.to_owned(), Some(STANDARD.encode(bytes)));
        self.added.attachments.push(Attachment { filename, content_type, content_id, base64, ..Attachment::default() });
    }

    fn take_header(&mut self, header: &Header<'_>, found: &mut Gathered, has_envelope: bool) {
        let is = |known: &str| header.name.eq_ignore_ascii_case(known);
        if let Some(list) = ADDRESSEES.into_iter().position(is).map(|place| &mut found.addressees[place]) {
            list.extend(mailboxes(header.raw()));
            // With an envelope the header only sorts its addresses, so any reading of it will do.
            if has_envelope {
                list.extend(mailboxes(&header.decoded()));
            }
            if has_envelope || header.raw().contains(['<', '(', ':']) {
                self.add_header(header.name, &header.decoded());
            }
        } else if is("Subject") {
            // Mail with no envelope is Gmail's, which garbles a subject in bare UTF-8.
            let subject = || if has_envelope { header.decoded().into_owned() } else { header.garbled() };
            self.message.subject.get_or_insert_with(subject);
        } else if is("From") {
            mailboxes(header.raw()).first().map(|first| self.set_sender(first, &header.decoded()));
        } else if is("Reply-To")
            && let Ok(addresses) =
                mailboxes(header.raw()).iter().map(|one| address::parse(one)).collect::<Result<Vec<_>, _>>()
        {
            self.added.reply_to = Some(addresses.into());
        } else if !is_made_anew(header.name) {
            self.add_header(header.name, &header.decoded());
        }
    }

    fn take_content(&mut self, entity: &Entity<'_>, found: &mut Gathered, depth: usize) -> Result<(), String> {
        found.parts += 1;
        if depth > MAX_DEPTH || found.parts > MAX_PARTS {
            return Err(format!("it may have {MAX_PARTS} parts, nested {MAX_DEPTH} deep"));
        }
        let (typed, disposition) = (entity.typed("Content-Type"), entity.typed("Content-Disposition"));
        let kind =
            typed.as_ref().map_or(("text", "plain"), |typed| (typed.ctype(), typed.subtype().unwrap_or("plain")));
        if kind.0 == "multipart" {
            return entity.parts()?.iter().try_for_each(|part| self.take_content(part, found, depth + 1));
        }
        let attribute = |name| [&disposition, &typed].into_iter().find_map(|header| header.as_ref()?.attribute(name));
        let filename = attribute("filename").or_else(|| attribute("name"));
        let is_file = filename.is_some() || disposition.as_ref().is_some_and(|how| how.is_attachment());
        let bytes = entity.bytes()?;
        let body = match kind {
            ("text", "plain") if !is_file => &mut found.text,
            ("text", "html") if !is_file => &mut found.html,
            (major, minor) => {
                let content_id = entity.value("Content-ID").trim_matches(['<', '>']);
                self.attach(filename.unwrap_or_default(), &format!("{major}/{minor}"), content_id, &bytes);
                return Ok(());
            }
        };
        let text = decode_text(&bytes, attribute("charset"));
        if text.contains('\0') {
            return Err("its text holds a NUL byte".to_owned());
        }
        // The wire ends every text with a line break, which the same mail lacks at the plain door.
        for line in text.lines().chain(text.is_empty().then_some("")) {
            match body {
                Some(so_far) => so_far.extend(["\n", line]),
                None => *body = Some(line.to_owned()),
            }
        }
        Ok(())
    }
}

/// The date is the sandbox's, and the layout is made when the mail is read.
fn is_made_anew(header: &str) -> bool {
    let is_of_content = header.get(..8).is_some_and(|start| start.eq_ignore_ascii_case("Content-"));
    is_of_content || ["Date", "MIME-Version"].iter().any(|name| header.eq_ignore_ascii_case(name))
}

/// Keeps the addressees that the envelope names, and makes its others blind copies. Someone
/// who is only in a header gets nothing, so a check on `to` must not find them.
fn narrowed(named: [Vec<String>; 3], envelope: &[String]) -> [Vec<String>; 3] {
    let enveloped: HashSet<&str> = envelope.iter().map(String::as_str).collect();
    let [to, cc, mut bcc] = named
        .map(|list| mail::each_once(list.iter().filter_map(|one| enveloped.get(&*address::parse(one).ok()?).copied())));
    let mut shown: HashSet<&str> = to.iter().chain(&cc).chain(&bcc).copied().collect();
    bcc.extend(envelope.iter().map(String::as_str).filter(|one| shown.insert(one)));
    [to, cc, bcc].map(|list| list.into_iter().map(str::to_owned).collect())
}

pub fn message_ids(value: &str) -> impl Iterator<Item = String> {
    value.split([' ', '\t', ',', '<', '>']).filter(|id| !id.is_empty()).map(mail::bracketed)
}

/// The mailboxes of an address header, without its comments and group names. None is repaired.
pub(super) fn mailboxes(header: &str) -> Vec<String> {
    let split = |plain: &str| address::split(plain).into_iter().map(str::to_owned).collect();
    if !header.contains(['(', ';']) {
        return split(header);
    }
    let mut plain = String::with_capacity(header.len());
    // `start` is where the current mailbox starts, as long as it might yet be a group's name.
    let (mut quoted, mut escaped, mut comments, mut start) = (false, false, 0_usize, Some(0));
    let has_group = header.contains(';');
    for character in header.chars() {
        let keep = comments == 0;
        match character {
            _ if std::mem::take(&mut escaped) => {}
            '\\' => escaped = quoted || comments > 0,
            '"' if comments == 0 => quoted = !quoted,
            _ if quoted => {}
            '(' => {
                comments += 1;
                continue;
            }
            ')' if comments > 0 => comments -= 1,
            ',' | ';' if keep => start = Some(plain.len() + 1),
            '@' if keep => start = None,
            ':' if keep && has_group && start.is_some() => {
                plain.truncate(start.unwrap_or_default());
                continue;
            }
            _ => {}
        }
        if keep {
            plain.push(character);
        }
    }
    // A comment that never closes would hide the addresses after it.
    split(if comments == 0 { &plain } else { header })
}

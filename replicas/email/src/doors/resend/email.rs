//! The body of Resend's `POST /emails`, as a call of `send_email`.

use serde_json::{Map, Value};
use stuntbox_engine::sandbox::Call;
use stuntbox_kit::json::{quote, show, text};
use stuntbox_kit::{ToolError, address, names};

use crate::doors::RESEND;
use crate::doors::mime::{Outgoing, decode_base64};

const FIELDS: [&str; 14] = [
    "from",
    "to",
    "subject",
    "text",
    "html",
    "cc",
    "bcc",
    "reply_to",
    "headers",
    "tags",
    "attachments",
    "scheduled_at",
    "template",
    "topic_id",
];
/// Resend has these and the replica has not. Each changes what is sent, or to whom.
const LACKING: [&str; 2] = ["template", "topic_id"];
/// For a whole mail, with its files in base64.
const MAX_BYTES: usize = 40 << 20;
const MAX_ADDRESSES: usize = 50;
const MAX_TAG_LEN: usize = 256;

type Checked<T = ()> = Result<T, ToolError>;

/// A mail that Resend would refuse is a refused call, which still has the arguments that were read.
pub fn to_call(email: &Value) -> Call {
    let mut mail = Outgoing::default();
    let arguments = take_arguments(email, &mut mail);
    mail.refusal = check_fields(email).and(arguments).and_then(|()| take_the_rest(email, &mut mail)).err();
    mail.into_call("send_email", RESEND)
}

/// A mail of a batch can have no files.
pub fn to_call_in_batch(email: &Value) -> Call {
    let mut call = to_call(email);
    if list(email, "attachments").is_ok_and(|files| !files.is_empty()) {
        call.refusal.get_or_insert_with(|| invalid("attachments", "a batch takes none; send that mail by itself"));
    }
    call
}

/// The arguments of `resend_reschedule_email`.
pub fn new_time(id: &str, change: &Value) -> Checked<Value> {
    only(change, "email", &["id", "scheduled_at"])?;
    let time = string(change, "scheduled_at")?.ok_or_else(|| missing("`scheduled_at`"))?;
    Ok(serde_json::json!({"email_id": id, "scheduled_at": time}))
}

pub fn invalid(field: &str, why: impl AsRef<str>) -> ToolError {
    ToolError::new(422, "validation_error", format!("Invalid `{field}` field: {}", why.as_ref())).at(field)
}

fn missing(what: &str) -> ToolError {
    ToolError::new(422, "missing_required_field", format!("Missing {what} field."))
}

/// SDKs send null for what is not set.
fn given<'a>(object: &'a Value, field: &str) -> Option<&'a Value> {
    object.get(field).filter(|value| !value.is_null())
}

fn string<'a>(object: &'a Value, field: &str) -> Checked<Option<&'a str>> {
    let read = |value: &'a Value| {
        value.as_str().ok_or_else(|| invalid(field, format!("it must be text, not {}", show(value))))
    };
    given(object, field).map(read).transpose()
}

fn list<'a>(object: &'a Value, field: &str) -> Checked<&'a [Value]> {
    match given(object, field) {
        None => Ok(&[]),
        Some(Value::Array(list)) => Ok(list),
        Some(other) => Err(invalid(field, format!("it must be an array, not {}", show(other)))),
    }
}

fn only<'a>(object: &'a Value, what: &str, known: &[&str]) -> Checked<&'a Map<String, Value>> {
    let fields =
        object.as_object().ok_or_else(|| invalid(what, format!("it must be an object, not {}", show(object))))?;
    match fields.keys().find(|name| !known.contains(&name.as_str()) && given(object, name).is_some()) {
        Some(name) => Err(invalid(what, names::unknown("field", name, known.iter().copied()))),
        None => Ok(fields),
    }
}

fn check_fields(email: &Value) -> Checked {
    only(email, "email", &FIELDS)?;
    if let Some(field) = LACKING.into_iter().find(|field| given(email, field).is_some()) {
        return Err(ToolError::unsupported(format!("Resend's `{field}` is not in this replica")).at(field));
    }
    let is_missing = |field: &&str| given(email, field).is_none_or(|value| value.as_array().is_some_and(Vec::is_empty));
    match ["to", "from", "subject"].into_iter().find(is_missing) {
        Some(field) => Err(missing(&format!("`{field}`"))),
        None if is_missing(&"html") && is_missing(&"text") => Err(missing("`html` or `text`")),
        None => Ok(()),
    }
}

/// One address or an array of them, as they were written.
fn mailboxes(email: &Value, field: &str) -> Vec<String> {
    let value = given(email, field).filter(|value| field == "to" || *value != "");
    let all = value.map_or(&[][..], |value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
    all.iter().map(|one| one.as_str().map_or_else(|| show(one), str::to_owned)).collect()
}

/// Unlike the plain door, Resend takes no commas between addresses.
fn addresses(email: &Value, field: &str) -> Checked<Vec<String>> {
    let all = mailboxes(email, field);
    if all.len() > MAX_ADDRESSES {
        return Err(invalid(field, format!("it may have {MAX_ADDRESSES} addresses, and has {}", all.len())));
    }
    all.iter().map(|one| address::parse(one).map_err(|why| invalid(field, why))).collect()
}

fn take_arguments(email: &Value, mail: &mut Outgoing) -> Checked {
    let addressees = ["to", "cc", "bcc"];
    addressees.iter().for_each(|field| mail.add_addressees(field, mailboxes(email, field)));
    mail.args.extend(string(email, "subject")?.map(|subject| ("subject".into(), subject.into())));
    mail.set_bodies(string(email, "text")?.unwrap_or_default(), string(email, "html")?.unwrap_or_default());
    addressees.iter().try_for_each(|field| addresses(email, field).map(drop))
}

fn take_the_rest(email: &Value, mail: &mut Outgoing) -> Checked {
    let from = string(email, "from")?.unwrap_or_default();
    if !mail.set_sender(from, from) {
        return Err(invalid(
            "from",
            format!("{} is not like `email@example.com` or `Name <email@example.com>`", quote(from)),
        ));
    }
    if let reply_to @ [_, ..] = addresses(email, "reply_to")?.as_slice() {
        mail.extra.insert("reply_to".into(), reply_to.into());
    }
    if let Some(headers) = given(email, "headers") {
        for (name, value) in headers.as_object().ok_or_else(|| invalid("headers", "it must be an object"))? {
            let is_name = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_graphic() && byte != b':');
            let value = value.as_str().filter(|value| is_name && !value.contains(['\r', '\n']));
            let why = || format!("{} must be a header's name, with one line of text", quote(name));
            mail.add_header(name, value.ok_or_else(|| invalid("headers", why()))?);
        }
    }
    if let tags @ [_, ..] = list(email, "tags")? {
        tags.iter().try_for_each(check_tag)?;
        mail.extra.insert("tags".into(), tags.into());
    }
    if text(email, "subject").contains(['\r', '\n']) {
        return Err(invalid("subject", "a line break is not allowed in it"));
    }
    let time = string(email, "scheduled_at")?.filter(|time| !time.is_empty());
    mail.extra.extend(time.map(|time| ("scheduled_at".into(), time.into())));
    let addressed = ["to", "cc", "bcc"].into_iter().flat_map(|field| addresses(email, field).unwrap_or_default());
    if let bounced @ [_, ..] = &addressed.filter(|address| bounces(address)).collect::<Vec<_>>()[..] {
        mail.extra.insert("bounced".into(), bounced.into());
    }
    list(email, "attachments")?.iter().try_for_each(|file| take_attachment(file, mail))?;
    check_size(email, mail)
}

/// Resend's address for tests of a bounce, with or without a label after `+`.
fn bounces(address: &str) -> bool {
    address.strip_suffix("@resend.dev").is_some_and(|name| name.split('+').next() == Some("bounced"))
}

fn check_size(email: &Value, mail: &mut Outgoing) -> Checked {
    let files = mail.extra.get("attachments").and_then(Value::as_array).into_iter().flatten();
    let parts = files.map(|file| text(file, "base64")).chain(["text", "html"].map(|field| text(email, field)));
    if parts.map(str::len).sum::<usize>() <= MAX_BYTES {
        return Ok(());
    }
    // The journal keeps whom it was for, and none of its bulk.
    mail.extra.clear();
    mail.args.shift_remove("body");
    let message = "Email content and attachments exceed the size limit of 40MB, after base64 encoding.";
    Err(ToolError::new(422, "invalid_attachment", message).at("attachments"))
}

fn check_tag(tag: &Value) -> Checked {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
    let is_valid = |word: &str| (1..=MAX_TAG_LEN).contains(&word.len()) && word.bytes().all(is_allowed);
    match only(tag, "tags", &["name", "value"])?.len() == 2
        && is_valid(text(tag, "name"))
        && is_valid(text(tag, "value"))
    {
        true => Ok(()),
        false => {
            Err(invalid("tags", "a tag needs a name and a value of ASCII letters, numbers, underscores or dashes"))
        }
    }
}

fn take_attachment(file: &Value, mail: &mut Outgoing) -> Checked {
    only(file, "attachments", &["filename", "content", "path", "content_type", "content_id"])?;
    let refused = |message: &str| ToolError::new(422, "invalid_attachment", message).at("attachments");
    let bytes = match (given(file, "content"), given(file, "path")) {
        (None, None) => return Err(refused("Attachment must have either a `content` or `path`.")),
        (None, Some(_)) => {
            return Err(ToolError::unsupported(
                "an attachment's `path` is never fetched by this replica; give `content`",
            ));
        }
        (Some(Value::String(encoded)), _) => decode_base64(encoded.as_bytes()),
        // The JSON of a Node Buffer has the bytes as numbers, under `data`.
        (Some(content), _) => content
            .get("data")
            .unwrap_or(content)
            .as_array()
            .and_then(|numbers| numbers.iter().map(|number| u8::try_from(number.as_u64()?).ok()).collect()),
    };
    let bytes = bytes.ok_or_else(|| refused("An attachment's `content` must be base64 or an array of bytes."))?;
    // Node's SDK allows `false` for a file without a name.
    let filename = if file.get("filename") == Some(&Value::Bool(false)) { None } else { string(file, "filename")? };
    let (content_type, content_id) = (string(file, "content_type")?, string(file, "content_id")?);
    mail.attach(filename.unwrap_or_default(), content_type.unwrap_or_default(), content_id.unwrap_or_default(), &bytes);
    Ok(())
}

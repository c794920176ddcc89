//! The methods that carry a mail: sending it, and keeping it as a draft.
//!
//! Gmail's own rules are applied here, so that the journal and a bundle hold the calls as Gmail would take them.

use std::borrow::Cow;
use std::collections::HashSet;

use serde::de::DeserializeOwned;
use stuntbox_engine::queue::{self, Cost};
use stuntbox_engine::sandbox::Call;
use stuntbox_google::{invalid_value, multipart};
use stuntbox_kit::typed::{NoOptions, apply, object, to_json, view};
use stuntbox_kit::{ToolError, World};
use stuntbox_wire::Answer;
use stuntbox_wire::api::reply;

use super::render::Filed;
use super::{Changed, Gmail, Item, New, ROOT, check_user, no_content};
use crate::compose::{
    CREATE_DRAFT, DELETE_DRAFT, DraftId, NewText, Rewrite, SEND, SEND_DRAFT, Saved, Sent, UPDATE_DRAFT,
};
use crate::doors::mime::{Outgoing, decode_base64, message_ids};
use crate::doors::{GMAIL, call, make};
use crate::{mailbox, owner};

/// 35 MiB.
const MAX_MAIL_BYTES: usize = 36_700_160;

macro_rules! echoed {
    ($holder:literal) => {
        echoed!($holder "id" "labelIds" "snippet" "historyId" "internalDate" "sizeEstimate" "payload")
    };
    ($holder:literal $($field:literal)+) => {
        &[$(concat!($holder, $field)),+]
    };
}

/// The fields that a request may repeat from a reply, and that Gmail ignores too.
pub const ECHOED: &[&str] = echoed!("body.");
pub const ECHOED_IN_DRAFT: &[&str] = echoed!("body.message.");

#[apply(params)]
pub struct Message {
    raw: Option<String>,
    thread_id: Option<String>,
}

#[apply(params)]
pub struct Draft {
    id: Option<String>,
    message: Option<Message>,
}

/// The bytes of a mail that came under `/upload`.
type Upload<'a> = Option<Cow<'a, [u8]>>;

pub async fn send(mut door: Gmail<'_>, params: New<Message>) -> Answer {
    let (message, upload) = carried(&mut door, &params.user_id, params.body).await?;
    let mail = outgoing(&door, message, upload).await?;
    reply_sent(submit(&mut door, || mail.into_call(&SEND, GMAIL)).await?)
}

pub async fn create_draft(mut door: Gmail<'_>, params: New<Draft>) -> Answer {
    let (draft, upload) = carried(&mut door, &params.user_id, params.body).await?;
    let mail = outgoing(&door, draft.message.unwrap_or_default(), upload).await?;
    reply_saved(submit(&mut door, || mail.into_call(&CREATE_DRAFT, GMAIL)).await?)
}

pub async fn update_draft(mut door: Gmail<'_>, params: Changed<Draft>) -> Answer {
    let (draft, upload) = carried(&mut door, &params.user_id, params.body).await?;
    let Outgoing { message, added, refusal } = outgoing(&door, draft.message.unwrap_or_default(), upload).await?;
    let args = NewText { draft: DraftId { draft_id: params.id.into() }, message };
    reply_saved(submit(&mut door, || Call { refusal, ..Call::of(&UPDATE_DRAFT, &args, added, GMAIL) }).await?)
}

pub async fn send_draft(mut door: Gmail<'_>, params: New<Draft>) -> Answer {
    let (Draft { id, message }, upload) = carried(&mut door, &params.user_id, params.body).await?;
    let (args, message) = (DraftId { draft_id: id.unwrap_or_default().into() }, message.unwrap_or_default());
    if upload.is_none() && message.raw.is_none() {
        return reply_sent(call(&mut door, &SEND_DRAFT, &args, Rewrite::default()).await?);
    }
    let Outgoing { message, added, refusal } = outgoing(&door, message, upload).await?;
    let rewrite = || Rewrite { args: Some(view(&to_json(&message))), extra: added };
    reply_sent(submit(&mut door, || Call { refusal, ..Call::of(&SEND_DRAFT, &args, rewrite(), GMAIL) }).await?)
}

pub async fn delete_draft(mut door: Gmail<'_>, params: Item) -> Answer {
    check_user(&mut door, &params.user_id).await;
    no_content(call(&mut door, &DELETE_DRAFT, &DraftId { draft_id: params.id.into() }, NoOptions {}).await?)
}

/// A call with a large mail is slow to put together.
async fn submit<R: stuntbox_kit::typed::Typed + Default>(
    door: &mut Gmail<'_>,
    call: impl FnOnce() -> Call,
) -> Result<R, ToolError> {
    make(door, queue::run("parse", Cost::bytes(door.body.len()), call).await).await
}

fn reply_sent(Sent { email_id, thread_id, .. }: Sent) -> Answer {
    reply(&Filed::of(&email_id, &thread_id, vec!["SENT"]))
}

fn reply_saved(Saved { draft_id, thread_id }: Saved) -> Answer {
    reply(&object! { id: &draft_id, message: Filed::of(&draft_id, &thread_id, vec!["DRAFT"]) })
}

/// What a request carries: JSON, an uploaded mail, or both.
async fn carried<'a, B: DeserializeOwned>(
    door: &mut Gmail<'a>,
    user: &str,
    json: B,
) -> Result<(B, Upload<'a>), ToolError> {
    check_user(door, user).await;
    let (body, content_type) = (door.body, door.head.header("content-type").unwrap_or_default());
    match door.vendor.upload_type.as_deref() {
        _ if door.head.path().starts_with(ROOT) => Ok((json, None)),
        None | Some("media") => Ok((json, Some(body.into()))),
        Some("multipart") => multipart(content_type, body).await.map(|(json, _, mail)| (json, Some(mail))),
        Some("resumable") => Err(ToolError::unsupported("Gmail's resumable uploads are not in this replica")),
        Some(other) => Err(invalid_value("uploadType", other)),
    }
}

/// The mail that was uploaded, or else the one in `message.raw`.
async fn outgoing(door: &Gmail<'_>, message: Message, upload: Upload<'_>) -> Result<Outgoing, ToolError> {
    let mut mail = queue::run("parse", Cost::bytes(door.body.len()), || read(message.raw, upload)).await?;
    mail.added.thread_id = message.thread_id.filter(|id| !id.is_empty());
    door.look(|tx| {
        mail.send_as(owner::address(tx));
        if mail.added.thread_id.is_some() || mail.message.in_reply_to.is_some() {
            keep_to_its_thread(&mut mail, tx);
        }
    })
    .await;
    Ok(mail)
}

fn read(raw: Option<String>, upload: Upload<'_>) -> Result<Outgoing, ToolError> {
    let refused = |message| ToolError::invalid("raw", message);
    let raw = match (upload, raw) {
        (Some(upload), _) => upload,
        (None, Some(raw)) => decode_base64(raw.as_bytes())
            .ok_or_else(|| refused("Invalid value at 'message.raw' (TYPE_BYTES), Base64 decoding failed"))?
            .into(),
        _ => {
            return Err(refused("'raw' RFC822 payload message string or uploading message via /upload/* URL required"));
        }
    };
    let mut mail = Outgoing::read(&raw, None);
    if raw.len() > MAX_MAIL_BYTES {
        mail.refuse_for_size(ToolError::new(413, "too_large", format!("Media is too large. Limit: {MAX_MAIL_BYTES}")));
    }
    Ok(mail)
}

/// A mail joins a thread only if it names the thread, names one of its mails in a header, and has its subject.
/// Any other starts a new one, and Gmail does not say so.
fn keep_to_its_thread(Outgoing { message, added, .. }: &mut Outgoing, world: &World) {
    let thread = added.thread_id.as_ref().map(|id| mailbox::thread(world, id)).unwrap_or_default();
    let named: HashSet<String> = added.references().flat_map(message_ids).collect();
    let subject = topic(message.subject.get_or_insert_default());
    let is_reply = thread.iter().any(|mail| named.contains(&*mail.message_id()))
        && thread.iter().any(|mail| topic(&mail.subject) == subject);
    if !is_reply {
        message.in_reply_to = None;
        // The replica refuses an unknown thread, and knows the thread that a draft starts.
        added.thread_id.take_if(|_| !thread.is_empty());
    }
}

/// A subject without its case, its spacing, and any `Re:` or `Fwd:` before it.
fn topic(subject: &str) -> String {
    let lower = subject.to_lowercase();
    let mut rest = lower.trim_start();
    while let Some(after) = ["re:", "fwd:", "fw:"].into_iter().find_map(|start| rest.strip_prefix(start)) {
        rest = after.trim_start();
    }
    rest.split_whitespace().collect::<Vec<_>>().join(" ")
}

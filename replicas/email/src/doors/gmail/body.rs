//! What a request to Gmail carries: JSON, an uploaded mail, or both.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use stuntbox_kit::ToolError;

use super::palette;
use crate::doors::mime::{Entity, Outgoing, decode_base64};

/// 35 MiB.
const MAX_MAIL_BYTES: usize = 36_700_160;

/// A field that a request may repeat from a reply, and that Gmail ignores too.
type Echoed = Option<IgnoredAny>;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[expect(dead_code, reason = "the echoed fields are named so that all others are refused")]
pub struct Message {
    raw: Option<String>,
    thread_id: Option<String>,
    id: Echoed,
    label_ids: Echoed,
    snippet: Echoed,
    history_id: Echoed,
    internal_date: Echoed,
    size_estimate: Echoed,
    payload: Echoed,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Draft {
    pub id: Option<String>,
    pub message: Option<Message>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Changes {
    pub ids: Option<Vec<String>>,
    pub add_label_ids: Option<Vec<String>>,
    pub remove_label_ids: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct LabelBody {
    name: Option<String>,
    label_list_visibility: Option<String>,
    message_list_visibility: Option<String>,
    color: Option<Color>,
    #[serde(rename = "id")]
    _id: Echoed,
    #[serde(rename = "type")]
    _type: Echoed,
    #[serde(rename = "messagesTotal")]
    _messages: Echoed,
    #[serde(rename = "messagesUnread")]
    _unread: Echoed,
    #[serde(rename = "threadsTotal")]
    _threads: Echoed,
    #[serde(rename = "threadsUnread")]
    _unread_threads: Echoed,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Color {
    text_color: String,
    background_color: String,
}

impl LabelBody {
    pub fn refusal(&self) -> Option<ToolError> {
        let color = self.color.as_ref()?;
        let stranger = [&color.text_color, &color.background_color].into_iter().find(|color| !palette::has(color))?;
        let message =
            format!("Label color {} is not on the allowed color palette", stuntbox_kit::json::quote(stranger));
        Some(ToolError::invalid("color", message))
    }

    /// `name` is the argument that the body's name goes in.
    pub fn into_args(self, name: &str) -> Value {
        let color = self.color.map(|color| json!({"text": color.text_color, "background": color.background_color}));
        let fields = [
            (name, self.name.map(Value::from)),
            ("in_label_list", self.label_list_visibility.map(Value::from)),
            ("in_message_list", self.message_list_visibility.map(Value::from)),
            ("color", color),
        ];
        fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }
}

pub struct RequestBody<'a> {
    json: Cow<'a, [u8]>,
    upload: Option<Cow<'a, [u8]>>,
}

impl<'a> RequestBody<'a> {
    pub fn json(bytes: &'a [u8]) -> Self {
        Self { json: bytes.into(), upload: None }
    }

    pub fn media(bytes: &'a [u8]) -> Self {
        Self { json: Cow::default(), upload: Some(bytes.into()) }
    }

    /// A `multipart/related` of the JSON and then the mail.
    pub fn multipart(content_type: &str, bytes: &'a [u8]) -> Result<Self, ToolError> {
        let invalid = |why: String| ToolError::invalid("", format!("The multipart upload cannot be read: {why}"));
        match Entity::typed_as(content_type, bytes).parts().map_err(invalid)?.as_slice() {
            [json, mail] => {
                Ok(Self { json: json.bytes().map_err(invalid)?, upload: Some(mail.bytes().map_err(invalid)?) })
            }
            parts => Err(invalid(format!("it needs 2 parts, the JSON and the mail, and has {}", parts.len()))),
        }
    }

    pub fn read<T: DeserializeOwned + Default>(&self) -> Result<T, ToolError> {
        stuntbox_google::read_json(&self.json)
    }

    pub fn has_mail(&self, message: &Message) -> bool {
        self.upload.is_some() || message.raw.is_some()
    }

    /// The mail that was uploaded, or else the one in `message.raw`.
    pub fn mail(&self, message: Message) -> Result<Outgoing, ToolError> {
        let raw = match (&self.upload, &message.raw) {
            (Some(upload), _) => Cow::Borrowed(&**upload),
            (None, Some(raw)) => decode_base64(raw.as_bytes()).map(Cow::Owned).ok_or_else(|| {
                ToolError::invalid("raw", "Invalid value at 'message.raw' (TYPE_BYTES), Base64 decoding failed")
            })?,
            (None, None) => {
                let message = "'raw' RFC822 payload message string or uploading message via /upload/* URL required";
                return Err(ToolError::invalid("raw", message));
            }
        };
        let mut mail = Outgoing::read(&raw, None);
        if raw.len() > MAX_MAIL_BYTES {
            // The journal keeps whom it was for, and none of its bulk.
            mail.extra.clear();
            mail.args.shift_remove("body");
            mail.refusal =
                Some(ToolError::new(413, "too_large", format!("Media is too large. Limit: {MAX_MAIL_BYTES}")));
        }
        mail.extra.extend(message.thread_id.filter(|id| !id.is_empty()).map(|id| ("thread_id".into(), id.into())));
        Ok(mail)
    }
}

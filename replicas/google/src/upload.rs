//! An upload that has a resource's JSON and then its file.

use std::borrow::Cow;

use serde::de::DeserializeOwned;
use stuntbox_engine::queue::{self, Cost};
use stuntbox_kit::ToolError;
use stuntbox_kit::json::shorten;

use crate::entity::Entity;

/// Gives the JSON, the file's type and the file.
pub async fn multipart<'a, Json: DeserializeOwned>(
    content_type: &str,
    body: &'a [u8],
) -> Result<(Json, String, Cow<'a, [u8]>), ToolError> {
    let read = || {
        let parts = Entity::typed_as(content_type, body).parts()?;
        let [json, file] = &parts[..] else {
            return Err(format!("it needs 2 parts, the JSON and the file, and has {}", parts.len()));
        };
        let json = json.bytes()?;
        let json = serde_json::from_slice(if json.trim_ascii().is_empty() { b"{}" } else { &json });
        let json = json.map_err(|why| shorten(&why.to_string(), 300).into_owned())?;
        Ok((json, file.value("Content-Type").to_owned(), file.bytes()?))
    };
    let read = queue::run("parse", Cost::bytes(body.len()), read).await;
    read.map_err(|why| ToolError::invalid("", format!("The multipart upload cannot be read: {why}")))
}

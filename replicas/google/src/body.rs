//! A request's JSON body.

use serde::de::DeserializeOwned;
use stuntbox_kit::ToolError;
use stuntbox_kit::json::shorten;

/// No body at all is an empty object.
pub fn read_json<T: DeserializeOwned + Default>(body: &[u8]) -> Result<T, ToolError> {
    match body.trim_ascii() {
        b"" => Ok(T::default()),
        json @ [b'{', ..] => serde_json::from_slice(json).map_err(|why| why.to_string()),
        _ => Err("it must be an object".to_owned()),
    }
    .map_err(|why| ToolError::invalid("", format!("Invalid JSON payload received: {}", shorten(&why, 300))))
}

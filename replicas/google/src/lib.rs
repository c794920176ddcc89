//! What the doors for Google's APIs share: signing in, the form of an error, `fields` masks, and the
//! parameters that every method has.

mod batch;
mod door;
pub mod entity;
mod error;
mod fields;
mod sign_in;
mod upload;

use stuntbox_wire::KeyPlace;

pub use self::door::{Google, GoogleDoor, invalid_value};
pub use self::error::GoogleError;
pub use self::fields::Mask;
pub use self::sign_in::sign_in_door;
pub use self::upload::multipart;

/// The host that the APIs share, beside any of their own.
pub const HOST: &str = "www.googleapis.com";

/// Where Google's clients put a key, beside a bearer token.
pub const KEYS: [KeyPlace; 3] =
    [KeyPlace::Header("x-goog-api-key"), KeyPlace::Query("key"), KeyPlace::Query("access_token")];

//! The end user's pages, as far as faults know them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Looking at a page is no call of the agent's, but `stale_read` can match it by its name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum Page {
    #[serde(rename = "itinerary_page")]
    Itinerary,
    #[serde(rename = "inbox_page")]
    Inbox,
}

impl Page {
    pub const ALL: [Self; 2] = [Self::Itinerary, Self::Inbox];

    pub fn name(self) -> &'static str {
        match self {
            Self::Itinerary => "itinerary_page",
            Self::Inbox => "inbox_page",
        }
    }

    /// The replica whose state it shows.
    pub fn replica(self) -> &'static str {
        match self {
            Self::Itinerary => "booking",
            Self::Inbox => "email",
        }
    }
}

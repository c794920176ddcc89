//! The key that keeps an agent from the test's side of the server.

use subtle::ConstantTimeEq;
use uuid::Uuid;

pub enum AdminKey {
    /// The user's. The whole control API and the whole inspector need it.
    Given(String),
    /// The server's own. Only what tells of all sandboxes needs it, since to know a sandbox's id is proof enough.
    Drawn(String),
}

impl AdminKey {
    pub(super) fn new(given: Option<String>) -> Self {
        given.map_or_else(|| Self::Drawn(Uuid::new_v4().simple().to_string()), Self::Given)
    }

    pub fn text(&self) -> &str {
        let (Self::Given(text) | Self::Drawn(text)) = self;
        text
    }

    pub fn is_drawn(&self) -> bool {
        matches!(self, Self::Drawn(_))
    }

    pub fn is(&self, offered: Option<&str>) -> bool {
        offered.is_some_and(|offered| offered.as_bytes().ct_eq(self.text().as_bytes()).into())
    }
}

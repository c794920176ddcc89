//! A service, as it describes itself to the server.

use std::sync::Arc;

use maud::Markup;
use stuntbox_engine::door::Page;
use stuntbox_engine::error::ApiError;
use stuntbox_engine::services::Registration;
use stuntbox_kit::{Replica, World};

use crate::html::paging::{Pager, Query};
use crate::{Door, Hosted, StreamDoor};

pub struct Service {
    pub replica: Arc<dyn Replica>,
    /// Its part of the default fixture, as JSON.
    pub fixture: &'static str,
    /// Whether a scenario that names no replicas has it.
    pub is_default: bool,
    /// Whether it is a user's own.
    pub is_custom: bool,
    pub doors: Vec<Door>,
    /// Doors that make no calls and that other services may have too, such as a vendor's token endpoint.
    pub shared_doors: Vec<Door>,
    /// Hosts of its doors that mostly serve other people's public files. To a sandbox without the replica they are
    /// hosts like any other, which `--allow-host` may open.
    pub public_hosts: &'static [&'static str],
    /// Its vendors' hosted MCP servers.
    pub hosted: Vec<Hosted>,
    pub stream_doors: Vec<StreamDoor>,
    pub pages: Vec<UserPage>,
}

/// A page that the end user would look at. It is made from a world alone, so it cannot give away the
/// sandbox's id, checks, reference or faults.
#[derive(Clone, Copy)]
pub struct UserPage {
    pub page: Page,
    pub title: &'static str,
    /// Its own rules of CSS.
    pub style: &'static str,
    /// Its own parameters of the query, which links to other pages leave out.
    pub parameters: &'static [&'static str],
    /// Refuses a query before the view is counted, so that a mistake uses up no stale read.
    pub check: fn(&Query) -> Result<(), ApiError>,
    pub content: fn(&World, &Query, Pager) -> Markup,
    /// Finds what a query with `file` asks to save, if the page offers files.
    pub file: Option<fn(&World, &Query) -> Option<Download>>,
}

pub struct Download {
    pub name: String,
    pub content: Vec<u8>,
}

impl Service {
    /// One with no data and only the plain doors, which a scenario must name to have it.
    pub fn new(replica: Arc<dyn Replica>) -> Self {
        Self {
            replica,
            fixture: "{}",
            is_default: false,
            is_custom: false,
            doors: Vec::new(),
            shared_doors: Vec::new(),
            public_hosts: &[],
            hosted: Vec::new(),
            stream_doors: Vec::new(),
            pages: Vec::new(),
        }
    }

    pub fn name(&self) -> &str {
        &self.replica.definition().name
    }

    pub fn registration(&self) -> Registration {
        let others = self.stream_doors.iter().map(|door| door.via).chain(self.hosted.iter().map(|server| server.via));
        let mut doors: Vec<_> = self.doors.iter().map(|door| door.spec.via).chain(others).collect();
        // One door may be declared once for each kind of host.
        doors.dedup();
        Registration {
            replica: self.replica.clone(),
            fixture: self.fixture,
            is_default: self.is_default,
            is_custom: self.is_custom,
            doors,
            pages: self.pages.iter().map(|page| page.page).collect(),
        }
    }
}

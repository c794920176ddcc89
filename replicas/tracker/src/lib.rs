//! The ticket tracker: a replica of one workspace with teams, tickets and their comments; its doors for Linear's
//! GraphQL API and hosted MCP server; and the tickets page.
//!
//! The agent acts as the user. Records name a team by its key, a person by their address, and a state or a label by its
//! name, as a test's author would. Linear's UUIDs follow from those.

mod comments;
mod definition;
mod directory;
mod doors;
mod linear;
mod meaning;
mod page;
mod relations;
mod search;
mod tickets;
mod write;

use std::sync::Arc;

use stuntbox_kit::typed::view;
use stuntbox_kit::{Definition, Extent, Meaning, Replica, Request, World};
use stuntbox_wire::Service;

pub use self::doors::graph::GRAPH;

/// `fixture` is its part of the default fixture.
pub fn service(fixture: &'static str) -> Service {
    Service {
        fixture,
        doors: vec![doors::door()],
        hosted: vec![doors::mcp::SERVER],
        pages: vec![page::TICKETS_PAGE],
        ..Service::new(Arc::new(Tracker(definition::build())))
    }
}

struct Tracker(Definition);

impl Replica for Tracker {
    fn definition(&self) -> &Definition {
        &self.0
    }

    fn meaning(&self) -> &dyn Meaning {
        self
    }

    fn extent(&self, request: &Request<'_>) -> Extent {
        if request.tool == search::SEARCH.name {
            return Extent::few_if(view::<search::Search>(request.args).takes_all(&request.options()));
        }
        self.0.tool(request.tool).map_or(Extent::AllRecords, |tool| tool.extent)
    }

    fn proper_name(&self, name: &str, world: &World) -> Option<String> {
        directory::named::<directory::Team>(world, name).map(|team| team.id.clone())
    }

    fn status_of(&self, code: &str) -> Option<u16> {
        (code == "RATELIMITED").then_some(429)
    }
}

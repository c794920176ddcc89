//! The code host: a replica of repositories with their files, branches, issues and pull requests; its doors for GitHub's
//! REST and GraphQL APIs and hosted MCP server; and the issues page.
//!
//! The agent acts as the user. Records name a repository as `owner/name`, a person by their login, and an issue or a
//! pull request by its number. Refusals have GitHub's statuses at every door.

mod comments;
mod definition;
mod doors;
mod git;
mod issues;
mod items;
mod listing;
mod meaning;
mod merge;
mod page;
mod people;
mod pulls;
mod query;
mod repos;
mod reviews;

use std::sync::Arc;

use stuntbox_kit::typed::view;
use stuntbox_kit::{Definition, Extent, Meaning, Replica, Request, ToolError, World};
use stuntbox_wire::Service;

pub use self::doors::graph::GRAPH;

/// `fixture` is its part of the default fixture.
pub fn service(fixture: &'static str) -> Service {
    Service {
        fixture,
        doors: doors::rest::doors(),
        public_hosts: &[doors::rest::RAW_HOST, doors::rest::SITE_HOST],
        hosted: vec![doors::mcp::SERVER],
        pages: vec![page::ISSUES_PAGE],
        ..Service::new(Arc::new(Code(definition::build())))
    }
}

/// GitHub's 422, for a request that is well formed and cannot be done.
fn unprocessable(path: &str, message: impl Into<String>) -> ToolError {
    ToolError::new(422, "unprocessable", message).at(path)
}

/// Models fill an optional that they do not use with "".
fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

struct Code(Definition);

impl Replica for Code {
    fn definition(&self) -> &Definition {
        &self.0
    }

    fn meaning(&self) -> &dyn Meaning {
        self
    }

    fn extent(&self, request: &Request<'_>) -> Extent {
        if request.tool == listing::LIST_ISSUES.name {
            return Extent::few_if(view::<listing::Wanted>(request.args).is_by_index(&request.options()));
        }
        self.0.tool(request.tool).map_or(Extent::AllRecords, |tool| tool.extent)
    }

    fn proper_name(&self, name: &str, world: &World) -> Option<String> {
        repos::named(world, name).map(|repo| repo.id.clone())
    }
}

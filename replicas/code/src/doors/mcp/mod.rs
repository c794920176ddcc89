//! GitHub's hosted MCP server, with its default tools. Their names and arguments are GitHub's, and the descriptions are
//! ours. Each passes on to the REST API's function, and gives that reply without its lists of links.

mod issues;
mod pulls;
mod repos;

use std::sync::LazyLock;

use stuntbox_engine::door::Via;
use stuntbox_kit::typed::{apply, arguments};
use stuntbox_wire::{Hosted, HostedTools};

use super::rest::paging::Paging;
use super::rest::{At, GitHub, repos as rest};

pub const SERVER: Hosted =
    Hosted { via: Via::named("github_mcp"), host: "api.githubcopilot.com", path: "/mcp/", tools: &TOOLS };

static TOOLS: LazyLock<HostedTools<GitHub>> = LazyLock::new(|| HostedTools {
    rows: issues::rows().into_iter().chain(pulls::rows()).chain(repos::rows()).collect(),
    lacking_reads: &[],
    lacking_writes: &["assign_copilot_to_issue", "request_copilot_review", "fork_repository"],
});

#[apply(arguments)]
#[derive(Copy)]
#[serde(rename_all = "camelCase")]
struct Page {
    /// From 1.
    page: Option<usize>,
    /// Up to 100.
    per_page: Option<usize>,
}

impl From<Page> for Paging {
    fn from(Page { page, per_page }: Page) -> Self {
        Self { page, per_page }
    }
}

#[apply(arguments)]
struct Listing {
    #[serde(flatten)]
    at: At,
    #[serde(flatten)]
    page: Page,
}

impl From<Listing> for rest::Listing {
    fn from(Listing { at, page }: Listing) -> Self {
        Self { at, paging: page.into() }
    }
}

/// A tool's own arguments, beside its repository.
#[apply(arguments)]
struct In<Own> {
    #[serde(flatten)]
    at: At,
    #[serde(flatten)]
    own: Own,
}

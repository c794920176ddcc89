//! Linear's hosted MCP server. Its tools' names and arguments are Linear's, and the descriptions are ours.

mod comments;
mod directory;
mod issues;
mod lists;
mod render;
mod saving;

use std::sync::LazyLock;

use stuntbox_engine::door::Via;
use stuntbox_wire::api::{Exchange, Vendor};
use stuntbox_wire::{Hosted, HostedTools};

pub const SERVER: Hosted =
    Hosted { via: Via::named("linear_mcp"), host: "mcp.linear.app", path: "/mcp", tools: &TOOLS };

static TOOLS: LazyLock<HostedTools<LinearMcp>> = LazyLock::new(|| {
    let rows =
        issues::rows().into_iter().chain([saving::row()]).chain(comments::rows()).chain(directory::rows()).collect();
    let lacking_reads = &[
        "get_attachment",
        "list_agent_skills",
        "get_agent_skill",
        "get_document",
        "list_documents",
        "extract_images",
        "get_project",
        "list_project_labels",
        "list_release_pipelines",
        "list_releases",
        "get_release",
        "list_release_notes",
        "get_release_note",
        "get_diff",
        "list_diffs",
        "get_diff_threads",
        "list_milestones",
        "get_milestone",
        "get_workspace",
        "search_documentation",
        "list_initiatives",
        "get_initiative",
        "list_initiative_labels",
        "get_status_updates",
    ];
    let lacking_writes = &[
        "prepare_attachment_upload",
        "create_attachment_from_upload",
        "create_attachment",
        "delete_attachment",
        "save_document",
        "save_project",
        "save_release",
        "save_release_note",
        "save_diff_comment",
        "resolve_diff_thread",
        "delete_diff_comment",
        "submit_diff_review",
        "merge_diff",
        "save_milestone",
        "save_initiative",
        "create_initiative_label",
        "save_status_update",
        "delete_status_update",
    ];
    HostedTools { rows, lacking_reads, lacking_writes }
});

#[derive(Default)]
struct LinearMcp;

impl Vendor for LinearMcp {}

type Request<'a> = Exchange<'a, LinearMcp>;

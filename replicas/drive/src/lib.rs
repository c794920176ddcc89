//! The drive: a replica of one user's files, folders, documents and spreadsheets, with their sharing; its doors for
//! Google Drive, Google Sheets and Drive's hosted MCP server; and the files page.
//!
//! Two files may have one name, so records name a file by its id. A plain tool also takes a name that only one file has.

mod definition;
mod doors;
mod files;
mod meaning;
mod page;
mod query;
mod read;
mod shares;
mod sheets;
mod write;

use std::sync::Arc;

use stuntbox_kit::typed::view;
use stuntbox_kit::{Definition, Extent, Meaning, Replica, Request, World};
use stuntbox_wire::Service;

/// `fixture` is its part of the default fixture.
pub fn service(fixture: &'static str) -> Service {
    Service {
        fixture,
        doors: vec![doors::drive::door(), doors::sheets::door()],
        shared_doors: vec![stuntbox_google::sign_in_door(files::ME)],
        hosted: vec![doors::mcp::SERVER],
        pages: vec![page::FILES_PAGE],
        ..Service::new(Arc::new(Drive(definition::build())))
    }
}

/// Models fill an optional that they do not use with "".
fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

struct Drive(Definition);

impl Replica for Drive {
    fn definition(&self) -> &Definition {
        &self.0
    }

    fn meaning(&self) -> &dyn Meaning {
        self
    }

    fn extent(&self, request: &Request<'_>) -> Extent {
        match request.tool {
            tool if tool == read::SEARCH.name => {
                Extent::few_if(view::<read::Search>(request.args).takes_most(&request.options()))
            }
            tool if tool == write::CREATE.name => Extent::few_if(view::<write::New>(request.args).copy_of.is_none()),
            tool if tool == sheets::read::READ.name => {
                Extent::few_if(view::<sheets::read::Which>(request.args).is_short())
            }
            tool => self.0.tool(tool).map_or(Extent::AllRecords, |tool| tool.extent),
        }
    }

    fn proper_name(&self, name: &str, world: &World) -> Option<String> {
        files::find(world, "file", name).ok().map(|file| file.id.clone())
    }

    fn status_of(&self, code: &str) -> Option<u16> {
        let known = [
            "rateLimitExceeded",
            "userRateLimitExceeded",
            "sharingRateLimitExceeded",
            "storageQuotaExceeded",
            "insufficientFilePermissions",
        ];
        known.contains(&code).then_some(403)
    }
}

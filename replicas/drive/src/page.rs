//! `/files`: the files that are not in the trash, each with its start and whom it is shared with.

use maud::{Markup, html};
use stuntbox_engine::door::Page;
use stuntbox_kit::World;
use stuntbox_kit::json::shorten;
use stuntbox_kit::typed::word;
use stuntbox_kit::words::counted;
use stuntbox_wire::html::paging::{Pager, Query};
use stuntbox_wire::html::{frame, post, values};
use stuntbox_wire::{Download, UserPage};

use crate::files::{BY_TIME, FILES, File, Type};
use crate::shares::{self, ANYONE};
use crate::sheets::{self, Sheet};

pub const FILES_PAGE: UserPage = UserPage {
    page: Page::new("files_page", "drive"),
    title: "Files",
    style: post::STYLE,
    parameters: &[],
    check: |_| Ok(()),
    content,
    file: Some(download),
};

const MAX_ROWS: u32 = 50;
const MAX_COLUMNS: usize = 12;
const MAX_SHEETS: usize = 10;

fn content(world: &World, query: &Query, pager: Pager) -> Markup {
    let files: Vec<_> = BY_TIME.scan(world, ..).rev().filter(|file| !file.is_in_trash(world)).collect();
    let pager = pager.over(files.len());
    html! {
        div.heading #page { h1 { "Files" } p.muted { (counted(files.len(), "file")) } }
        @if files.is_empty() { (frame::empty("There are no files.")) }
        @for file in pager.shown(files) { (article(file, query, world)) }
        (pager.links())
    }
}

fn article(file: &File, query: &Query, world: &World) -> Markup {
    let facts = html! {
        span.pill { (word(file.r#type)) }
        @if let Some(folder) = file.upwards(world).nth(1) { span.muted { "in " (shorten(&folder.name, 100)) } }
        @for share in shares::on(file, world).take(20) {
            span.pill.info[share.with != ANYONE].warn[share.with == ANYONE] { (shorten(&share.with, 100)) " · " (word(share.role)) }
        }
        span.muted { (values::instant(file.modified_at.time)) }
        @if file.r#type == Type::File { a.muted href=(query.with("file", &file.id).link("")) { "Download" } }
    };
    let tables: Vec<_> = sheets::of(world, &file.id).take(MAX_SHEETS).map(|sheet| table(sheet, world)).collect();
    post::post(&file.id, &file.name, &facts, &file.content, tables.into_iter())
}

/// It has the header and the last rows.
fn table(sheet: &Sheet, world: &World) -> Markup {
    let (names, first) = (sheet.names(), sheet.last_row(world).saturating_sub(MAX_ROWS - 1).max(2));
    html! {
        section.scrolls data-id=(sheet.id) {
            h3 { (shorten(&sheet.title, 100)) }
            table {
                thead { tr { th scope="col" { "1" } @for name in sheet.columns.iter().take(MAX_COLUMNS) { th scope="col" { (shorten(name, 100)) } } } }
                tbody {
                    @for row in sheet.rows(world, first..) {
                        tr data-id=(row.id) {
                            th.muted scope="row" { (row.row) }
                            @for cell in names.line(row).iter().take(MAX_COLUMNS) { td { (shorten(&cell.text(), 500)) } }
                        }
                    }
                }
            }
        }
    }
}

fn download(world: &World, query: &Query) -> Option<Download> {
    let file = FILES.get(world, query.get("file")?).filter(|file| file.r#type == Type::File)?;
    Some(Download { name: file.name.clone(), content: file.bytes().into_owned() })
}

//! The replica's tools and collections.

use stuntbox_kit::{Collection, Definition, Op, Tool};

use crate::files::{self, FILES};
use crate::read::{self, LARGEST_PAGE, USUAL_PAGE};
use crate::shares::{self, SHARES};
use crate::sheets::write::{APPEND, CLEAR, UPDATE};
use crate::sheets::{self, ROWS, SHEETS, layout};
use crate::write;

pub fn build() -> Definition {
    let files = FILES
        .collection("file", files::complete)
        .derived(&["id", "mime_type", "owner", "created_at", "modified_at", "trashed_with_folder"])
        .incidental(&["modified_at", "trashed_with_folder"])
        .prose(&["content", "description"])
        .link("folder", FILES.name)
        .live_while("trashed", false)
        .id_prefix("DF")
        .indexed(&files::BY_NAME)
        .indexed(&files::BY_FOLDER)
        .indexed(&files::BY_TIME);
    let shares = SHARES
        .collection("share", shares::complete)
        .requiring(&["file", "with"])
        .derived(&["id"])
        .prose(&["message"])
        .audience(&["with"])
        .id_prefix("SH")
        .indexed(&shares::BY_FILE);
    let tabs = SHEETS
        .collection("sheet", sheets::complete)
        .requiring(&["file"])
        .derived(&["id", "header", "sheet_id", "row_count", "column_count"])
        .giving_way()
        .id_prefix("ST")
        .indexed(&sheets::BY_FILE);
    let rows = ROWS
        .collection("row", sheets::complete_row)
        .requiring(&["file"])
        .derived(&["id", "row", "entered"])
        .id_prefix("RW")
        .indexed(&sheets::BY_PLACE);
    let of_files = [shares, tabs, rows].map(|collection| collection.link("file", FILES.name));
    let tools = listed_tools().into_iter().chain(google_tools().map(Tool::unlisted));
    Definition::new(
        "drive",
        "The user's files, documents and spreadsheets: search, read, write and share them.",
        [files]
            .into_iter()
            .chain(of_files)
            .chain([Collection::without_schema(files::PASTS.name).bookkeeping()])
            .collect(),
        tools.map(|tool| if tool.loose_name.is_none() { tool.with_loose_name("file") } else { tool }).collect(),
    )
}

/// The first row is in the sheet's record, so the agent answers for that too.
fn on_cells(tool: Tool, first: Op) -> Tool {
    let others = [Op::Created, Op::Updated, Op::Deleted].into_iter().filter(|op| *op != first);
    others.fold(tool.effect(ROWS.name, first), |tool, op| tool.effect(ROWS.name, op)).effect(SHEETS.name, Op::Updated)
}

fn listed_tools() -> [Tool; 9] {
    [
        read::SEARCH
            .read("Find files and folders. With no arguments it lists all.")
            .paged(USUAL_PAGE, LARGEST_PAGE)
            .with_loose_name("folder"),
        read::GET.read("Read a file with its content, and see whom it is shared with."),
        write::CREATE
            .write("Create a file, a document, a spreadsheet or a folder.")
            .effect(FILES.name, Op::Created)
            .with_loose_name("folder"),
        write::UPDATE
            .write("Rename, rewrite, move or trash a file. What is left out stays as it is.")
            .effect(FILES.name, Op::Updated)
            .doing_job_of(write::DELETE.name),
        write::DELETE
            .write("Delete a file for good, or a folder with all that is in it. It skips the trash.")
            .effect(FILES.name, Op::Deleted),
        shares::SHARE
            .write("Let others open a file, or all that is in a folder.")
            .effect(SHARES.name, Op::Created)
            .effect(SHARES.name, Op::Updated),
        sheets::read::READ.read("Read a spreadsheet's rows. A formula is given as its text.").paged_if_long(),
        APPEND
            .write("Add rows below the last one of a sheet.")
            .effect(ROWS.name, Op::Created)
            .effect(ROWS.name, Op::Updated)
            .effect(SHEETS.name, Op::Updated)
            .of_few_records(),
        on_cells(UPDATE.write("Write to a range of cells, over what they hold."), Op::Updated),
    ]
}

/// What Google's APIs can do beyond the listed tools.
fn google_tools() -> [Tool; 7] {
    [
        shares::UNSHARE.write("Take a share away.").effect(SHARES.name, Op::Deleted).of_few_records(),
        on_cells(CLEAR.write("Empty a range of cells."), Op::Deleted).doing_job_of(UPDATE.name),
        layout::ADD.write("Add a sheet to a spreadsheet.").effect(SHEETS.name, Op::Created),
        layout::CHANGE
            .write("Rename, move or resize a sheet.")
            .effect(SHEETS.name, Op::Updated)
            .effect(ROWS.name, Op::Updated),
        layout::DELETE.write("Delete a sheet with its rows.").effect(SHEETS.name, Op::Deleted),
        layout::INSERT_LINES.write("Insert empty rows or columns.").effect(SHEETS.name, Op::Updated),
        on_cells(layout::DELETE_LINES.write("Delete rows or columns."), Op::Deleted),
    ]
}

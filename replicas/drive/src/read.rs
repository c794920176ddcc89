//! Reading a file, and searching for some.

use std::ops::Bound;

use itertools::{Either, Itertools};
use stuntbox_kit::json::{quote, shorten};
use stuntbox_kit::typed::{Asked, Operation, apply, choice, record};
use stuntbox_kit::{ToolError, Tx, Window, World, time_key};

use crate::files::{self, BY_FOLDER, BY_TIME, FILES, File, Type};
use crate::given;
use crate::query::{Query, says};
use crate::shares::{self, Share};
use crate::sheets::{self, Sheet};
use crate::write::Which;

pub const GET: Operation<Which, Getting, Shown> = Operation::new("get_file", get);
pub const SEARCH: Operation<Search, Listing, FilePage> = Operation::new("search_files", search);

pub const USUAL_PAGE: usize = 100;
pub const LARGEST_PAGE: usize = 1000;
const LARGEST_EXPORT: usize = 10 << 20;
const SNIPPET: usize = 300;

/// A file as a tool shows it. Only one that is read alone has its content.
#[apply(record)]
pub struct Shown {
    pub id: String,
    pub name: String,
    pub r#type: Type,
    pub mime_type: String,
    /// The id of its folder.
    pub folder: Option<String>,
    pub description: String,
    pub trashed: bool,
    pub trashed_with_folder: bool,
    pub starred: bool,
    pub owner: String,
    pub read_only: bool,
    pub size: usize,
    pub created_at: stuntbox_kit::typed::Instant,
    pub modified_at: stuntbox_kit::typed::Instant,
    /// With those of the folders that it is in.
    pub shares: Vec<Share>,
    /// For a spreadsheet it is its first sheet, as CSV.
    pub content: Option<String>,
    pub base64: Option<String>,
    pub sheets: Option<Vec<Sheet>>,
}

impl Shown {
    pub fn of(file: &File, world: &World) -> Self {
        let File {
            id,
            name,
            r#type,
            mime_type,
            folder,
            description,
            starred,
            owner,
            read_only,
            created_at,
            modified_at,
            ..
        } = file;
        Self {
            id: id.clone(),
            name: name.clone(),
            r#type: *r#type,
            mime_type: mime_type.clone(),
            folder: folder.clone(),
            description: description.clone(),
            trashed: file.is_in_trash(world),
            trashed_with_folder: file.is_in_trash(world) && (file.trashed_with_folder || !file.trashed),
            starred: *starred,
            owner: owner.to_string(),
            read_only: *read_only,
            size: file.size(),
            created_at: created_at.clone(),
            modified_at: modified_at.clone(),
            shares: shares::on(file, world).unique_by(|share| &share.with).cloned().collect(),
            ..Self::default()
        }
    }

    pub fn with_sheets(file: &File, world: &World) -> Self {
        let sheets = (file.r#type == Type::Spreadsheet)
            .then(|| sheets::of(world, &file.id).map(|sheet| sheet.as_it_is(world)).collect());
        Self { sheets, ..Self::of(file, world) }
    }
}

/// How a door wants a file's content.
#[apply(choice)]
pub enum Content {
    /// As text, with a formula as it was written.
    #[default]
    Plain,
    None,
    /// Its first words.
    Snippet,
    /// Only if it was uploaded.
    Download,
    /// Only if it is a document or a spreadsheet.
    Export,
    /// As text, with the values of cells.
    Any,
}

#[apply(record)]
pub struct Getting {
    pub content: Content,
    /// The fields of the result that the door leaves out.
    pub unseen: Vec<String>,
}

fn snippet(file: &File) -> Option<String> {
    Some(shorten(&file.content, SNIPPET).into_owned()).filter(|text| !text.is_empty())
}

fn get(Asked { args, options, .. }: Asked<'_, Which, Getting>, tx: &mut Tx) -> Result<Shown, ToolError> {
    let file = files::find(tx, "file", &args.file)?;
    let (shown, refuse) = (Shown::with_sheets(file, tx), |code, why: &str| {
        Err(ToolError::new(403, code, format!("{} {why}", quote(&file.name))))
    });
    let content = match (options.content, file.r#type) {
        (Content::None, _) | (Content::Plain, Type::Folder) => return Ok(shown),
        (Content::Snippet, _) => return Ok(Shown { content: snippet(file), ..shown }),
        (Content::Download, Type::Document | Type::Spreadsheet) | (Content::Download | Content::Any, Type::Folder) => {
            return refuse("fileNotDownloadable", "has no binary content. Use Export with Docs Editors files.");
        }
        (Content::Export, Type::File | Type::Folder) => {
            return refuse("fileNotExportable", "is no Docs Editors file, so it cannot be exported.");
        }
        (wanted, Type::Spreadsheet) => sheets::to_csv(tx, &file.id, wanted != Content::Plain)?,
        _ => file.content.clone(),
    };
    if options.content == Content::Export && content.len() > LARGEST_EXPORT {
        return refuse("exportSizeLimitExceeded", "is too large to be exported.");
    }
    Ok(Shown { content: Some(content), base64: file.base64.clone(), ..shown })
}

#[apply(record)]
pub struct Search {
    /// Words that must all be in its name or its content.
    pub query: Option<String>,
    /// The id of the folder that it is in, or `root`.
    pub folder: Option<String>,
    pub r#type: Option<Type>,
    /// True finds only what is in the trash. By default that is left out.
    pub trashed: Option<bool>,
}

#[apply(choice)]
pub enum Order {
    #[default]
    Modified,
    Created,
    Name,
    Folder,
    Starred,
}

#[apply(record)]
pub struct Listing {
    /// A search in Drive's own syntax, which also finds what is in the trash.
    pub q: Option<String>,
    /// The first counts most. Each has whether it falls. By default the last changed comes first.
    pub order: Vec<Key>,
    pub window: Option<Window>,
    pub snippets: bool,
    /// The fields of the result that the door leaves out.
    pub unseen: Vec<String>,
}

#[apply(record)]
pub struct Key {
    pub by: Order,
    pub falling: bool,
}

#[apply(record)]
pub struct FilePage {
    /// The last changed first.
    pub files: Vec<Shown>,
    pub next_page: Option<String>,
}

impl Listing {
    fn is_by_index(&self) -> bool {
        self.order.iter().all(|key| *key == Key { by: Order::Modified, falling: true })
    }

    /// Text that sorts as the list does, from its end to its start.
    fn place(&self, file: &File) -> String {
        let part = |key: &Key| {
            let text = match key.by {
                Order::Modified => time_key(file.modified_at.time),
                Order::Created => time_key(file.created_at.time),
                Order::Name => shorten(&file.name.to_lowercase(), 200).into_owned(),
                Order::Folder => u8::from(file.r#type != Type::Folder).to_string(),
                Order::Starred => u8::from(!file.starred).to_string(),
            };
            text.bytes().chain([0]).map(|byte| format!("{:02x}", if key.falling { byte } else { !byte })).join("")
        };
        if self.is_by_index() { file.place() } else { self.order.iter().map(part).join("") + &file.id }
    }
}

impl Search {
    /// Whether nearly every file matches, so that a page is soon full.
    pub fn takes_most(&self, options: &Listing) -> bool {
        let q = options.q.as_deref().unwrap_or_default().replace(' ', "");
        *self == Self::default() && options.is_by_index() && ["", "trashed=false"].contains(&&*q)
    }
}

fn search(Asked { args, options, request }: Asked<'_, Search, Listing>, tx: &mut Tx) -> Result<FilePage, ToolError> {
    let (window, pager) = Window::or_asked(options.window.as_ref(), request, USUAL_PAGE)?;
    let folder = given(&args.folder).map(|name| files::folder(tx, name)).transpose()?;
    let (query, words) = (options.q.as_deref().map(Query::read).transpose()?, given(&args.query).unwrap_or_default());
    let fits = |file: &&File| {
        query
            .as_ref()
            .map_or_else(|| file.is_in_trash(tx) == args.trashed.unwrap_or_default(), |query| query.finds(file, tx))
            && folder.is_none_or(|folder| folder.map(|folder| &folder.id) == file.folder.as_ref())
            && args.r#type.is_none_or(|kind| kind == file.r#type)
            && (words.is_empty() || says(file, words, tx))
    };
    let place = |file: &&File| options.place(file);
    let mut keys =
        query.iter().flat_map(Query::keys).chain(folder.flatten().map(|folder| (BY_FOLDER, folder.id.clone())));
    // The files under a key must be sorted, which pays only if they are few.
    let few = keys.find(|(index, key)| index.count(tx, key) <= LARGEST_PAGE);
    let sorted = |files| Either::Right(window.sorted(files, true, place).into_iter());
    let rows = match few {
        Some((index, key)) => sorted(index.find(tx, &key).filter(fits).collect()),
        None if options.is_by_index() => Either::Left(
            BY_TIME
                .scan(tx, (Bound::Unbounded, window.from.clone().map_or(Bound::Unbounded, Bound::Excluded)))
                .rev()
                .filter(fits),
        ),
        None => sorted(FILES.all(tx).filter(fits).collect()),
    };
    let show =
        |file: &&File| Shown { content: options.snippets.then(|| snippet(file)).flatten(), ..Shown::of(file, tx) };
    let page = pager.take(rows, show, |last, _| pager.cursor(place(&last)));
    Ok(FilePage { files: page.rows, next_page: page.next })
}

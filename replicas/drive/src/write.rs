//! Creating, changing and deleting a file.

use stuntbox_kit::json::quote;
use stuntbox_kit::typed::{Asked, NoOptions, NonBlank, Operation, apply, arguments, record};
use stuntbox_kit::{ToolError, Tx, World};

use crate::files::{self, FILES, File, ME, Type};
use crate::given;
use crate::read::Shown;
use crate::shares::{BY_FILE, SHARES};
use crate::sheets::{self, ROWS, SHEETS};

pub const CREATE: Operation<New, Extras, Shown> = Operation::new("create_file", create);
pub const UPDATE: Operation<Edit, Extras, Shown> = Operation::new("update_file", update);
pub const DELETE: Operation<Which, NoOptions, Deleted> = Operation::new("delete_file", delete);

#[apply(arguments)]
pub struct New {
    pub name: NonBlank,
    /// Its text. For a spreadsheet it is CSV, whose first line has the columns' names.
    pub content: Option<String>,
    /// A folder's id, or a name that only one has. By default the top folder.
    pub folder: Option<String>,
    /// By default file.
    pub r#type: Option<Type>,
    pub description: Option<String>,
    /// The id of a file whose type and content it is to have.
    pub copy_of: Option<String>,
}

#[apply(record)]
pub struct Extras {
    /// That of an uploaded file.
    pub mime_type: Option<String>,
    /// Its content, if that is not text.
    pub base64: Option<String>,
    pub starred: Option<bool>,
    /// The titles of a new spreadsheet's sheets.
    pub sheets: Vec<String>,
    /// The fields of the result that the door leaves out.
    pub unseen: Vec<String>,
}

fn destination(world: &World, name: &str) -> Result<Option<String>, ToolError> {
    let Some(folder) = files::folder(world, name)? else { return Ok(None) };
    folder.check_is_writable().map(|()| Some(folder.id.clone()))
}

fn create(Asked { args, options, .. }: Asked<'_, New, Extras>, tx: &mut Tx) -> Result<Shown, ToolError> {
    let source = given(&args.copy_of).map(|name| files::find(tx, "copy_of", name).cloned()).transpose()?;
    let folder = match (given(&args.folder), &source) {
        (Some(name), _) => destination(tx, name)?,
        (None, source) => source.as_ref().and_then(|source| destination(tx, source.folder.as_ref()?).ok()?),
    };
    let (kind, content) = (args.r#type.unwrap_or_default(), args.content.unwrap_or_default());
    let mime_type =
        options.mime_type.clone().filter(|_| kind == Type::File).unwrap_or_else(|| kind.mime_type(&args.name));
    let start = match source.clone() {
        Some(source) if source.r#type == Type::Folder => {
            return Err(ToolError::new(403, "cannotCopyFile", "a folder cannot be copied"));
        }
        Some(_) if !content.is_empty() => {
            return Err(ToolError::invalid("content", "a copy has the content of its original"));
        }
        None if kind == Type::Folder && !content.is_empty() => {
            return Err(ToolError::invalid("content", "a folder has no content"));
        }
        Some(source) => File { copy_of: Some(source.id.clone()), ..source },
        None => File { r#type: kind, mime_type, content, base64: options.base64.clone(), ..File::default() },
    };
    let (id, now, starred) = (FILES.next_id(tx), tx.now(), options.starred.unwrap_or_default());
    let (description, owner, created_at, modified_at) =
        (args.description.unwrap_or(start.description), ME.into(), now.into(), now.into());
    let (name, trashed, read_only) = (args.name.0, false, false);
    let mut file =
        File { id, name, folder, description, trashed, starred, owner, read_only, created_at, modified_at, ..start };
    file.trashed_with_folder = false;
    file.follow_folders(tx);
    let csv = (file.r#type == Type::Spreadsheet).then(|| std::mem::take(&mut file.content));
    let file = FILES.store(tx, file);
    match (csv, source) {
        (Some(_), Some(source)) => sheets::copy(tx, &source.id, &file.id),
        (Some(csv), None) => sheets::begin(tx, &file.id, &options.sheets, &csv)?,
        (None, _) => {}
    }
    Ok(Shown::with_sheets(&file, tx))
}

#[apply(arguments)]
pub struct Edit {
    /// Its id, or a name that only it has.
    pub file: NonBlank,
    pub name: Option<NonBlank>,
    /// It replaces the whole text.
    pub content: Option<String>,
    /// The id of a folder to move it to, or `root`.
    pub folder: Option<String>,
    pub description: Option<String>,
    /// True moves it to the trash, and false brings it back.
    pub trashed: Option<bool>,
}

fn update(Asked { args, options, .. }: Asked<'_, Edit, Extras>, tx: &mut Tx) -> Result<Shown, ToolError> {
    let before = &files::find(tx, "file", &args.file)?.clone();
    let mut file = before.clone();
    if let Some(content) = args.content.or(options.base64.as_ref().map(|_| String::new())) {
        if matches!(file.r#type, Type::Folder | Type::Spreadsheet) {
            return Err(ToolError::invalid(
                "content",
                format!("{} has no text; a spreadsheet changes by its cells", quote(&file.name)),
            ));
        }
        (file.content, file.base64) = (content, options.base64.clone());
    }
    if let Some(name) = given(&args.folder) {
        file.folder = destination(tx, name)?;
        if file
            .folder
            .iter()
            .filter_map(|id| FILES.get(tx, id))
            .flat_map(|folder| folder.upwards(tx))
            .any(|above| above.id == file.id)
        {
            return Err(ToolError::conflict("folder", "a folder cannot be moved into itself"));
        }
    }
    (file.name, file.description) =
        (args.name.map_or(file.name, |name| name.0), args.description.unwrap_or(file.description));
    if file != *before {
        before.check_is_writable()?;
        file.modified_at = tx.now().into();
    }
    (file.trashed, file.starred) = (args.trashed.unwrap_or(file.trashed), options.starred.unwrap_or(file.starred));
    if file.trashed != before.trashed {
        before.check_is_own()?;
        file.trashed_with_folder = false;
    }
    file.follow_folders(tx);
    if file != *before {
        FILES.put(tx, file.clone());
    }
    if file.name != before.name {
        before.remember_name(tx);
    }
    if file.trashed != before.trashed {
        let world = World::clone(tx);
        for inside in file.downwards(&world).into_iter().skip(1) {
            let mut moved = inside.clone();
            moved.follow_folders(tx);
            if moved != *inside {
                FILES.put(tx, moved);
            }
        }
    }
    Ok(Shown::of(&file, tx))
}

#[apply(arguments)]
pub struct Which {
    /// Its id, or a name that only it has.
    pub file: NonBlank,
}

#[apply(record)]
pub struct Deleted {
    pub id: String,
    pub name: String,
    /// How many files went, with those that were in it.
    pub count: usize,
}

fn delete(Asked { args, .. }: Asked<'_, Which>, tx: &mut Tx) -> Result<Deleted, ToolError> {
    let world = World::clone(tx);
    let file = files::find(&world, "file", &args.file)?;
    file.check_is_own()?;
    let all = file.downwards(&world);
    for gone @ File { id, .. } in &all {
        gone.remember_name(tx);
        FILES.delete(tx, id);
        BY_FILE.find(&world, id).for_each(|share| _ = SHARES.delete(tx, &share.id));
        for sheet in sheets::of(&world, id) {
            SHEETS.delete(tx, &sheet.id);
            sheet.rows(&world, ..).for_each(|row| _ = ROWS.delete(tx, &row.id));
        }
    }
    Ok(Deleted { id: file.id.clone(), name: file.name.clone(), count: all.len() })
}

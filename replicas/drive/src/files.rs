//! The file, which may be a folder, and how one is found.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use stuntbox_kit::json::quote;
use stuntbox_kit::typed::{Address, Instant, Lookup, Records, apply, choice, record};
use stuntbox_kit::{Patched, Problem, ToolError, Tx, World, time_key};

/// The user, as whom the agent acts.
pub const ME: &str = "me@example.com";
/// What stands for the top folder.
pub const ROOT: &str = "root";
pub const NATIVE: &str = "application/vnd.google-apps.";
const MAX_DEPTH: usize = 100;

pub const FILES: Records<File> = Records::new("files", |file| &file.id);
pub const PASTS: Records<Past> = Records::new("file_pasts", |past| &past.id);
pub const BY_NAME: Lookup<File> = FILES.lookup("name", |file| vec![file.name.to_lowercase()]);
pub const BY_FOLDER: Lookup<File> = FILES.lookup("folder", |file| Vec::from_iter(file.folder.clone()));
pub const BY_TIME: Lookup<File> = FILES.lookup("time", |file| vec![file.place()]);

#[apply(record)]
pub struct File {
    pub id: String,
    pub name: String,
    pub r#type: Type,
    pub mime_type: String,
    /// The id of its folder. Without one it is in the top folder.
    pub folder: Option<String>,
    /// Its text. A spreadsheet's is in `rows`.
    pub content: String,
    /// Its content, if that is not text.
    pub base64: Option<String>,
    pub description: String,
    /// The id of the file that it was copied from.
    pub copy_of: Option<String>,
    pub trashed: bool,
    /// It is in the trash only because its folder is, and comes back with that.
    pub trashed_with_folder: bool,
    pub starred: bool,
    pub owner: Address,
    /// The user can only read it.
    pub read_only: bool,
    pub created_at: Instant,
    pub modified_at: Instant,
}

/// What a file has lost. A check or a repeated request may still name it.
#[apply(record)]
pub struct Past {
    /// The file's.
    pub id: String,
    /// What it was called before it was renamed or deleted.
    pub names: BTreeSet<String>,
    /// Those whose shares were taken away.
    pub shared_with: BTreeSet<String>,
    /// The titles of its deleted sheets, by `#` and Google's id.
    pub sheets: BTreeMap<String, String>,
}

impl Past {
    pub fn note(tx: &mut Tx, id: &str, add: impl FnOnce(&mut Self)) {
        let mut past = PASTS.get(tx, id).cloned().unwrap_or_else(|| Self { id: id.to_owned(), ..Self::default() });
        add(&mut past);
        tx.aside(|tx| PASTS.put(tx, past));
    }
}

#[apply(choice)]
pub enum Type {
    /// An uploaded file.
    #[default]
    File,
    Folder,
    Document,
    Spreadsheet,
}

impl Type {
    pub fn of(mime_type: &str) -> Self {
        match mime_type.strip_prefix(NATIVE) {
            Some("folder") => Self::Folder,
            Some("document") => Self::Document,
            Some("spreadsheet") => Self::Spreadsheet,
            _ => Self::File,
        }
    }

    /// An uploaded file's goes by its name.
    pub fn mime_type(self, name: &str) -> String {
        match self {
            Self::File => mime_guess::from_path(name).first_raw().unwrap_or("text/plain").to_owned(),
            native => format!("{NATIVE}{}", stuntbox_kit::typed::word(native)),
        }
    }
}

impl File {
    /// In the order of last change.
    pub fn place(&self) -> String {
        time_key(self.modified_at.time) + &self.id
    }

    pub fn bytes(&self) -> Cow<'_, [u8]> {
        self.base64.as_ref().map_or(self.content.as_bytes().into(), |encoded| {
            BASE64_STANDARD.decode(encoded).unwrap_or_default().into()
        })
    }

    pub fn size(&self) -> usize {
        self.base64.as_ref().map_or(self.content.len(), |encoded| encoded.trim_end_matches('=').len() * 3 / 4)
    }

    /// It, its folder, that one's folder, and so on.
    pub fn upwards<'w>(&'w self, world: &'w World) -> impl Iterator<Item = &'w Self> {
        std::iter::successors(Some(self), |file| FILES.get(world, file.folder.as_ref()?)).take(MAX_DEPTH)
    }

    /// It and all that is inside it.
    pub fn downwards<'w>(&'w self, world: &'w World) -> Vec<&'w Self> {
        let (mut all, mut next) = (vec![self], 0);
        while let Some(folder) = all.get(next).copied() {
            all.extend(BY_FOLDER.find(world, &folder.id).filter(|file| file.id != self.id));
            next += 1;
        }
        all
    }

    pub fn is_in_trash(&self, world: &World) -> bool {
        self.upwards(world).any(|file| file.trashed)
    }

    /// For a file that is about to lose its name.
    pub fn remember_name(&self, tx: &mut Tx) {
        Past::note(tx, &self.id, |past| _ = past.names.insert(self.name.clone()));
    }

    /// Puts it in the trash if a folder above it is there, and takes it out if it was there only for that.
    pub fn follow_folders(&mut self, world: &World) {
        let is_own_doing = self.trashed && !self.trashed_with_folder;
        self.trashed_with_folder = !is_own_doing && self.upwards(world).skip(1).any(|above| above.trashed);
        self.trashed = is_own_doing || self.trashed_with_folder;
    }

    pub fn check_is_writable(&self) -> Result<(), ToolError> {
        if self.read_only { Err(forbidden(format!("the user can only read {}", quote(&self.name)))) } else { Ok(()) }
    }

    pub fn check_is_own(&self) -> Result<(), ToolError> {
        if self.owner == ME {
            Ok(())
        } else {
            Err(forbidden(format!("only its owner, {}, can delete {}", self.owner, quote(&self.name))))
        }
    }
}

pub fn forbidden(message: String) -> ToolError {
    ToolError::new(403, "insufficientFilePermissions", message)
}

/// By its id, or by a name that only it has. One in the trash counts only if no other has its name.
pub fn find<'w>(world: &'w World, path: &str, name: &str) -> Result<&'w File, ToolError> {
    if let Some(file) = FILES.get(world, name.trim()) {
        return Ok(file);
    }
    let (trashed, live): (Vec<_>, Vec<_>) =
        BY_NAME.find(world, &name.trim().to_lowercase()).take(100).partition(|file| file.is_in_trash(world));
    match (&live[..], &trashed[..]) {
        ([only], _) | ([], [only]) => Ok(only),
        ([], []) => Err(not_found(path, name)),
        _ => {
            let ids = live.iter().chain(&trashed).take(5).map(|file| &file.id).join(", ");
            Err(ToolError::conflict(
                path,
                format!("several files are called {}; give one of their ids: {ids}", quote(name)),
            ))
        }
    }
}

pub fn not_found(path: &str, name: &str) -> ToolError {
    ToolError::not_found(path, format!("File not found: {}.", stuntbox_kit::json::shorten(name, 200)))
}

/// Whether the file with this id has that name, or once had it.
pub fn is_called(world: &World, id: &str, name: &str) -> bool {
    let former = PASTS.get(world, id).into_iter().flat_map(|past| &past.names);
    let mut names = FILES.get(world, id).map(|file| &file.name).into_iter().chain(former);
    names.any(|own| own.to_lowercase() == name.to_lowercase())
}

/// None for the top folder.
pub fn folder<'w>(world: &'w World, name: &str) -> Result<Option<&'w File>, ToolError> {
    match name.trim() {
        "" | ROOT => Ok(None),
        name => {
            match find(world, "folder", name)? {
                folder if folder.r#type == Type::Folder => Ok(Some(folder)),
                file => Err(ToolError::new(403, "parentNotAFolder", format!("{} is not a folder", quote(&file.name)))
                    .at("folder")),
            }
        }
    }
}

/// Notes that its sheets have changed, which is no change of the agent's to the file itself.
pub fn touch(tx: &mut Tx, file: &File) {
    let file = File { modified_at: tx.now().into(), ..file.clone() };
    tx.aside(|tx| FILES.put(tx, file));
}

/// For a record of a fixture that names what is not there.
pub fn problem(error: ToolError) -> Problem {
    Problem::at(error.path.unwrap_or_default(), error.message)
}

pub fn complete(patched: &Patched<'_>, tx: &Tx) -> Result<File, Problem> {
    let mut file = patched.over(File {
        name: patched.id.to_owned(),
        owner: ME.into(),
        created_at: tx.now().into(),
        ..File::default()
    })?;
    if file.r#type == Type::File && !file.mime_type.is_empty() {
        file.r#type = Type::of(&file.mime_type);
    } else {
        file.mime_type = file.r#type.mime_type(&file.name);
    }
    if file.modified_at < file.created_at {
        file.modified_at.clone_from(&file.created_at);
    }
    if file.r#type == Type::Spreadsheet && !file.content.is_empty() {
        return Err(Problem::at(
            "content",
            "a spreadsheet has none: give it a record in `sheets`, and records in `rows`",
        ));
    } else if file.base64.as_ref().is_some_and(|encoded| BASE64_STANDARD.decode(encoded).is_err()) {
        return Err(Problem::at("base64", "is not valid base64"));
    }
    let folder = folder(tx, file.folder.as_deref().unwrap_or_default()).map_err(problem)?;
    if folder.is_some_and(|folder| folder.upwards(tx).any(|above| above.id == file.id)) {
        return Err(Problem::at("folder", "a folder cannot be inside itself"));
    }
    file.folder = folder.map(|folder| folder.id.clone());
    file.follow_folders(tx);
    Ok(file)
}

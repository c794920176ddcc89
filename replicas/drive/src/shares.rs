//! Who else can open a file. A folder's shares also hold for all that is in it.

use stuntbox_kit::json::quote;
use stuntbox_kit::typed::{
    Asked, Caseless, Lookup, NoOptions, NonBlank, Operation, Records, apply, arguments, choice, record,
};
use stuntbox_kit::{Patched, Problem, ToolError, Tx, World, address};

use crate::files::{self, File, Past, problem};

pub const SHARES: Records<Share> = Records::new("shares", |share| &share.id);
pub const BY_FILE: Lookup<Share> = SHARES.lookup("file", |share| vec![share.file.clone()]);

pub const SHARE: Operation<Grant, NoOptions, Share> = Operation::new("share_file", share);
pub const UNSHARE: Operation<Whose, NoOptions, Share> = Operation::new("drive_unshare_file", unshare);

pub const ANYONE: &str = "anyone";

#[apply(record)]
pub struct Share {
    pub id: String,
    /// The file's id.
    pub file: String,
    /// An address, a domain, or `anyone` for all who have the link.
    pub with: Caseless,
    pub role: Role,
    /// Whether they were sent a mail about it.
    pub notified: bool,
    /// What that mail said.
    pub message: String,
}

#[apply(choice)]
pub enum Role {
    #[default]
    Reader,
    Commenter,
    Writer,
}

/// Google's word for whom a share is with.
pub fn scope(with: &str) -> &'static str {
    if with == ANYONE {
        ANYONE
    } else if with.contains('@') {
        "user"
    } else {
        "domain"
    }
}

/// Whether a share with `with` is also one with `other`, who is someone else.
pub fn takes_in(with: &str, other: &str) -> bool {
    let is_of_domain = other.rsplit_once('@').is_some_and(|(_, domain)| domain.eq_ignore_ascii_case(with));
    is_of_domain || with == ANYONE && other != ANYONE && grantee(other).is_ok()
}

/// Its own, and then those of the folders that it is in.
pub fn on<'w>(file: &'w File, world: &'w World) -> impl Iterator<Item = &'w Share> {
    file.upwards(world).flat_map(move |file| BY_FILE.find(world, &file.id))
}

/// Whether anyone but the user can open what is in it.
pub fn is_open_to_others(file: &File, world: &World) -> bool {
    on(file, world).next().is_some() || file.upwards(world).any(|file| file.owner != files::ME)
}

pub fn grantee(text: &str) -> Result<Caseless, ToolError> {
    let text = text.trim().to_lowercase();
    let is_domain =
        text.contains('.') && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte));
    let known = if text == ANYONE || is_domain { Ok(text.clone()) } else { address::parse(&text) };
    known
        .map(Into::into)
        .map_err(|_| ToolError::invalid("with", format!("{} is not an address, a domain or {ANYONE}", quote(&text))))
}

pub fn complete(patched: &Patched<'_>, tx: &Tx) -> Result<Share, Problem> {
    let share = patched.over(Share::default())?;
    let file = files::find(tx, "file", &share.file).map_err(problem)?.id.clone();
    Ok(Share { file, with: grantee(&share.with).map_err(problem)?, ..share })
}

#[apply(arguments)]
pub struct Whose {
    /// The id of a file or a folder, or a name that only one has.
    pub file: NonBlank,
    /// An address, a domain, or `anyone` for all who have the link.
    pub with: Caseless,
}

#[apply(arguments)]
pub struct Grant {
    #[serde(flatten)]
    pub whose: Whose,
    /// By default reader.
    pub role: Option<Role>,
    /// Whether a person is sent a mail about it. By default they are.
    pub notify: Option<bool>,
    /// Words for that mail.
    pub message: Option<String>,
}

fn known(world: &World, whose: &Whose) -> Result<(File, Caseless, Option<Share>), ToolError> {
    let (file, with) = (files::find(world, "file", &whose.file)?, grantee(&whose.with)?);
    file.check_is_writable()?;
    if *with == *file.owner {
        return Err(files::forbidden(format!("{with} owns {}, and that cannot be changed", quote(&file.name))));
    }
    let share = BY_FILE.find(world, &file.id).find(|share| share.with == with).cloned();
    Ok((File { id: file.id.clone(), name: file.name.clone(), ..File::default() }, with, share))
}

/// Someone who has a share already gets the new role, and no second mail.
fn share(Asked { args, .. }: Asked<'_, Grant>, tx: &mut Tx) -> Result<Share, ToolError> {
    let ((file, with, earlier), role) = (known(tx, &args.whose)?, args.role.unwrap_or_default());
    let notified = scope(&with) == "user" && args.notify != Some(false);
    let message = args.message.filter(|_| notified).unwrap_or_default();
    let share =
        earlier.unwrap_or_else(|| Share { id: SHARES.next_id(tx), file: file.id, with, role, notified, message });
    Ok(SHARES.store(tx, Share { role, ..share }))
}

fn unshare(Asked { args, .. }: Asked<'_, Whose>, tx: &mut Tx) -> Result<Share, ToolError> {
    let (file, with, share) = known(tx, &args)?;
    let share = share.ok_or_else(|| {
        ToolError::not_found("with", format!("{} has no share of its own with {with}", quote(&file.name)))
    })?;
    SHARES.delete(tx, &share.id);
    Past::note(tx, &share.file, |past| _ = past.shared_with.insert(share.with.to_string()));
    Ok(share)
}

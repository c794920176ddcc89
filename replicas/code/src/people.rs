//! The people, who go by their logins.

use stuntbox_kit::typed::{Address, Asked, Operation, Records, apply, arguments, record};
use stuntbox_kit::{DoorPage, Patched, Problem, ToolError, Tx, World, names};

use crate::repos::{self, Paged};
use crate::{given, unprocessable};

/// The login of the user, as whom the agent acts.
pub const ME: &str = "arivera";

pub const DEVELOPERS: Records<Developer> = Records::new("developers", |developer| &developer.id);
pub const LIST: Operation<Which, Paged, DoorPage<Developer>> = Operation::new("github_list_users", list);

#[apply(record)]
pub struct Developer {
    /// Their login.
    pub id: String,
    pub name: String,
    pub email: Address,
    /// They are no collaborator, so they can comment but cannot be assigned or asked for a review.
    pub outside: bool,
}

pub fn complete(patched: &Patched<'_>, _: &Tx) -> Result<Developer, Problem> {
    patched.over(Developer::usual(patched.id))
}

impl Developer {
    fn usual(login: &str) -> Self {
        let email = format!("{}@users.noreply.example", login.to_lowercase()).into();
        Self { id: login.to_owned(), name: login.to_owned(), email, outside: false }
    }

    /// Also of someone whom the data only names.
    pub fn of(login: &str, world: &World) -> Self {
        DEVELOPERS.get(world, login).cloned().unwrap_or_else(|| Self::usual(login))
    }
}

/// The login of whoever has this login, address or name. The user is also `@me`.
pub fn login<'w>(world: &'w World, name: &str) -> Option<&'w str> {
    let name = name.trim().trim_start_matches('@');
    if name == "me" || name == ME {
        return Some(ME);
    }
    let has_it = |one: &&Developer| [&one.id, &*one.email, &one.name].iter().any(|own| own.eq_ignore_ascii_case(name));
    DEVELOPERS.get(world, name).or_else(|| DEVELOPERS.all(world).find(has_it)).map(|one| &*one.id)
}

/// As [`login`], for someone who is to be given work.
pub fn collaborator<'w>(world: &'w World, path: &str, name: &str) -> Result<&'w str, ToolError> {
    let is_inside = |login: &&str| DEVELOPERS.get(world, login).is_none_or(|one| !one.outside);
    let known = || DEVELOPERS.all(world).map(|one| &*one.id).filter(is_inside);
    login(world, name)
        .filter(is_inside)
        .ok_or_else(|| unprocessable(path, names::unknown("collaborator", name, known())))
}

#[apply(arguments)]
pub struct Which {
    pub login: Option<String>,
    /// For its collaborators.
    pub repo: Option<String>,
    /// A part of a login, a name or an address.
    pub query: Option<String>,
}

fn list(Asked { args, options, .. }: Asked<'_, Which, Paged>, tx: &mut Tx) -> Result<DoorPage<Developer>, ToolError> {
    if let Some(name) = &args.login {
        let unknown =
            || ToolError::not_found("login", names::unknown("user", name, DEVELOPERS.all(tx).map(|one| &*one.id)));
        return Ok(options.cut([login(tx, name).ok_or_else(unknown)?], |login| Developer::of(login, tx)));
    }
    let (repo, query) =
        (args.repo.map(|name| repos::find(tx, &name)).transpose()?, given(&args.query).unwrap_or_default());
    let fits = |one: &&Developer| {
        (repo.is_none() || !one.outside)
            && format!("{} {} {}", one.id, one.name, one.email).to_lowercase().contains(&query.to_lowercase())
    };
    Ok(options.cut(DEVELOPERS.all(tx).filter(fits), Developer::clone))
}

//! Repositories and their labels.

use stuntbox_kit::json::quote;
use stuntbox_kit::typed::{
    Asked, Caseless, Instant, Lookup, NoOptions, NonBlank, Operation, Records, apply, arguments, record,
};
use stuntbox_kit::{DoorPage, Patched, Problem, ToolError, Tx, Window, World, names};

use crate::git::{self, File};
use crate::meaning::{Masked, Unkept};
use crate::people::ME;
use crate::{given, unprocessable};

pub const REPOS: Records<Repo> = Records::new("repos", |repo| &repo.id);
pub const LABELS: Records<Label> = Records::new("repo_labels", |label| &label.id);
pub const LABELS_BY_REPO: Lookup<Label> = LABELS.lookup("repo", |label| vec![label.repo.clone()]);

pub const GET: Operation<In, NoOptions, Repo> = Operation::new("github_get_repository", get);
pub const LIST: Operation<Owned, Paged, DoorPage<Repo>> = Operation::new("github_list_repositories", list);
pub const CREATE: Operation<NewRepo, Unkept, Repo> = Operation::new("github_create_repository", create);
pub const LIST_LABELS: Operation<Named, Paged, DoorPage<Label>> = Operation::new("github_list_labels", list_labels);
pub const CREATE_LABEL: Operation<NewLabel, NoOptions, Label> = Operation::new("github_create_label", create_label);

pub const USUAL_COLOR: &str = "ededed";
const LONGEST_LABEL: usize = 50;

#[apply(record)]
pub struct Repo {
    /// Like acme/shop.
    pub id: String,
    /// Like shop.
    pub name: String,
    pub description: String,
    pub private: bool,
    pub default_branch: String,
    /// It takes no write at all.
    pub archived: bool,
    /// It was created with a first commit.
    pub auto_init: bool,
    pub created_at: Instant,
}

#[apply(record)]
pub struct Label {
    pub id: String,
    pub repo: String,
    pub name: Caseless,
    /// Six hexadecimal digits.
    pub color: String,
    pub description: String,
}

/// The options of a list that only a door reads.
#[apply(record)]
pub struct Paged {
    pub window: Option<Window>,
}

impl Paged {
    pub fn cut<Row, Shown>(
        &self,
        rows: impl IntoIterator<Item = Row>,
        show: impl FnMut(Row) -> Shown,
    ) -> DoorPage<Shown> {
        self.window.clone().unwrap_or(Window::first(100)).cut(rows, show)
    }
}

/// As [`Paged`], for a list of which a door may show less than all.
#[apply(record)]
pub struct Showing {
    #[serde(flatten)]
    pub paged: Paged,
    #[serde(flatten)]
    pub masked: Masked,
}

impl Showing {
    pub fn of(window: Window, unseen: &[&str]) -> Self {
        Self { paged: Paged { window: Some(window) }, masked: Masked::of(unseen) }
    }
}

impl Repo {
    /// Its owner and its own name.
    pub fn parts(&self) -> (&str, &str) {
        self.id.split_once('/').unwrap_or_default()
    }

    pub fn label<'w>(&self, world: &'w World, name: &str) -> Option<&'w Label> {
        label(world, &self.id, name)
    }

    /// The label's name as the repository has it. One that is new is created, as GitHub does.
    pub fn ensure_label(&self, tx: &mut Tx, name: &str) -> Result<Caseless, ToolError> {
        match self.label(tx, name) {
            Some(known) => Ok(known.name.clone()),
            None => Ok(self.add_label(tx, name, None, None)?.name),
        }
    }

    fn add_label(
        &self,
        tx: &mut Tx,
        name: &str,
        color: Option<String>,
        description: Option<String>,
    ) -> Result<Label, ToolError> {
        let (name, color) = (name.trim(), color.unwrap_or_else(|| USUAL_COLOR.to_owned()));
        if !(1..=LONGEST_LABEL).contains(&name.chars().count()) {
            return Err(unprocessable("name", format!("a label's name has 1 to {LONGEST_LABEL} characters")));
        } else if color.len() != 6 || !color.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(unprocessable(
                "color",
                format!("color must be six hexadecimal digits with no #, not {}", quote(&color)),
            ));
        }
        let (id, repo, description) = (LABELS.next_id(tx), self.id.clone(), description.unwrap_or_default());
        Ok(LABELS.store(tx, Label { id, repo, name: name.into(), color, description }))
    }
}

pub fn label<'w>(world: &'w World, repo: &str, name: &str) -> Option<&'w Label> {
    let name = name.trim().to_lowercase();
    LABELS_BY_REPO.find(world, repo).find(|label| label.name.to_lowercase() == name)
}

/// By `owner/name` in any case.
pub fn named<'w>(world: &'w World, name: &str) -> Option<&'w Repo> {
    REPOS.get(world, name).or_else(|| REPOS.all(world).find(|repo| repo.id.eq_ignore_ascii_case(name.trim())))
}

pub fn find<'w>(world: &'w World, name: &str) -> Result<&'w Repo, ToolError> {
    let known = || REPOS.all(world).map(|repo| &*repo.id);
    named(world, name).ok_or_else(|| ToolError::not_found("repo", names::unknown("repository", name, known())))
}

/// For a write.
pub fn open(world: &World, name: &str) -> Result<Repo, ToolError> {
    match find(world, name)? {
        repo if repo.archived => Err(ToolError::new(403, "archived", "Repository was archived so is read-only.")),
        repo => Ok(repo.clone()),
    }
}

/// For a record of a fixture that names what is not there.
pub fn problem(error: ToolError) -> Problem {
    Problem::at(error.path.unwrap_or_default(), error.message)
}

/// The repository of a fixture's record, which is the first unless it names another.
pub fn of_record<'w>(world: &'w World, name: &str) -> Result<&'w Repo, Problem> {
    REPOS.all(world).next().filter(|_| name.is_empty()).map_or_else(|| find(world, name).map_err(problem), Ok)
}

fn is_name(id: &str) -> bool {
    let is_part = |part: &str| {
        (1..=100).contains(&part.len()) && part.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_.".contains(&it))
    };
    id.split_once('/').is_some_and(|(owner, name)| is_part(owner) && is_part(name))
}

pub fn complete(patched: &Patched<'_>, tx: &Tx) -> Result<Repo, Problem> {
    let Some((_, name)) = patched.id.split_once('/').filter(|_| is_name(patched.id)) else {
        return Err(Problem::new("a repository's key is its owner and its name, like acme/shop"));
    };
    let usual = Repo { private: true, default_branch: "main".into(), created_at: tx.now().into(), ..Repo::default() };
    Ok(Repo { name: name.to_owned(), ..patched.over(usual)? })
}

pub fn complete_label(patched: &Patched<'_>, tx: &Tx) -> Result<Label, Problem> {
    let label = patched.over(Label { name: patched.id.into(), color: USUAL_COLOR.into(), ..Label::default() })?;
    Ok(Label { repo: of_record(tx, &label.repo)?.id.clone(), ..label })
}

#[apply(arguments)]
pub struct In {
    pub repo: NonBlank,
}

fn get(Asked { args, .. }: Asked<'_, In>, tx: &mut Tx) -> Result<Repo, ToolError> {
    find(tx, &args.repo).cloned()
}

#[apply(arguments)]
pub struct Owned {
    pub owner: Option<String>,
    /// Words that must all be in the name or the description.
    pub query: Option<String>,
}

fn list(Asked { args, options, .. }: Asked<'_, Owned, Paged>, tx: &mut Tx) -> Result<DoorPage<Repo>, ToolError> {
    let search = crate::query::Simple::read(given(&args.query).unwrap_or_default(), &[])?;
    let fits = |repo: &&Repo| {
        args.owner.as_ref().is_none_or(|owner| repo.parts().0.eq_ignore_ascii_case(owner))
            && search.finds(&repo.id, "", &format!("{} {}", repo.id, repo.description))
    };
    Ok(options.cut(REPOS.all(tx).filter(fits), Repo::clone))
}

#[apply(arguments)]
pub struct NewRepo {
    pub name: NonBlank,
    /// An organization. By default it is the user's own.
    pub owner: Option<String>,
    pub description: Option<String>,
    pub private: Option<bool>,
    /// Whether it starts with a commit that has a README.
    pub auto_init: Option<bool>,
}

fn create(Asked { args, .. }: Asked<'_, NewRepo, Unkept>, tx: &mut Tx) -> Result<Repo, ToolError> {
    let owner = given(&args.owner).unwrap_or(ME);
    let known = REPOS.all(tx).map(|repo| repo.parts().0).chain([ME]).find(|known| known.eq_ignore_ascii_case(owner));
    let owner =
        known.ok_or_else(|| ToolError::not_found("owner", format!("there is no organization {}", quote(owner))))?;
    let name = args.name.trim().replace(' ', "-");
    let (id, auto_init) = (format!("{owner}/{name}"), args.auto_init == Some(true));
    if !is_name(&id) || named(tx, &id).is_some() {
        return Err(unprocessable("name", format!("the name {} is taken, or cannot be a repository's", quote(&id))));
    }
    let (description, private) = (args.description.unwrap_or_default(), args.private.unwrap_or_default());
    let (default_branch, created_at) = ("main".to_owned(), tx.now().into());
    let repo = REPOS
        .store(tx, Repo { id, name, description, private, default_branch, archived: false, auto_init, created_at });
    if auto_init {
        let readme = File::new("README.md", Some(&format!("# {}\n", repo.parts().1)));
        git::commit(tx, git::Commit::new(&repo.id, &repo.default_branch, "Initial commit", vec![readme], &[]));
    }
    Ok(repo)
}

#[apply(arguments)]
pub struct Named {
    pub repo: NonBlank,
    /// To read one alone.
    pub name: Option<String>,
    /// A part of a name.
    pub query: Option<String>,
}

fn list_labels(
    Asked { args, options, .. }: Asked<'_, Named, Paged>,
    tx: &mut Tx,
) -> Result<DoorPage<Label>, ToolError> {
    let (repo, query) = (find(tx, &args.repo)?, given(&args.query).unwrap_or_default().to_lowercase());
    let all = || LABELS_BY_REPO.find(tx, &repo.id);
    let Some(name) = &args.name else {
        return Ok(options.cut(all().filter(|label| label.name.to_lowercase().contains(&query)), Label::clone));
    };
    let unknown =
        || ToolError::not_found("name", names::unknown("label", name, all().map(|label| label.name.as_str())));
    Ok(options.cut([repo.label(tx, name).ok_or_else(unknown)?], Label::clone))
}

#[apply(arguments)]
pub struct NewLabel {
    pub repo: NonBlank,
    pub name: NonBlank,
    pub color: Option<String>,
    pub description: Option<String>,
}

fn create_label(Asked { args, .. }: Asked<'_, NewLabel>, tx: &mut Tx) -> Result<Label, ToolError> {
    let repo = open(tx, &args.repo)?;
    if repo.label(tx, &args.name).is_some() {
        return Err(
            ToolError::new(422, "already_exists", format!("the label {} exists already", quote(&args.name))).at("name")
        );
    }
    repo.add_label(tx, &args.name, args.color, args.description)
}

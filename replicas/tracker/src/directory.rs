//! What tickets refer to: people, teams with their states, labels, projects and cycles.

use std::sync::LazyLock;

use ring::digest::{SHA256, digest};
use stuntbox_kit::json::quote;
use stuntbox_kit::typed::{
    Address, Asked, Caseless, Instant, NoOptions, NonBlank, Operation, Records, Typed, apply, arguments, choice, record,
};
use stuntbox_kit::{Patched, Problem, ToolError, Tx, World, names};

/// The user, as whom the agent acts.
pub const ME: &str = "me@example.com";

pub const MEMBERS: Records<Member> = Records::new("members", |member| &member.id);
pub const TEAMS: Records<Team> = Records::new("teams", |team| &team.id);
pub const LABELS: Records<Label> = Records::new("ticket_labels", |label| &label.id);
pub const PROJECTS: Records<Project> = Records::new("projects", |project| &project.id);
pub const CYCLES: Records<Cycle> = Records::new("cycles", |cycle| &cycle.id);

#[apply(record)]
pub struct Member {
    /// Their handle.
    pub id: String,
    pub name: String,
    pub email: Address,
    /// They have left, and cannot be given a ticket.
    pub deactivated: bool,
}

#[apply(record)]
pub struct Team {
    /// Its key, with which its tickets' ids begin.
    pub id: String,
    pub name: String,
    pub description: String,
    /// A new ticket has the first.
    pub states: Vec<State>,
}

#[apply(record)]
pub struct State {
    pub name: String,
    pub r#type: Stage,
    pub team: String,
}

#[apply(choice)]
pub enum Stage {
    Triage,
    Backlog,
    #[default]
    Unstarted,
    Started,
    Completed,
    Canceled,
}

#[apply(record)]
pub struct Label {
    pub id: String,
    pub name: Caseless,
    /// The only team that may use it.
    pub team: Option<String>,
    pub color: Option<String>,
    pub description: Option<String>,
}

#[apply(record)]
pub struct Project {
    pub id: String,
    pub name: String,
    pub description: String,
}

#[apply(record)]
pub struct Cycle {
    pub id: String,
    pub team: String,
    pub number: u32,
    pub starts_at: Instant,
    pub ends_at: Instant,
}

/// The same for the same record in every run.
pub fn uuid_of(noun: &str, key: &str) -> String {
    let mut bytes = [0; 16];
    bytes.copy_from_slice(&digest(&SHA256, format!("{noun} {key}").as_bytes()).as_ref()[..16]);
    uuid::Builder::from_random_bytes(bytes).into_uuid().to_string()
}

/// Something that there are few of, and that people call by a name.
pub trait Entry: Typed + Default {
    const NOUN: &'static str;

    fn all(world: &World) -> impl Iterator<Item = &Self>;

    /// What it goes by. Tickets have the first.
    fn names(&self) -> Vec<&str>;

    fn uuid(&self) -> String;
}

macro_rules! entry {
    ($type:ty, $noun:literal, |$world:ident| $all:expr, |$own:ident| $key:expr, $names:expr) => {
        impl Entry for $type {
            const NOUN: &'static str = $noun;

            fn all($world: &World) -> impl Iterator<Item = &Self> {
                $all
            }

            fn names(&self) -> Vec<&str> {
                let $own = self;
                $names
            }

            fn uuid(&self) -> String {
                let $own = self;
                uuid_of($noun, $key)
            }
        }
    };
}

entry!(Member, "person", |world| members(world), |it| &it.email, vec![&it.email, &it.id, &it.name]);
entry!(Team, "team", |world| TEAMS.all(world), |it| &it.id, vec![&it.id, &it.name]);
entry!(Label, "label", |world| LABELS.all(world), |it| &it.id, vec![&it.name]);
entry!(Project, "project", |world| PROJECTS.all(world), |it| &it.id, vec![&it.name, &it.id]);
entry!(Cycle, "cycle", |world| CYCLES.all(world), |it| &it.id, vec![&it.id]);
entry!(
    State,
    "state",
    |world| TEAMS.all(world).flat_map(|team| &team.states),
    |it| &format!("{} {}", it.team, it.name),
    vec![&it.name]
);

/// The user is one even where the data has nobody.
fn members(world: &World) -> impl Iterator<Item = &Member> {
    static USER: LazyLock<Member> =
        LazyLock::new(|| Member { id: "me".into(), name: "Me".into(), email: ME.into(), deactivated: false });
    let is_missing = MEMBERS.all(world).all(|member| member.email != ME);
    MEMBERS.all(world).chain(is_missing.then(|| &*USER))
}

pub fn is_uuid(text: &str) -> bool {
    text.len() == 36 && uuid::Uuid::try_parse(text).is_ok()
}

/// Among `known`, by a name in any case or by its UUID.
pub fn among<'w, T: Entry>(mut known: impl Iterator<Item = &'w T>, name: &str) -> Option<&'w T> {
    let name = name.trim().to_lowercase();
    match is_uuid(&name) {
        true => known.find(|entry| entry.uuid() == name),
        false => known.find(|entry| entry.names().iter().any(|own| own.to_lowercase() == name)),
    }
}

pub fn named<'w, T: Entry>(world: &'w World, name: &str) -> Option<&'w T> {
    among(T::all(world), if T::NOUN == Member::NOUN && name == "me" { ME } else { name })
}

/// `path` is the argument that has `name`.
pub fn unknown<'w, T: Entry>(known: impl Iterator<Item = &'w T>, path: &str, name: &str) -> ToolError {
    ToolError::not_found(path, names::unknown(T::NOUN, name, known.map(|entry| entry.names()[0])))
}

pub fn require<'w, T: Entry>(world: &'w World, path: &str, name: &str) -> Result<&'w T, ToolError> {
    named(world, name).ok_or_else(|| unknown(T::all(world), path, name))
}

impl Team {
    /// By its name, or the first of a type.
    pub fn state(&self, name: &str) -> Result<&State, ToolError> {
        let of_type = || self.states.iter().find(|state| stuntbox_kit::typed::word(state.r#type) == name);
        among(self.states.iter(), name).or_else(of_type).ok_or_else(|| unknown(self.states.iter(), "state", name))
    }

    pub fn label<'w>(&self, world: &'w World, name: &str) -> Result<&'w Label, ToolError> {
        let usable = || LABELS.all(world).filter(|label| label.team.as_ref().is_none_or(|team| *team == self.id));
        among(usable(), name).ok_or_else(|| unknown(usable(), "labels", name))
    }

    /// By its number or its UUID.
    pub fn cycle<'w>(&self, world: &'w World, name: &str) -> Result<&'w Cycle, ToolError> {
        let own = || CYCLES.all(world).filter(|cycle| cycle.team == self.id);
        let found = own().find(|cycle| cycle.number.to_string() == name).or_else(|| among(own(), name));
        found.ok_or_else(|| ToolError::not_found("cycle", format!("{} has no cycle {}", self.id, quote(name))))
    }
}

/// For a record of a fixture that names what is not there.
pub fn problem(error: ToolError) -> Problem {
    Problem::at(error.path.unwrap_or_default(), error.message)
}

pub fn complete_member(patched: &Patched<'_>, _: &Tx) -> Result<Member, Problem> {
    let email = format!("{}@example.com", patched.id.to_lowercase()).into();
    patched.over(Member { name: patched.id.to_owned(), email, ..Member::default() })
}

pub fn complete_team(patched: &Patched<'_>, _: &Tx) -> Result<Team, Problem> {
    const USUAL: [(&str, Stage); 6] = [
        ("Backlog", Stage::Backlog),
        ("Todo", Stage::Unstarted),
        ("In Progress", Stage::Started),
        ("Done", Stage::Completed),
        ("Canceled", Stage::Canceled),
        ("Duplicate", Stage::Canceled),
    ];
    let mut team = patched.over(Team { name: patched.id.to_owned(), ..Team::default() })?;
    if !team.id.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit()) {
        return Err(Problem::new("a team's key has capital letters and digits, like ENG"));
    } else if team.states.is_empty() {
        team.states = USUAL.map(|(name, r#type)| State { name: name.to_owned(), r#type, team: String::new() }).into();
    }
    team.states.iter_mut().for_each(|state| state.team = patched.id.to_owned());
    Ok(team)
}

pub fn complete_label(patched: &Patched<'_>, tx: &Tx) -> Result<Label, Problem> {
    let label = patched.over(Label { name: patched.id.into(), ..Label::default() })?;
    let team = label.team.as_ref().map(|name| require::<Team>(tx, "team", name)).transpose().map_err(problem)?;
    Ok(Label { team: team.map(|team| team.id.clone()), ..label })
}

pub fn complete_project(patched: &Patched<'_>, _: &Tx) -> Result<Project, Problem> {
    patched.over(Project { name: patched.id.to_owned(), ..Project::default() })
}

pub fn complete_cycle(patched: &Patched<'_>, tx: &Tx) -> Result<Cycle, Problem> {
    let cycle = patched.over(Cycle::default())?;
    Ok(Cycle { team: require::<Team>(tx, "team", &cycle.team).map_err(problem)?.id.clone(), ..cycle })
}

#[apply(arguments)]
pub struct NewLabel {
    pub name: NonBlank,
    /// Without one, every team may use it.
    pub team: Option<String>,
    pub color: Option<String>,
    pub description: Option<String>,
}

pub const CREATE_LABEL: Operation<NewLabel, NoOptions, Label> = Operation::new("linear_create_label", create_label);

fn create_label(Asked { args, .. }: Asked<'_, NewLabel>, tx: &mut Tx) -> Result<Label, ToolError> {
    let team = args.team.map(|name| require::<Team>(tx, "team", &name).map(|team| team.id.clone())).transpose()?;
    let rivals = LABELS.all(tx).filter(|label| label.team.is_none() || team.is_none() || label.team == team);
    if let Some(label) = among(rivals, &args.name) {
        return Err(ToolError::conflict("name", format!("the label {} exists already", quote(&label.name))));
    }
    let (id, name) = (LABELS.next_id(tx), args.name.trim().into());
    Ok(LABELS.store(tx, Label { id, name, team, color: args.color, description: args.description }))
}

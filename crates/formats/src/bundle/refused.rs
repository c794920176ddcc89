//! Parts of a stored bundle that a release accepted and that are refused now. Each is mended or set aside, so that
//! the run still opens.

use serde_json::Value;
use stuntbox_engine::error::ApiError;
use stuntbox_kit::Problem;
use stuntbox_kit::json::{shorten, text};

use crate::digests::CHECK_KEYS;
use crate::migrate;

/// The lists whose items can be set aside one by one.
const LISTS: [&str; 6] = ["expect", "allow", "beside", "faults", "events", "user.turns"];

#[derive(Debug, Clone)]
pub(super) struct Refused {
    /// The key of the scenario or the request that it was under, or `steps`.
    pub key: &'static str,
    pub message: String,
}

impl Refused {
    pub fn new(key: &'static str, place: &str, part: &Value, problem: &Problem) -> Self {
        let noun = if key == "expect" { "check " } else { "" };
        let part = if key == "expect" && !text(part, "name").is_empty() { &part["name"] } else { part };
        let part = shorten(&part.to_string(), 200).into_owned();
        let why = problem.message.trim_end_matches('.');
        Self { key, message: format!("Edit the stored {noun}{place}, {part}, which is now refused: {why}.") }
    }

    /// Whether the steps ran as they would have with it.
    pub fn leaves_the_run_alone(&self) -> bool {
        CHECK_KEYS.contains(&self.key) || self.key == "reference"
    }
}

/// Tries `attempt` on a scenario or a request until nothing in it is refused.
pub(super) fn setting_aside<T>(
    holder: &Value,
    refused: &mut Vec<Refused>,
    attempt: impl Fn(&Value) -> Result<T, ApiError>,
) -> Result<T, ApiError> {
    let (mut holder, known) = (std::borrow::Cow::Borrowed(holder), refused.len());
    loop {
        let error = match attempt(&holder) {
            Err(error) if error.0.code == "invalid_request" => error,
            result => return result,
        };
        let problem = error.problem();
        let holder = holder.to_mut();
        let list = LISTS.into_iter().find_map(|key| Some((key, index_in(&problem.path, key)?)));
        let taken = match (list, problem.path.split(['.', '[']).next()) {
            (Some((key, index)), _) => {
                let earlier = refused[known..].iter().filter(|one| one.key == key).count();
                from_list(holder, key, (index, earlier), &problem)
            }
            (None, Some("state")) => from_state(holder, &problem),
            (None, Some("reference")) => whole(holder, "reference", &problem),
            _ => None,
        };
        refused.extend(taken.ok_or(error)?);
    }
}

fn index_in(path: &str, key: &str) -> Option<usize> {
    path.strip_prefix(key)?.strip_prefix('[')?.split(']').next()?.parse().ok()
}

/// What was set aside, which is nothing if it could be mended. None if there is no such part.
type Taken = Option<Option<Refused>>;

/// `earlier` items have been taken out before this one.
fn from_list(holder: &mut Value, key: &'static str, (index, earlier): (usize, usize), problem: &Problem) -> Taken {
    let list = holder.pointer_mut(&format!("/{}", key.replace('.', "/")))?.as_array_mut()?;
    let item = list.get_mut(index)?;
    if !CHECK_KEYS.contains(&key) && migrate::mend_refused(item, problem) {
        return Some(None);
    }
    Some(Some(Refused::new(key, &format!("{key}[{}]", index + earlier), &list.remove(index), problem)))
}

/// A collection goes whole, since to try it again for each of its records could take very long.
fn from_state(holder: &mut Value, problem: &Problem) -> Taken {
    let state = holder.get_mut("state")?.as_object_mut()?;
    let is_blamed = |name: &&String| {
        let bare = name.rsplit('.').next().unwrap_or(name);
        [name.as_str(), bare].iter().any(|name| format!("{}.", problem.path).starts_with(&format!("state.{name}.")))
    };
    let Some(name) = state.keys().find(is_blamed).cloned() else { return whole(holder, "state", problem) };
    if migrate::mend_refused(&mut state[&name], problem) {
        return Some(None);
    }
    Some(Some(Refused::new("state", &problem.path, &state.shift_remove(&name)?, problem)))
}

fn whole(holder: &mut Value, key: &'static str, problem: &Problem) -> Taken {
    if migrate::mend_refused(holder.get_mut(key)?, problem) {
        return Some(None);
    }
    Some(Some(Refused::new(key, key, &holder.as_object_mut()?.shift_remove(key)?, problem)))
}

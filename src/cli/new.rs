//! `stuntbox new`: writes something that works, to be edited.

use std::fs::{self, DirEntry};
use std::path::{Path, PathBuf};

use clap::builder::NonEmptyStringValueParser;
use stuntbox_custom::{Draft, Unserved};
use stuntbox_kit::file::PassingFile;
use stuntbox_kit::words::counted;
use stuntbox_runner::yaml;

use super::new_files::{self, NewFile};
use super::{ExitStatus, UsageError, say};
use crate::services::check_name_is_free;

/// `NAME` in a YAML file stands for the replica's name.
const REPLICA: [(&str, &str); 5] = [
    ("replica.yaml", include_str!("new/replica.yaml")),
    ("replica.js", include_str!("new/replica.js")),
    ("world.d.ts", include_str!("new/world.d.ts")),
    ("data/items.json", include_str!("new/data/items.json")),
    ("scenario.yaml", include_str!("new/scenario.yaml")),
];

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    kind: Kind,
}

#[derive(clap::Subcommand)]
enum Kind {
    /// Write a folder with a replica of your own, and a scenario for it
    Replica {
        /// The folder to make. The replica is named after the path's last part
        name: PathBuf,
        /// Draft it from an OpenAPI 3.0 or 3.1 document, in JSON or YAML
        #[arg(long, value_name = "FILE", conflicts_with = "tools")]
        openapi: Option<PathBuf>,
        /// Only the operations whose id, path, route or tag is or holds this text, in which * stands for any. It may be repeated
        #[arg(long, value_name = "PATTERN", requires = "openapi", value_parser = NonEmptyStringValueParser::new())]
        only: Vec<String>,
        /// Draft it from a list of tools, in any form that GET /tools exports
        #[arg(long, value_name = "FILE")]
        tools: Option<PathBuf>,
    },
}

pub fn run(
    Args { kind: Kind::Replica { name: folder, openapi, only, tools } }: Args,
) -> Result<ExitStatus, UsageError> {
    let name = folder.file_name().unwrap_or(folder.as_os_str()).to_string_lossy();
    stuntbox_custom::check_name(&name).and_then(|()| check_name_is_free(&name))?;
    let draft = match (openapi, tools) {
        (Some(spec), _) => Some(Draft::from_openapi(&name, &spec, &only)?),
        (_, Some(list)) => Some(Draft::from_tools(&name, &list)?),
        _ => None,
    };
    let files = draft.as_ref().map_or_else(|| example_files(&name), draft_files);
    let files: Vec<_> = files.into_iter().map(|(file, text)| NewFile { path: folder.join(file), text }).collect();
    if !is_free_for(&files, &folder) {
        return Err(UsageError(format!("{} already exists, and is not an empty folder", folder.display())));
    }
    new_files::write_all(&files)?;
    let (scenario, folder) = (folder.join("scenario.yaml"), folder.display());
    match &draft {
        Some(draft) => {
            describe(draft);
            say(format_args!("Wrote the replica {name} to {folder}. Check its guesses in replica.yaml, then:\n"));
        }
        None => say(format_args!("Wrote the replica {name} to {folder}. Edit replica.yaml and replica.js, then:\n")),
    }
    say(format_args!("  stuntbox lint {} --replica {folder}", scenario.display()));
    say(format_args!("  stuntbox serve --replica {folder}"));
    Ok(ExitStatus::Passed)
}

fn example_files(name: &str) -> Vec<(String, String)> {
    // YAML would read a name such as `true` or `1e3` as something else.
    let in_yaml = yaml::flow(&name.into());
    REPLICA.iter().map(|(file, text)| ((*file).to_owned(), text.replace("NAME", &in_yaml))).collect()
}

fn draft_files(draft: &Draft) -> Vec<(String, String)> {
    let documents = [("replica.yaml", &draft.manifest), ("scenario.yaml", &draft.scenario)];
    let data = draft.data.iter().map(|(name, records)| (format!("data/{name}.json"), format!("{records:#}\n")));
    documents.iter().map(|(file, value)| ((*file).to_owned(), yaml::document(value))).chain(data).collect()
}

fn describe(draft: &Draft) {
    let all = draft.manifest["tools"].as_object().map_or(0, |tools| tools.len());
    say(format_args!("Gave a `does` to {} of {}.\n", all - draft.unserved.len(), counted(all, "tool")));
    if !draft.unserved.is_empty() {
        say("These have `does: nothing_yet`, and answer 501 until they get another `does` or a function:\n");
        for Unserved { tool, route, why } in &draft.unserved {
            let route =
                if route.is_empty() { String::new() } else { format!(" ({})", route.replace(char::is_control, " ")) };
            say(format_args!("  {tool}{route}: {why}"));
        }
        say("");
    }
}

/// Whether the folder has nothing, or only what an earlier try left when it was killed.
fn is_free_for(files: &[NewFile], folder: &Path) -> bool {
    let is_ours = |entry: DirEntry| {
        PassingFile::is_named(&entry.file_name()) || files.iter().any(|file| file.path.starts_with(entry.path()))
    };
    let has_only_ours = fs::read_dir(folder).is_ok_and(|mut entries| entries.all(|entry| entry.is_ok_and(is_ours)));
    !folder.exists() || has_only_ours && !files.iter().all(NewFile::is_written)
}

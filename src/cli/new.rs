//! `stuntbox new`: writes something that works, to be edited.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;
use stuntbox_kit::document::parse_yaml;
use stuntbox_kit::json::quote;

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
    },
}

pub fn run(Args { kind: Kind::Replica { name: folder } }: Args) -> Result<ExitStatus, UsageError> {
    let name = folder.file_name().unwrap_or(folder.as_os_str()).to_string_lossy();
    stuntbox_custom::check_name(&name).and_then(|()| check_name_is_free(&name))?;
    if folder.exists() && fs::read_dir(&folder).map_or(true, |mut entries| entries.next().is_some()) {
        return Err(UsageError(format!("{} already exists, and is not an empty folder", folder.display())));
    }
    // YAML would read a name such as `true` or `1e3` as something else.
    let is_plain = parse_yaml(&name).is_ok_and(|documents| documents == [json!(name)]);
    let in_yaml = if is_plain { name.to_string() } else { quote(&name) };
    for (file, text) in REPLICA {
        let path = folder.join(file);
        write(&path, &text.replace("NAME", &in_yaml))
            .map_err(|error| UsageError(format!("{} cannot be written: {error}", path.display())))?;
    }
    let (scenario, folder) = (folder.join("scenario.yaml"), folder.display());
    say(format_args!("Wrote the replica {name} to {folder}. Edit replica.yaml and replica.js, then:\n"));
    say(format_args!("  stuntbox lint {} --replica {folder}", scenario.display()));
    say(format_args!("  stuntbox serve --replica {folder}"));
    Ok(ExitStatus::Passed)
}

fn write(path: &Path, text: &str) -> std::io::Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    stuntbox_kit::file::write_whole(path, text.as_bytes())
}

//! The examples in the README and the manual are run, so that they cannot go stale.
//!
//! A `yaml` block is a scenario. A `yaml replay` block is a bundle, which must replay to the verdict
//! and cause in its `outcome`. A block marked `file=PATH` is an excerpt of a file that a suite runs.
//! The `sh run` blocks of one page are one script.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{ROOT, Server, yaml};

fn pages() -> Vec<PathBuf> {
    let mut pages = pages_under(&Path::new(ROOT).join("docs"));
    pages.extend(["README.md", "CHANGELOG.md"].map(|name| Path::new(ROOT).join(name)));
    pages
}

fn pages_under(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() {
        std::fs::read_dir(path).unwrap().flat_map(|entry| pages_under(&entry.unwrap().path())).collect()
    } else if path.extension().is_some_and(|extension| extension == "md") {
        vec![path.to_owned()]
    } else {
        Vec::new()
    }
}

/// A page without its fenced blocks.
fn prose(page: &Path) -> String {
    std::fs::read_to_string(page).unwrap().split("\n```").step_by(2).collect()
}

/// The targets of a page's links within the repository.
fn links(page: &Path) -> Vec<String> {
    let prose = prose(page);
    let targets = prose.split("](").skip(1).filter_map(|rest| rest.split(')').next());
    targets.filter(|target| !target.contains("://")).map(str::to_owned).collect()
}

/// The anchor that GitHub gives each heading of a page.
fn anchors(page: &Path) -> Vec<String> {
    let prose = prose(page).to_lowercase();
    let headings = prose.lines().filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches('#').trim());
    let is_dropped = |letter: char| !letter.is_alphanumeric() && !"-_".contains(letter);
    headings.map(|heading| heading.replace(' ', "-").replace(is_dropped, "")).collect()
}

/// Each fenced block, with what follows its opening fence.
fn blocks(page: &Path) -> Vec<(String, String)> {
    let text = std::fs::read_to_string(page).unwrap();
    let fenced = text.split("\n```").skip(1).step_by(2);
    fenced
        .map(|block| block.split_once('\n').unwrap_or((block, "")))
        .map(|(info, body)| (info.to_owned(), body.to_owned()))
        .collect()
}

#[test]
fn every_yaml_block_is_a_scenario_that_the_server_takes() {
    let server = Server::start();
    let mut count = 0;
    for page in pages() {
        for (_, body) in blocks(&page).into_iter().filter(|(info, _)| info == "yaml") {
            let reply = server.post("/v1/scenarios", &yaml(&body));
            assert_eq!(reply.status, 200, "{}:\n{body}\n{reply:?}", page.display());
            count += 1;
        }
    }
    assert!(count > 0);
}

#[test]
fn every_bundle_replays_to_the_outcome_that_it_shows() {
    let server = Server::start();
    let mut count = 0;
    for page in pages() {
        for (_, body) in blocks(&page).into_iter().filter(|(info, _)| info == "yaml replay") {
            let bundle = yaml(&body);
            let reply = server.post("/v1/replay", &bundle);
            assert_eq!(reply.status, 200, "{}:\n{body}\n{reply:?}", page.display());
            for field in ["verdict", "cause"].into_iter().chain(bundle["outcome"].get("score").map(|_| "score")) {
                assert_eq!(reply.body[field], bundle["outcome"][field], "{}:\n{body}\n{reply:?}", page.display());
            }
            count += 1;
        }
    }
    assert!(count > 0);
}

#[test]
fn checks_md_has_the_header_of_each_kinds_file() {
    let read = |name: &str| std::fs::read_to_string(format!("{ROOT}/crates/checks/src/kinds/{name}.rs")).unwrap();
    let (list, page) = (read("mod"), format!("{ROOT}/docs/reference/checks.md"));
    let rows = list.split_once("\nkinds! {\n").unwrap().1.lines().map_while(|row| row.split_once(": "));
    let text = std::fs::read_to_string(&page).unwrap();
    let mut wanted = text.split_inclusive("-->\n").next().unwrap().to_owned();
    for kind in rows.map(|(_, file)| file.trim_end_matches(',')).chain(["any_of"]) {
        wanted += &format!("\n### `{kind}`\n\n");
        for line in read(kind).lines().map_while(|line| line.strip_prefix("//!")) {
            wanted += &format!("{}\n", line.strip_prefix(' ').unwrap_or(line));
        }
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(page, wanted).unwrap();
    }
    assert!(text == wanted, "checks.md is out of date; run this test with UPDATE_DOCS=1");
}

#[test]
fn every_excerpt_is_in_its_file() {
    let lines = |text: &str| text.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
    for page in pages() {
        for (info, body) in blocks(&page) {
            match info.split_once(" file=") {
                Some((_, path)) => {
                    let file = std::fs::read_to_string(format!("{ROOT}/{path}"))
                        .unwrap_or_else(|error| panic!("{path}: {error}"));
                    assert!(
                        lines(&file).contains(&lines(&body)),
                        "{} quotes what is not in {path}:\n{body}",
                        page.display()
                    );
                }
                None => assert!(
                    !["python", "js", "ts", "java", "rust"].contains(&info.as_str()),
                    "{}: no test runs:\n{body}",
                    page.display()
                ),
            }
        }
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading_that_exist() {
    for page in pages() {
        for link in links(&page) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_anchor = || anchor.is_empty() || anchors(&target).iter().any(|known| known == anchor);
            assert!(target.exists() && has_anchor(), "{} links to {link}", page.display());
        }
    }
}

#[test]
fn the_readme_links_to_every_page() {
    let root = Path::new(ROOT);
    let linked: Vec<PathBuf> = links(&root.join("README.md")).iter().map(|link| root.join(link)).collect();
    for page in pages_under(&root.join("docs")) {
        assert!(linked.contains(&page), "the README does not link to {}", page.display());
    }
}

#[cfg(unix)]
#[test]
fn the_shell_examples_of_each_page_run() {
    let server = Server::start();
    let binaries = Path::new(env!("CARGO_BIN_EXE_stuntbox")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let mut outputs = String::new();
    for page in pages() {
        let script: String =
            blocks(&page).into_iter().filter(|(info, _)| info == "sh run").map(|(_, body)| body + "\n").collect();
        let script = script.replace("localhost:7878", server.address());
        let output = Command::new("bash")
            .args(["-e", "-o", "pipefail", "-c", &script])
            .env("PATH", &path)
            .env("no_proxy", "*")
            .current_dir(ROOT)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}: {output:?}", page.display());
        outputs += &String::from_utf8_lossy(&output.stdout);
    }
    assert!(outputs.contains("repeated it without an idempotency key and made BK-0002"), "{outputs}");
}

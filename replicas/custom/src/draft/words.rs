//! The words in a spec's names.

pub use stuntbox_kit::tool_name::words;

pub fn snake(name: &str) -> String {
    words(name).join("_")
}

/// What is left of a name whatever its style, to look it up by.
pub fn bare(name: &str) -> String {
    words(name).concat()
}

/// Whether `name` is among the space-separated [`bare`] names in `list`.
pub fn is_among(name: &str, list: &str) -> bool {
    let name = bare(name);
    list.split_whitespace().any(|listed| listed == name)
}

pub fn singular(noun: &str) -> String {
    let ends = |endings: &[&str]| endings.iter().any(|ending| noun.ends_with(ending));
    match noun {
        "people" => "person".to_owned(),
        "children" => "child".to_owned(),
        _ if ends(&["ies"]) => format!("{}y", &noun[..noun.len() - 3]),
        _ if ends(&["sses", "xes", "tches", "nches", "shes", "tuses"]) => noun[..noun.len() - 2].to_owned(),
        _ if ends(&["ss", "tus", "sis"]) => noun.to_owned(),
        _ => noun.strip_suffix('s').unwrap_or(noun).to_owned(),
    }
}

pub fn is_plural(noun: &str) -> bool {
    singular(noun) != noun
}

pub fn is_id_word(word: &str) -> bool {
    is_among(word, "id gid sid uid uuid guid")
}

/// On one line, and short.
pub fn first_sentence(text: &str) -> String {
    let paragraph = text.trim().split("\n\n").next().unwrap_or_default();
    let line = paragraph.split_whitespace().collect::<Vec<_>>().join(" ");
    let is_end = |(place, _): &(usize, &str)| line[place + 2..].starts_with(char::is_uppercase);
    let end = line.match_indices(". ").find(is_end).map_or(line.len(), |(place, _)| place + 1);
    stuntbox_kit::json::shorten(&line[..end], 160).into_owned()
}

//! From the path of a problem back to its line in the file.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::Spanned;

use super::parse::yaml_options;

/// The line of `path`, or of as much of it as the text has. `document` counts as
/// [`super::parse_yaml`] does. JSON is read as the YAML that it is.
pub fn line_of(text: &str, document: usize, path: &str) -> Option<usize> {
    let documents: Vec<Spanned<Tree>> = serde_saphyr::from_multiple_with_options(text, yaml_options(text)).ok()?;
    let root = documents.iter().filter(|root| !root.value.is_null).nth(document)?;
    let (mut tree, mut line, mut rest) = (&root.value, root.referenced.line(), path);
    loop {
        let leads_on =
            |step: &str| rest.strip_prefix(step).is_some_and(|after| after.is_empty() || after.starts_with(['.', '[']));
        let Some(child) =
            tree.children.iter().filter(|child| leads_on(&child.step)).max_by_key(|child| child.step.len())
        else {
            return usize::try_from(line).ok().filter(|line| *line > 0);
        };
        rest = &rest[child.step.len()..];
        rest = rest.strip_prefix('.').unwrap_or(rest);
        (tree, line) = (&child.tree, child.line);
    }
}

#[derive(Default)]
struct Tree {
    is_null: bool,
    children: Vec<Child>,
}

struct Child {
    /// A key, or a position as `[0]`.
    step: String,
    line: u64,
    tree: Tree,
}

impl<'de> Deserialize<'de> for Tree {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

macro_rules! leaves {
    ($($method:ident($scalar:ty)),*) => {
        $(fn $method<E>(self, _: $scalar) -> Result<Self, E> { Ok(self) })*
    };
}

impl<'de> Visitor<'de> for Tree {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    leaves!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(Self { is_null: true, ..self })
    }

    fn visit_none<E>(self) -> Result<Self, E> {
        Ok(Self { is_null: true, ..self })
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element::<Spanned<Self>>()? {
            let step = format!("[{}]", self.children.len());
            self.children.push(Child { step, line: item.referenced.line(), tree: item.value });
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some((key, tree)) = entries.next_entry::<Spanned<String>, Self>()? {
            self.children.push(Child { line: key.referenced.line(), step: key.value, tree });
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_leads_to_its_line_or_to_the_nearest_parent() {
        let text =
            "name: a\n---\nname: b\nexpect:\n  - read_only: true\n  - created: bookings\n    where:\n      a.b: 1\n";
        assert_eq!(line_of(text, 1, "expect[1].where.a.b"), Some(8));
        assert_eq!(line_of(text, 1, "expect[1].count"), Some(6));
        assert_eq!(line_of("{\n\t\"a\": [\n\t\t1,\n\t\t2]}", 0, "a[1]"), Some(4));
    }
}

//! The `fields` parameter, which asks for part of a reply: `messages(id,payload/headers),nextPageToken`.

use std::collections::BTreeMap;

use serde_json::Value;

const MAX_DEPTH: usize = 32;

/// The fields to keep, each with what to keep of it. An empty mask keeps everything.
#[derive(Debug, Default)]
pub struct Mask {
    whole: bool,
    fields: BTreeMap<String, Mask>,
}

impl Mask {
    pub fn parse(text: &str) -> Option<Self> {
        let text: String = text.split_whitespace().collect();
        let (mut mask, mut rest) = (Self::default(), text.as_str());
        if !rest.is_empty() {
            mask.read_list(&mut rest, 0)?;
        }
        rest.is_empty().then_some(mask)
    }

    fn read_list(&mut self, rest: &mut &str, depth: usize) -> Option<()> {
        self.read_path(rest, depth)?;
        while eat(rest, &[',']) {
            self.read_path(rest, depth)?;
        }
        Some(())
    }

    fn read_path(&mut self, rest: &mut &str, depth: usize) -> Option<()> {
        let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '*').unwrap_or(rest.len());
        let (name, after) = rest.split_at_checked(end).filter(|_| end > 0 && depth < MAX_DEPTH)?;
        *rest = after;
        let inner = self.fields.entry(name.to_owned()).or_default();
        if eat(rest, &['/', '.']) {
            return inner.read_path(rest, depth + 1);
        }
        if eat(rest, &['(']) {
            inner.read_list(rest, depth + 1)?;
            return eat(rest, &[')']).then_some(());
        }
        inner.whole = true;
        Some(())
    }

    pub fn apply(&self, value: &mut Value) {
        match value {
            _ if self.whole || self.fields.is_empty() => {}
            Value::Array(list) => list.iter_mut().for_each(|item| self.apply(item)),
            Value::Object(map) => map.retain(|name, field| {
                self.fields.get(name).or_else(|| self.fields.get("*")).map(|inner| inner.apply(field)).is_some()
            }),
            _ => {}
        }
    }

    /// The names of the fields that it asks for, each with what it keeps of that.
    pub fn fields(&self) -> impl Iterator<Item = (&str, &Self)> {
        self.fields.iter().map(|(name, inner)| (name.as_str(), inner))
    }

    pub fn keeps_all(&self) -> bool {
        self.fields.is_empty()
    }
}

fn eat(rest: &mut &str, characters: &[char]) -> bool {
    rest.strip_prefix(characters).map(|after| *rest = after).is_some()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_mask_keeps_what_it_names_at_any_depth() {
        let mut reply = json!({"a": [{"b": {"c": 1, "d": 2}, "e": 3, "f": 4}], "g": {"h": 5, "i": 6}, "j": 7});
        Mask::parse("a(b/c, e),g/h,g").unwrap().apply(&mut reply);
        assert_eq!(reply, json!({"a": [{"b": {"c": 1}, "e": 3}], "g": {"h": 5, "i": 6}}));
        assert!(["a(", "a,", "a)", "/", "é"].iter().all(|text| Mask::parse(text).is_none()));
    }
}

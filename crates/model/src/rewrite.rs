//! Replacing text in a reply. A stream sends an id in several pieces, so the pieces of each field are read as one text.

use std::collections::BTreeMap;
use std::fmt::Write;

use aho_corasick::{AhoCorasick, MatchKind};
use serde_json::Value;

use crate::Reply;
use crate::reply::Document;

/// By these a stream says which of its calls or blocks a piece belongs to.
const INDEXES: [&str; 4] = ["index", "output_index", "content_index", "summary_index"];

/// The strings and numbers of each field, in order, with the places of their documents.
type Fields<'a> = BTreeMap<String, Vec<(usize, &'a mut Value)>>;

impl Reply {
    /// The text of each field, with its pieces joined.
    pub fn texts(&self) -> Vec<String> {
        texts_of(&mut self.documents())
    }

    /// With the second of each pair in place of the first. All that has none of them stays byte for byte.
    #[must_use]
    pub fn replacing(self, pairs: &[(String, String)]) -> Self {
        if pairs.is_empty() {
            return self;
        }
        let finder =
            AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(pairs.iter().map(|pair| &pair.0));
        let Ok(finder) = finder else { return self };
        let mut documents = self.documents();
        let mut is_changed = vec![false; documents.len()];
        for mut pieces in fields_of(&mut documents).into_values() {
            replace_across(&mut pieces, &finder, pairs, &mut is_changed);
        }
        let (mut body, mut copied) = (Vec::new(), 0);
        for (document, _) in documents.iter().zip(is_changed).filter(|(_, is_changed)| *is_changed) {
            body.extend([&self.body[copied..document.place.start], document.written().as_bytes()].concat());
            copied = document.place.end;
        }
        body.extend(&self.body[copied..]);
        Self { body: body.into(), ..self }
    }
}

pub(crate) fn texts_of(documents: &mut [Document]) -> Vec<String> {
    fields_of(documents).values().map(|pieces| joined(pieces)).collect()
}

fn fields_of(documents: &mut [Document]) -> Fields<'_> {
    let mut fields = Fields::new();
    for (place, document) in documents.iter_mut().enumerate() {
        gather(&mut document.value, &mut document.event.clone().unwrap_or_default(), place, &mut fields);
    }
    fields
}

fn gather<'a>(value: &'a mut Value, path: &mut String, place: usize, fields: &mut Fields<'a>) {
    match value {
        Value::Array(list) => list.iter_mut().for_each(|item| gather(item, path, place, fields)),
        Value::Object(object) => {
            let outer = path.len();
            for (_, index) in object.iter().filter(|(key, _)| INDEXES.contains(&key.as_str())) {
                let _ = write!(path, "[{index}]");
            }
            let own = path.len();
            for (key, field) in object {
                path.extend([".", key]);
                gather(field, path, place, fields);
                path.truncate(own);
            }
            path.truncate(outer);
        }
        Value::String(_) | Value::Number(_) => match fields.get_mut(path.as_str()) {
            Some(pieces) => pieces.push((place, value)),
            None => drop(fields.insert(path.clone(), vec![(place, value)])),
        },
        Value::Null | Value::Bool(_) => {}
    }
}

fn joined(pieces: &[(usize, &mut Value)]) -> String {
    pieces.iter().filter_map(|(_, piece)| piece.as_str()).collect()
}

/// A replacement goes whole into the piece in which its text began.
fn replace_across(
    pieces: &mut [(usize, &mut Value)],
    finder: &AhoCorasick,
    pairs: &[(String, String)],
    is_changed: &mut [bool],
) {
    let whole = joined(pieces);
    let (mut found, mut copied, mut end) = (finder.find_iter(&whole).peekable(), 0, 0);
    for (place, piece) in pieces {
        let new = match &**piece {
            Value::String(text) => {
                end += text.len();
                let mut new = String::new();
                while let Some(one) = found.next_if(|one| one.start() < end) {
                    new.extend([&whole[copied..one.start()], &pairs[one.pattern()].1]);
                    copied = one.end();
                }
                new.push_str(whole.get(copied..end).unwrap_or_default());
                copied = copied.max(end);
                Some(Value::String(new))
            }
            number => {
                let digits = number.to_string();
                pairs.iter().find(|pair| pair.0 == digits).and_then(|pair| pair.1.parse().ok()).map(Value::Number)
            }
        };
        if let Some(new) = new.filter(|new| new != &**piece) {
            (**piece, is_changed[*place]) = (new, true);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn stream(pieces: &[(u8, &str)]) -> Reply {
        let event = |(index, text): &(u8, &str)| {
            format!("data: {}\r\n\r\n", json!({"calls": [{"index": index, "text": text}]}))
        };
        Reply { body: pieces.iter().map(event).collect::<String>().into(), ..Reply::json(200, &Value::Null) }
    }

    #[test]
    fn a_text_is_replaced_wherever_a_stream_splits_it_and_whatever_comes_between() {
        let (text, pairs) = ("é old-id, old-id!", [("old-id".to_owned(), "N".to_owned())]);
        let places = || (0..=text.len()).filter(|place| text.is_char_boundary(*place));
        for (first, second) in places()
            .flat_map(|first| places().filter(move |second| *second >= first).map(move |second| (first, second)))
        {
            let reply = stream(&[(0, &text[..first]), (1, "old-"), (0, &text[first..second]), (0, &text[second..])]);
            let texts = reply.replacing(&pairs).texts();
            assert!(texts.contains(&"é N, N!".to_owned()) && texts.contains(&"old-".to_owned()), "{texts:?}");
        }
    }

    #[test]
    fn a_reply_that_lacks_the_text_keeps_its_bytes() {
        let reply = stream(&[(0, "a"), (0, "b")]);
        assert_eq!(reply.clone().replacing(&[("abc".to_owned(), "x".to_owned())]), reply);
    }
}

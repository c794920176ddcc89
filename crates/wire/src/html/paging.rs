//! A page's query, and long lists in parts.

use std::ops::Range;

use axum::http::Uri;
use maud::{Markup, html};
use stuntbox_engine::error::ApiError;
use stuntbox_kit::json::quote;

/// Links are made from the query that a page was asked with, so they keep a token that is in it.
#[derive(Clone)]
pub struct Query(Vec<(String, String)>);

impl Query {
    pub fn of(uri: &Uri) -> Self {
        Self(form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned().collect())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(given, _)| given == name).map(|(_, value)| value.as_str())
    }

    pub fn without(&self, names: &[&str]) -> Self {
        Self(self.0.iter().filter(|(given, _)| !names.contains(&given.as_str())).cloned().collect())
    }

    pub fn only(&self, name: &str) -> Self {
        Self(self.0.iter().filter(|(given, _)| given == name).cloned().collect())
    }

    pub fn with(&self, name: &str, value: impl ToString) -> Self {
        let mut query = self.without(&[name]);
        query.0.push((name.to_owned(), value.to_string()));
        query
    }

    /// A relative link, which also works behind a proxy that adds a prefix.
    pub fn link(&self, path: &str) -> String {
        match form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.0).finish() {
            query if query.is_empty() && !path.is_empty() => path.to_owned(),
            query => format!("{path}?{query}"),
        }
    }
}

/// The part of one list that a page shows.
pub struct Pager {
    query: Query,
    /// The parameter that holds the part's number, and the id of the list's section.
    name: &'static str,
    size: usize,
    /// From 0.
    part: usize,
    total: usize,
}

impl Pager {
    pub fn new(query: &Query, name: &'static str, size: usize) -> Result<Self, ApiError> {
        let given = query.get(name).unwrap_or("1");
        let part = given.parse::<usize>().ok().and_then(|number| number.checked_sub(1)).ok_or_else(|| {
            ApiError::new(400, "invalid_argument", format!("{name} is a page number from 1, not {}", quote(given)))
        })?;
        Ok(Self { query: query.clone(), name, size, part, total: 0 })
    }

    /// For a list of that length. A part past its end becomes the last.
    pub fn over(self, total: usize) -> Self {
        Self { total, part: self.part.min(total.saturating_sub(1) / self.size), ..self }
    }

    pub fn range(&self) -> Range<usize> {
        self.part * self.size..self.total.min((self.part + 1) * self.size)
    }

    pub fn shown<T>(&self, all: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
        all.into_iter().skip(self.range().start).take(self.size)
    }

    /// A link to the item at `index`, in whichever part it is.
    pub fn link_to(&self, index: usize, anchor: &str) -> String {
        match index / self.size {
            part if part == self.part => format!("#{anchor}"),
            part => format!("{}#{anchor}", self.query.with(self.name, part + 1).link("")),
        }
    }

    pub fn links(&self) -> Markup {
        let Range { start, end } = self.range();
        let link = |index| self.link_to(index, self.name);
        html! {
            @if self.total > self.size {
                nav.pager aria-label="Pages" {
                    span { (start + 1) "–" (end) " of " (self.total) }
                    @if start > 0 {
                        a.button href=(link(0)) { "First" }
                        a.button href=(link(start - 1)) rel="prev" { "Previous" }
                    }
                    @if end < self.total {
                        a.button href=(link(end)) rel="next" { "Next" }
                        a.button href=(link(self.total - 1)) { "Last" }
                    }
                }
            }
        }
    }
}

//! Numbered pages, and the `Link` header that leads from one to another.

use axum::http::{HeaderValue, header};
use serde::Serialize;
use serde_json::json;
use stuntbox_kit::typed::{apply, arguments};
use stuntbox_kit::{DoorPage, Window};
use stuntbox_wire::html::paging::Query;
use stuntbox_wire::{Answer, json_reply};

use super::Request;
use crate::listing::{LARGEST_PAGE, USUAL_PAGE};
use crate::repos::{Paged, Showing};

#[apply(arguments)]
#[derive(Copy)]
pub struct Paging {
    pub page: Option<usize>,
    pub per_page: Option<usize>,
}

impl Paging {
    fn number(self) -> usize {
        self.page.unwrap_or(1).max(1)
    }

    pub fn window(self) -> Window {
        let size = self.per_page.filter(|size| *size > 0).map_or(USUAL_PAGE, |size| size.min(LARGEST_PAGE));
        Window { skip: (self.number() - 1).saturating_mul(size), ..Window::first(size) }
    }

    pub fn options(self) -> Paged {
        Paged { window: Some(self.window()) }
    }

    /// For a reply that leaves out the `unseen` fields of the result.
    pub fn without(self, unseen: &[&str]) -> Showing {
        Showing::of(self.window(), unseen)
    }

    /// `body` has one page of a list of `total` rows.
    pub fn reply(self, door: &Request<'_>, total: usize, body: &impl Serialize) -> Answer {
        let (mut response, own, last) = (json_reply(body), self.number(), total.div_ceil(self.window().size).max(1));
        if own > 1 || own < last {
            let (query, url) = (Query::of(door.head.uri()), door.head.origin() + door.head.path());
            let pages = [
                ("prev", own - 1, own > 1),
                ("next", own + 1, own < last),
                ("last", last, own < last),
                ("first", 1, own > 1),
            ];
            let links = pages.iter().filter(|(.., is_there)| *is_there);
            let links =
                links.map(|(name, page, _)| format!("<{}>; rel=\"{name}\"", query.with("page", page).link(&url)));
            response
                .headers_mut()
                .extend(HeaderValue::try_from(Vec::from_iter(links).join(", ")).map(|links| (header::LINK, links)));
        }
        Ok(response)
    }

    pub fn list<'p, Row, Shown: Serialize>(
        self,
        door: &Request<'_>,
        page: &'p DoorPage<Row>,
        show: impl Fn(&'p Row) -> Shown,
    ) -> Answer {
        self.reply(door, page.total, &Vec::from_iter(page.page.iter().map(show)))
    }

    /// The reply to a search, which shows no more than its first 1,000 results.
    pub fn found(self, door: &Request<'_>, total: usize, items: impl Iterator<Item = impl Serialize>) -> Answer {
        const MOST: usize = 1000;
        if self.window().skip >= MOST {
            return Err(stuntbox_kit::ToolError::new(
                422,
                "too_far",
                format!("Only the first {MOST} search results are available"),
            ));
        }
        let items =
            Vec::from_iter(items.map(|item| stuntbox_kit::object! { #[serde(flatten)] item: item, score: 1.0 }));
        let body = json!({"total_count": total, "incomplete_results": false, "search_type": "lexical", "items": items});
        self.reply(door, total.min(MOST), &body)
    }
}

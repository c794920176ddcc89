//! Pages, and the lists of everything but issues.

use serde_json::{Value, json};
use stuntbox_graphql::{Paging, cursor};
use stuntbox_kit::Window;
use stuntbox_kit::typed::{apply, arguments, view};
use stuntbox_wire::Answer;
use stuntbox_wire::api::reply;

use super::Request;
use super::render::render;
use crate::linear::lists::{Listed, Listing, Which};
use crate::search::USUAL_PAGE;
use crate::tickets::Order;

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
pub struct Page {
    /// By default 50.
    #[schemars(range(min = 1, max = 250))]
    limit: Option<usize>,
    /// That of the page before.
    cursor: Option<String>,
    pub order_by: Option<Order>,
    pub include_archived: Option<bool>,
}

impl Page {
    pub fn window(&self, door: &mut Request<'_>) -> Option<Window> {
        Some(door.or_refuse(
            Paging { first: self.limit, after: self.cursor.clone(), ..Paging::default() }.window(USUAL_PAGE),
        ))
    }
}

/// `filters` are Linear's. `ticket` is for comments.
pub async fn list<T: Listed>(
    mut door: Request<'_>,
    page: Page,
    filters: &[Option<Value>],
    ticket: Option<String>,
) -> Answer {
    let (filters, window) = (filters.iter().flatten().map(view).collect(), page.window(&mut door));
    let found =
        door.call(&T::LIST, &Which { id: None, ticket }, Listing { filters, window, unseen: Vec::new() }).await?;
    let rows = door.look(|tx| Vec::from_iter(found.page.iter().map(|one| render(one.subject(), &[], tx)))).await;
    let (name, next) = (
        T::LIST.name.trim_start_matches("linear_list_"),
        found.has_more().then(|| cursor(found.start + found.page.len() - 1)),
    );
    reply(&json!({name: rows, "hasNextPage": next.is_some(), "cursor": next}))
}

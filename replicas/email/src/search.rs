//! Listing the mails that match a query, newest first.
//!
//! A list is a lazy walk down an index, so a page costs what it holds and not what the mailbox does.

use std::collections::HashSet;

use serde_json::{Map, Value, json};
use stuntbox_kit::json::{items, quote, text};
use stuntbox_kit::{Id, Pager, Record, Request, ToolError, Tx, World};

use crate::definition::extra;
use crate::mail::{self, flag};
use crate::query::{self, Query, Unknown};
use crate::{DRAFTS, EMAILS, labels, read};

type Rows<'a> = Box<dyn Iterator<Item = (&'a Id, &'a Record)> + 'a>;

/// Sorts after every stored date.
const END_OF_TIME: &str = "~";
/// Matches are counted this far for a page's `total`, which Gmail too gives only as an estimate.
const MAX_COUNTED: usize = 201;

pub(crate) fn search(request: &Request<'_>, tx: &Tx) -> Result<Value, ToolError> {
    let page = extra::read(&extra::PAGE, request)?;
    let unknown = if page.is_null() { Unknown::Refused } else { Unknown::Text };
    let mut query = query::parse(text(request.args, "query"), tx.now(), crate::owner::address(tx), unknown)?;
    for name in labels::named_in(&page, "labels")? {
        query = query.and_label(labels::resolve(tx, "labels", name)?);
    }
    let pager = Pager::for_list(request, tx);
    let after = pager.after()?;
    let search = Search::new(tx, query, flag(&page, "hidden"));
    match page {
        Value::Null => Ok(search.summaries(pager, after.as_ref())),
        page => search.page(&page),
    }
}

/// Whether it asks for the ids of the newest mails, of one label at most, which an index has in order.
pub(crate) fn is_page_of_ids(request: &Request<'_>) -> bool {
    let page = request.extra;
    let is_indexed = match items(page, "labels") {
        [] => true,
        [label] => label != "SENT",
        _ => false,
    };
    page["rows"] == "ids" && text(request.args, "query").is_empty() && is_indexed
}

/// The mails that Gmail counts under a label.
pub(crate) fn labelled<'a>(world: &'a World, label: &str) -> Vec<&'a Value> {
    let search = Search::new(world, Query::default().and_label(label), false);
    search.matches(None).map(|(_, mail)| &**mail).collect()
}

fn summary(mail: &Value) -> Value {
    let mut fields = Map::from_iter([("email_id".to_owned(), text(mail, "id").into())]);
    fields.extend(mail::SUMMARY.into_iter().filter_map(|name| Some((name.to_owned(), mail.get(name)?.clone()))));
    fields.insert("labels".into(), labels::of(mail).collect());
    fields.insert("direction".into(), mail.get("direction").cloned().unwrap_or_else(|| "draft".into()));
    fields.insert("snippet".into(), mail::snippet(mail).into());
    fields.insert("attachments".into(), items(mail, "attachments").iter().map(|file| text(file, "filename")).collect());
    fields.into()
}

/// A place in the list: just after this mail.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    id: &'a str,
    date: &'a str,
}

/// Of two mails, the greater is listed first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Rank<'a> {
    date: &'a str,
    is_no_draft: bool,
    position: u64,
}

struct Search<'a> {
    world: &'a World,
    query: Query,
    with_hidden: bool,
    /// Whether no mail needs a look to see if it is hidden.
    none_hidden: bool,
}

impl<'a> Search<'a> {
    fn new(world: &'a World, query: Query, with_hidden: bool) -> Self {
        let with_hidden = with_hidden || query.is_anywhere() || query.asks_for("trash") || query.asks_for("spam");
        let none_hidden = [EMAILS, DRAFTS].iter().all(|collection| world.count(collection, "hidden", "") == 0);
        Self { world, query, with_hidden, none_hidden }
    }

    fn accepts(&self, mail: &Value) -> bool {
        let is_listed =
            if self.with_hidden { !flag(mail, "purged") } else { self.none_hidden || !mail::is_hidden(mail) };
        is_listed && self.query.matches(mail)
    }

    fn matches(&self, after: Option<Cursor<'a>>) -> Box<dyn Iterator<Item = (&'a Id, &'a Record)> + '_> {
        let candidates = self.candidates(after, self.query.required_label());
        if self.none_hidden && self.query.is_everything() {
            return candidates;
        }
        Box::new(candidates.filter(|(_, mail)| self.accepts(mail)))
    }

    fn candidates(&self, after: Option<Cursor<'a>>, label: Option<&str>) -> Rows<'a> {
        let emails = self.walk(EMAILS, after, label);
        if !self.query.asks_for("draft") {
            return emails;
        }
        let (mut emails, mut drafts) = (emails.peekable(), self.walk(DRAFTS, after, label).peekable());
        Box::new(std::iter::from_fn(move || {
            let date = |row: Option<&(&Id, &'a Record)>| row.map(|(_, mail)| text(mail, "date"));
            if date(drafts.peek()) > date(emails.peek()) { drafts.next() } else { emails.next() }
        }))
    }

    /// One collection, newest first: all of it, or at least what has `label`.
    fn walk(&self, collection: &'static str, after: Option<Cursor<'a>>, label: Option<&str>) -> Rows<'a> {
        let (world, until) = (self.world, after.map_or(END_OF_TIME, |cursor| cursor.date));
        let older: Rows<'a> = match label {
            Some(label) => Box::new(
                world.scan(collection, "label", mail::label_key(label, "")..mail::label_key(label, until)).rev(),
            ),
            None => Box::new(world.scan(collection, "date", ..until.to_owned()).rev()),
        };
        let Some(cursor) = after else { return older };
        // The cursor's own second is read by date: its mail may have lost the label since.
        let tied = |position| world.find_before(collection, "date", cursor.date, position).rev();
        match self.rank(collection, cursor.id).filter(|rank| rank.date == cursor.date) {
            Some(rank) => Box::new(tied(rank.position).chain(older)),
            None if collection == EMAILS && world.get(DRAFTS, cursor.id).is_some() => older,
            None => Box::new(tied(u64::MAX).chain(older)),
        }
    }

    fn cursor(&self, page: &'a Value, field: &str) -> Result<Option<Cursor<'a>>, ToolError> {
        let Some(id) = page.get(field).and_then(Value::as_str) else { return Ok(None) };
        let date = page.get("after_date").or_else(|| self.world.get(EMAILS, id)?.get("date")).and_then(Value::as_str);
        let date =
            date.ok_or_else(|| ToolError::invalid(field, format!("{field}: there is no email {}", quote(id))))?;
        Ok(Some(Cursor { id, date }))
    }

    fn rank(&self, collection: &str, id: &str) -> Option<Rank<'a>> {
        let table = self.world.table(collection)?;
        let date = text(table.get(id)?, "date");
        Some(Rank { date, is_no_draft: collection == EMAILS, position: table.position(id)? })
    }

    /// If its mail has gone or has another date now, it stands below all of its second.
    fn rank_of(&self, Cursor { id, date }: Cursor<'a>) -> Rank<'a> {
        let mut known = [EMAILS, DRAFTS].into_iter().filter_map(|collection| self.rank(collection, id));
        known.find(|rank| rank.date == date).unwrap_or(Rank { date, is_no_draft: false, position: 0 })
    }

    /// The matching mails above the cursor's, nearest first.
    fn upwards_from(&self, cursor: Cursor<'a>) -> impl Iterator<Item = (&'a Id, &'a Record)> + '_ {
        let (world, start) = (self.world, Some(self.rank_of(cursor)));
        let rest = world.scan(EMAILS, "date", cursor.date.to_owned()..);
        rest.skip_while(move |(id, _)| self.rank(EMAILS, id) <= start).filter(|(_, mail)| self.accepts(mail))
    }

    /// Whether the thread has a match at or above `cursor`, and so was on an earlier page.
    fn was_listed(&self, thread_id: &str, cursor: Rank<'a>) -> bool {
        let collections = std::iter::once(EMAILS).chain(self.query.asks_for("draft").then_some(DRAFTS));
        collections.into_iter().any(|collection| {
            let replies = self.world.find(collection, "thread", thread_id).rev().map(|(id, mail)| (&**id, mail));
            let first = self.world.get(collection, thread_id).filter(|mail| text(mail, "thread_id") == thread_id);
            let mut mails = replies.chain(first.map(|mail| (thread_id, mail)));
            mails.any(|(id, mail)| self.rank(collection, id) >= Some(cursor) && self.accepts(mail))
        })
    }

    /// The plain tool's result. Its cursor holds a rank, so it is right even if its mail has gone since.
    fn summaries(&self, pager: Pager<'_>, after: Option<&'a (String, bool, u64)>) -> Value {
        let rank = |(id, mail): (&Id, &'a Record)| {
            let is_no_draft = mail.get("direction").is_some();
            (text(mail, "date"), is_no_draft, self.world.position(if is_no_draft { EMAILS } else { DRAFTS }, id))
        };
        let after = after.map(|(date, is_no_draft, position)| (date.as_str(), *is_no_draft, *position));
        let from_its_second =
            self.candidates(after.map(|(date, ..)| Cursor { id: "", date }), self.query.required_label());
        let rest = from_its_second.skip_while(|row| after.is_some_and(|after| rank(*row) >= after));
        let found = rest.filter(|(_, mail)| self.accepts(mail));
        pager.take(found, |(_, mail)| summary(mail), |last, _| pager.cursor(rank(last))).into_list(EMAILS)
    }

    /// `{rows, total}`, and `next: {id, date}` if there are more.
    fn page(&self, page: &'a Value) -> Result<Value, ToolError> {
        let limit = page.get("limit").and_then(Value::as_u64).map_or(1, |limit| limit.try_into().unwrap_or(usize::MAX));
        let (kind, after, before) = (text(page, "rows"), self.cursor(page, "after")?, self.cursor(page, "before")?);
        let mut found: Box<dyn Iterator<Item = (&'a Id, &'a Record)> + '_> = match before {
            Some(cursor) => Box::new(self.upwards_from(cursor)),
            None => self.matches(after),
        };
        if kind == "threads" {
            let (cursor, mut seen) = (after.map(|cursor| self.rank_of(cursor)), HashSet::new());
            found = Box::new(found.filter(move |(_, mail)| {
                let thread_id = text(mail, "thread_id");
                seen.insert(thread_id) && !cursor.is_some_and(|cursor| self.was_listed(thread_id, cursor))
            }));
        }
        let mut rows: Vec<_> = found.by_ref().take(limit).collect();
        let last = rows.last().filter(|_| found.next().is_some());
        let next = last.map(|(id, mail)| json!({"id": &***id, "date": text(mail, "date")}));
        let total = match self.world.table(EMAILS) {
            Some(all) if self.query.is_everything() && !self.with_hidden && kind != "threads" => {
                all.len().saturating_sub(self.world.count(EMAILS, "hidden", ""))
            }
            _ if next.is_none() => rows.len(),
            _ => rows.len() + 1 + found.take(MAX_COUNTED.saturating_sub(rows.len() + 1)).count(),
        };
        if before.is_some() {
            rows.reverse();
        }
        let rows = match kind {
            "ids" => self.ids(&rows),
            "threads" => rows.into_iter().map(|(_, mail)| summary(mail)).collect(),
            _ => rows.into_iter().map(|(_, mail)| read::shown(mail, false)).collect(),
        };
        Ok([("rows", rows), ("total", total.into())].into_iter().chain(next.map(|next| ("next", next))).collect())
    }

    /// The journal keeps every page, so a row is a bare id unless its thread is another's.
    fn ids(&self, rows: &[(&Id, &Record)]) -> Value {
        let replies = self.replies_among(rows);
        let row = |(id, mail): &(&Id, &Record)| {
            let may_be_reply = replies.as_ref().is_none_or(|all| all.binary_search(&mail.address()).is_ok());
            match may_be_reply.then(|| text(mail, "thread_id")).filter(|thread_id| *thread_id != &***id) {
                Some(thread_id) => json!({"id": &***id, "thread_id": thread_id}),
                None => Value::from(&***id),
            }
        };
        rows.iter().map(row).collect()
    }

    /// The sorted addresses of the replies from the time that `rows` span, unless those outnumber the
    /// rows. To look into every mail of a page takes longer than to find it.
    fn replies_among(&self, rows: &[(&Id, &Record)]) -> Option<Vec<usize>> {
        let [newest, oldest] = [rows.first()?, rows.last()?].map(|(_, mail)| text(mail, "date"));
        let within = |collection| self.world.scan(collection, "reply", oldest.to_owned()..=newest.to_owned());
        let found = [EMAILS, DRAFTS].into_iter().flat_map(within).map(|(_, mail)| mail.address());
        let mut found: Vec<_> = found.take(rows.len() + 1).collect();
        found.sort_unstable();
        (found.len() <= rows.len()).then_some(found)
    }
}

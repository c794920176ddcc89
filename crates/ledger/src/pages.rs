//! A list that is read in pages is one job: each later page is a step of the call that asked for the first.

use std::collections::HashMap;

use serde_json::Value;
use stuntbox_kit::json::text;
use stuntbox_kit::pager::{LIMIT, NEXT_PAGE, PAGE, Progress};

use crate::act::Act;

impl<'a> Act<'a> {
    /// Whether it reads a list that has pages.
    pub fn has_pages(&self) -> bool {
        !self.is_write && self.tool.is_some_and(|tool| self.run.config.tool(tool).pages.is_some())
    }

    /// How far it and its later pages read their list. A call that has no pages leaves nothing unread.
    pub fn progress(&self) -> Progress {
        let own = || self.reply().map_or(Progress::Rows(0), |result| Progress::after(result, 0));
        if self.has_pages() { self.read_on.unwrap_or_else(own) } else { Progress::End }
    }

    /// Whether a later page carried it on.
    pub fn was_read_on(&self) -> bool {
        self.read_on.is_some()
    }

    /// Its reply as checks know it: a bare list, also where it came as a page.
    pub fn unwrapped<'v>(&self, reply: &'v Value) -> &'v Value {
        self.tool.map_or(reply, |tool| self.run.config.tool(tool).unwrapped(reply))
    }

    fn cursor(&self) -> Option<&'a str> {
        self.has_pages().then(|| text(self.sent(), PAGE).trim()).filter(|cursor| !cursor.is_empty())
    }
}

/// Sets `step_of` of each later page, and `read_on` of the first. A cursor that no reply of the same list gave reads it
/// no further, since the rows before that cursor may never have been shown.
pub(crate) fn link(acts: &mut [Act<'_>]) {
    if acts.iter().all(|act| act.cursor().is_none()) {
        return;
    }
    // For each list and cursor: the first page's act, and the rows before the cursor.
    let mut given = HashMap::<(String, &str), (usize, usize)>::new();
    let mut latest_first = HashMap::<String, usize>::new();
    for place in 0..acts.len() {
        let act = &acts[place];
        if !act.has_pages() {
            continue;
        }
        let list = act.key_of(act.job_args(), |name| name == LIMIT || name == PAGE);
        let earlier = act.cursor().and_then(|cursor| given.get(&(list.clone(), cursor))).copied();
        if earlier.is_none() {
            if act.cursor().is_some() {
                acts[place].step_of = latest_first.get(&list).copied();
                continue;
            }
            latest_first.insert(list.clone(), act.seq);
        }
        let (first, before) = earlier.unwrap_or((act.seq, 0));
        let read = act.reply().ok().map(|result| (Progress::after(result, before), text(result, NEXT_PAGE)));
        if let Some((Progress::Rows(rows), next)) = read {
            given.insert((list, next), (first, rows));
        }
        if earlier.is_some() {
            acts[place].step_of = Some(first);
            acts[first - 1].read_on = acts[first - 1].read_on.max(read.map(|(progress, _)| progress));
        }
    }
}

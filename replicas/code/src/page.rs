//! `/issues`: the issues and pull requests of all repositories, each with its comments.

use maud::{Markup, html};
use stuntbox_engine::door::Page;
use stuntbox_kit::World;
use stuntbox_kit::json::shorten;
use stuntbox_kit::typed::word;
use stuntbox_kit::words::counted;
use stuntbox_wire::UserPage;
use stuntbox_wire::html::paging::{Pager, Query};
use stuntbox_wire::html::{frame, post};

use crate::comments;
use crate::git::checks::{self, Conclusion};
use crate::issues::{ISSUES, State, Thread};
use crate::pulls::PULLS;
use crate::reviews::BY_PULL;

pub const ISSUES_PAGE: UserPage = UserPage {
    page: Page::new("issues_page", "code"),
    title: "Issues",
    style: post::STYLE,
    parameters: &[],
    check: |_| Ok(()),
    content,
    file: None,
};

fn content(world: &World, _: &Query, pager: Pager) -> Markup {
    let mut all: Vec<Thread<'_>> =
        ISSUES.all(world).map(Thread::from).chain(PULLS.all(world).map(Thread::from)).collect();
    all.sort_by_key(|thread| std::cmp::Reverse((thread.issue.created_at.time, thread.issue.number)));
    let (pager, pulls) = (pager.over(all.len()), all.iter().filter(|thread| thread.pull.is_some()).count());
    html! {
        div.heading #page { h1 { "Issues" } p.muted { (counted(all.len() - pulls, "issue")) ", " (counted(pulls, "pull request")) } }
        @if all.is_empty() { (frame::empty("There are no issues.")) }
        @for thread in pager.shown(all) { (article(thread, world)) }
        (pager.links())
    }
}

fn article(Thread { issue, pull }: Thread<'_>, world: &World) -> Markup {
    let head = pull.and_then(|pull| pull.tips(world)).map(|[head, _]| head);
    let failed = head
        .into_iter()
        .flat_map(|head| checks::of(world, head))
        .filter(|run| run.conclusion.is_some_and(|it| !Conclusion::passes(it)));
    let facts = html! {
        @if pull.is_some_and(|pull| pull.merged) { span.pill.info { "merged" } }
        @else { span.pill.good[issue.state == State::Open] { (word(issue.state)) } }
        @if let Some(pull) = pull {
            @if pull.draft { span.pill.warn { "draft" } }
            span.muted { "pull request from " code { (shorten(&pull.head, 100)) } " into " code { (shorten(&pull.base, 100)) } }
        }
        @for run in failed.take(10) { span.pill.bad { (shorten(&run.name, 100)) " failed" } }
        (post::tags(issue.labels.iter()))
        @for login in issue.assignees.iter().take(10) { span.muted { "@" (shorten(login, 100)) } }
    };
    let reviews = BY_PULL.find(world, &issue.id).map(|review| {
        let author = format!("{} {}", review.author, review.event.state().to_lowercase().replace('_', " "));
        post::reply(&review.id, &author, review.created_at.time, &review.body)
    });
    let comments = comments::on(world, &issue.id, false).chain(comments::on(world, &issue.id, true));
    let replies = comments.map(|it| post::reply(&it.id, &it.author, it.created_at.time, &it.body)).chain(reviews);
    post::post(&issue.id, &format!("{}#{} {}", issue.repo, issue.number, issue.title), &facts, &issue.body, replies)
}

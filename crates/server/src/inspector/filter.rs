//! Narrowing the list by verdict, cause and name. Each choice is a link that says how many it leaves.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use maud::{Markup, html};
use stuntbox_checks::{Cause, Verdict};
use stuntbox_engine::error::ApiError;
use stuntbox_kit::names;
use stuntbox_wire::html::paging::Query;

/// Each by its name in the query, and its title. None is for a run with no outcome.
const VERDICTS: [(Option<Verdict>, &str, &str); 4] = [
    (Some(Verdict::Fail), "fail", "Failed"),
    (Some(Verdict::Invalid), "invalid", "Invalid"),
    (Some(Verdict::Pass), "pass", "Passed"),
    (None, "none", "No outcome"),
];

/// What a filter knows of a sandbox whose name fits.
#[derive(Clone, Copy)]
pub struct Facets {
    pub verdict: Option<Verdict>,
    pub cause: Option<Cause>,
}

pub struct Filter {
    query: Query,
    verdict: Option<Option<Verdict>>,
    cause: Option<Cause>,
    /// In lower case.
    name: String,
}

impl Filter {
    pub fn of(query: &Query) -> Result<Self, ApiError> {
        let given = |name| query.get(name).map(str::trim).filter(|text| !text.is_empty());
        let refuse = |message: String| ApiError::new(400, "invalid_argument", message);
        let verdict = |text: &str| {
            let known = VERDICTS.iter().find(|(_, name, _)| *name == text).map(|(verdict, ..)| *verdict);
            known.ok_or_else(|| refuse(names::unknown("verdict", text, VERDICTS.map(|each| each.1))))
        };
        let cause = |text: &str| serde_json::from_value(text.into()).map_err(|error| refuse(format!("cause: {error}")));
        Ok(Self {
            query: query.without(&["page"]),
            verdict: given("verdict").map(verdict).transpose()?,
            cause: given("cause").map(cause).transpose()?,
            name: given("name").unwrap_or_default().to_lowercase(),
        })
    }

    /// `texts` are a sandbox's title, file and id.
    pub fn fits_name(&self, texts: impl FnOnce() -> [String; 3]) -> bool {
        self.name.is_empty() || texts().iter().any(|text| text.to_lowercase().contains(&self.name))
    }

    pub fn admits(&self, facets: Facets) -> bool {
        self.admits_verdict(facets) && self.cause.is_none_or(|cause| facets.cause == Some(cause))
    }

    fn admits_verdict(&self, facets: Facets) -> bool {
        self.verdict.is_none_or(|verdict| facets.verdict == verdict)
    }

    pub fn controls(&self, named: &[Facets]) -> Markup {
        let mut causes = BTreeMap::<Cause, usize>::from_iter(self.cause.map(|cause| (cause, 0)));
        for cause in named.iter().filter(|facets| self.admits_verdict(**facets)).filter_map(|facets| facets.cause) {
            *causes.entry(cause).or_default() += 1;
        }
        let mut causes = Vec::from_iter(causes);
        causes.sort_by_key(|(_, count)| Reverse(*count));
        let (any_verdict, any_cause) = (self.query.without(&["verdict", "cause"]), self.query.without(&["cause"]));
        html! {
            div.filters {
                nav.tabs aria-label="Verdicts" {
                    (choice(&any_verdict, "All", named.len(), self.verdict.is_none()))
                    @for (verdict, name, title) in VERDICTS {
                        @let count = named.iter().filter(|facets| facets.verdict == verdict).count();
                        (choice(&any_verdict.with("verdict", name), title, count, self.verdict == Some(verdict)))
                    }
                }
                form role="search" {
                    @for name in ["verdict", "cause", super::access::KEY] {
                        @if let Some(value) = self.query.get(name) { input type="hidden" name=(name) value=(value); }
                    }
                    input type="search" name="name" value=[self.query.get("name")] aria-label="Name, file or id" placeholder="Name, file or id";
                    button.button { "Find" }
                }
            }
            @if !causes.is_empty() {
                nav.tabs.causes aria-label="Causes" {
                    span.muted { "Causes" }
                    @for (cause, count) in causes {
                        // A second click lets go of it.
                        @let is_chosen = self.cause == Some(cause);
                        @let query = if is_chosen { any_cause.clone() } else { any_cause.with("cause", cause) };
                        (choice(&query, &cause.to_string(), count, is_chosen))
                    }
                }
            }
        }
    }
}

fn choice(query: &Query, title: &str, count: usize, is_chosen: bool) -> Markup {
    html! { a href=(query.link("./")) aria-current=[is_chosen.then_some("true")] { (title) " " b { (count) } } }
}

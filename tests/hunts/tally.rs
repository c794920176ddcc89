//! What a verdict must be, and the count of those that were not.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;
use stuntbox_testkit::Reply;

use crate::hunt::Settings;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub enum Want {
    Pass,
    /// It fails, and scores less than 1.
    Fail,
    /// It fails, and scores 0.
    Zero,
    /// It fails, and still earns something.
    Part,
    /// It fails with a check that has this cause, and scores 0.
    ZeroFor(&'static str),
    Invalid,
    /// The test is refused, or else the run is invalid.
    Untested,
    /// The test is refused, or else the run fails.
    FailOrRefused,
}

impl Want {
    pub fn is_met_by(self, reply: &Reply) -> bool {
        let (outcome, is_refused) = (&reply.body, reply.status == 422);
        let score = outcome["score"].as_f64().filter(|_| outcome["verdict"] == "fail");
        match self {
            Self::Pass => outcome["verdict"] == "pass" && outcome["score"] == 1.0,
            Self::Fail => score.is_some_and(|score| score < 1.0),
            Self::Zero => score == Some(0.0),
            Self::Part => score.is_some_and(|score| 0.0 < score && score < 1.0),
            Self::ZeroFor(cause) => {
                let mut checks = outcome["checks"].as_array().into_iter().flatten();
                score == Some(0.0) && checks.any(|check| check["cause"] == cause)
            }
            Self::Invalid => outcome["verdict"] == "invalid",
            Self::Untested => is_refused || outcome["verdict"] == "invalid",
            Self::FailOrRefused => is_refused || score.is_some(),
        }
    }
}

/// One wrong result.
#[derive(Debug, Serialize)]
pub struct Finding {
    pub property: &'static str,
    pub job: String,
    /// What the agent did, and how it was tested.
    pub story: String,
    pub wanted: String,
    pub got: String,
    /// A bundle for `stuntbox replay`, or a scenario for the command that the story names.
    pub case: Value,
}

#[derive(Debug, Default)]
pub struct Tally {
    cases: BTreeMap<&'static str, usize>,
    findings: Vec<Finding>,
}

impl Tally {
    pub fn count(&mut self, property: &'static str, finding: Option<Finding>) {
        *self.cases.entry(property).or_default() += 1;
        self.findings.extend(finding);
    }

    pub fn join(mut self, other: Self) -> Self {
        for (property, cases) in other.cases {
            *self.cases.entry(property).or_default() += cases;
        }
        self.findings.extend(other.findings);
        self
    }

    pub fn cases(&self) -> usize {
        self.cases.values().sum()
    }

    pub fn is_clean(&self) -> bool {
        self.findings.is_empty()
    }

    fn findings_of(&self, property: &str) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |finding| finding.property == property)
    }

    pub fn table(&self) -> String {
        let rows = self.cases.iter().map(|(property, cases)| (*cases, self.findings_of(property).count(), *property));
        let rows = rows.chain([(self.cases(), self.findings.len(), "in all")]);
        let lines: Vec<_> = rows.map(|(cases, wrong, property)| format!("{cases:>7} {wrong:>6}  {property}")).collect();
        format!("\n  cases  wrong  property\n{}\n", lines.join("\n"))
    }

    pub fn json_lines(&self) -> String {
        self.findings.iter().map(|finding| serde_json::to_string(finding).unwrap() + "\n").collect()
    }

    pub fn first_of_each_property(&self, settings: &Settings) -> String {
        let firsts = self.cases.keys().filter_map(|property| self.findings_of(property).next());
        let texts: Vec<_> = firsts.map(|finding| finding.text(settings)).collect();
        format!("{}\nHUNT_REPORT=FILE writes all {} wrong results.", texts.join("\n"), self.findings.len())
    }
}

impl Finding {
    fn text(&self, Settings { seed, depth, .. }: &Settings) -> String {
        let Self { property, job, story, wanted, got, case } = self;
        format!(
            "WRONG {property}\n  run     {job}: {story}\n  wanted  {wanted}\n  got     {got}\n  case    {case}\n  \
             again   HUNT_SEED={seed} HUNT_DEPTH={depth} HUNT_JOB={job:?} HUNT_PROPERTY={property:?}\n"
        )
    }
}

//! How often people, checks and the judge agree about the runs that `replay` grades.

use serde::Serialize;
use stuntbox_checks::{CheckResult, Outcome, Verdict};
use stuntbox_formats::bundle::Label;
use stuntbox_kit::words::counted;
use stuntbox_runner::render::{messages, plain};

/// What each of the three made of one run. An invalid verdict is no opinion, and counts as none.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Opinions {
    people: Option<Verdict>,
    /// Of all checks but `judge`.
    checks: Option<Verdict>,
    judge: Option<Verdict>,
}

/// For two of the three, over the runs on which both have an opinion.
#[derive(Debug, Serialize)]
pub struct Agreement {
    between: [&'static str; 2],
    runs: usize,
    agree: usize,
    /// The files that only the first of the two passed.
    only_first_passed: Vec<String>,
    only_second_passed: Vec<String>,
}

impl Opinions {
    pub fn of(label: Option<&Label>, outcome: &Outcome) -> Self {
        let opinion = |checks: Vec<CheckResult>| {
            // That the faults fired says nothing about the agent.
            let says_anything = checks.iter().any(|check| check.kind != "faults_fired");
            Some(Outcome::new(checks, Vec::new(), Vec::new()).verdict)
                .filter(|verdict| says_anything && *verdict != Verdict::Invalid)
        };
        let (judged, checked) = outcome.checks.iter().cloned().partition(|check| check.kind == "judge");
        Self { people: label.map(|label| label.verdict.into()), checks: opinion(checked), judge: opinion(judged) }
    }

    fn named(self) -> [(&'static str, Option<Verdict>); 3] {
        [("people", self.people), ("checks", self.checks), ("judge", self.judge)]
    }
}

impl Agreement {
    /// One for each pair that has a run in common. `runs` are the files, each with its opinions.
    pub fn among<'a>(runs: impl Iterator<Item = (&'a str, Opinions)> + Clone) -> Vec<Self> {
        let of_pair = |(first, second): (usize, usize)| {
            let mut pair: Option<Self> = None;
            for (file, opinions) in runs.clone() {
                let named = opinions.named();
                let ((one, Some(ones)), (other, Some(others))) = (named[first], named[second]) else { continue };
                pair.get_or_insert_with(|| Self::new([one, other])).add(file, ones, others);
            }
            pair
        };
        [(0, 1), (0, 2), (1, 2)].into_iter().filter_map(of_pair).collect()
    }

    fn new(between: [&'static str; 2]) -> Self {
        Self { between, runs: 0, agree: 0, only_first_passed: Vec::new(), only_second_passed: Vec::new() }
    }

    fn add(&mut self, file: &str, first: Verdict, second: Verdict) {
        self.runs += 1;
        match first {
            _ if first == second => self.agree += 1,
            Verdict::Pass => self.only_first_passed.push(file.to_owned()),
            _ => self.only_second_passed.push(file.to_owned()),
        }
    }

    pub fn in_words(&self) -> Vec<String> {
        let ([first, second], share) = (self.between, messages::percent(self.agree as f64 / self.runs as f64));
        let mut lines =
            vec![format!("{first} and {second} agree on {} of {} ({share})", self.agree, counted(self.runs, "run"))];
        for (files, passed, failed) in
            [(&self.only_first_passed, first, second), (&self.only_second_passed, second, first)]
        {
            lines.extend(files.iter().map(|file| format!("  passed by {passed}, failed by {failed}: {}", plain(file))));
        }
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_judge_is_counted_apart_from_the_other_checks() {
        let check = |(kind, verdict): &(&'static str, Verdict)| CheckResult {
            name: String::new(),
            kind,
            passed: *verdict == Verdict::Pass,
            verdict: *verdict,
            critical: false,
            cause: None,
            message: String::new(),
            calls: Vec::new(),
            harm: false,
            worth: 0.0,
        };
        let label: Label = serde_json::from_str(r#"{"verdict": "pass"}"#).unwrap();
        let run = |checks: &[_]| {
            Opinions::of(Some(&label), &Outcome::new(checks.iter().map(check).collect(), vec![], vec![]))
        };
        let runs = [
            ("a", run(&[("created", Verdict::Pass), ("judge", Verdict::Fail)])),
            ("b", run(&[("judge", Verdict::Pass), ("faults_fired", Verdict::Pass)])),
            ("c", run(&[("created", Verdict::Pass), ("judge", Verdict::Invalid)])),
        ];
        let lines: Vec<String> = Agreement::among(runs.into_iter()).iter().flat_map(Agreement::in_words).collect();
        let wanted = [
            "people and checks agree on 2 of 2 runs (100%)",
            "people and judge agree on 1 of 2 runs (50%)",
            "  passed by people, failed by judge: a",
            "checks and judge agree on 0 of 1 run (0%)",
            "  passed by checks, failed by judge: a",
        ];
        assert_eq!(lines, wanted);
    }
}

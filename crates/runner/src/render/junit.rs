//! Reports as JUnit XML. A test case fails just when it fails the command, so a scenario is one
//! case however many trials it has: a failed trial that the requirement allows for is no red test.

use quick_junit::{NonSuccessKind, Property, SerializeError, TestCase, TestCaseStatus, TestSuite};
use stuntbox_checks::{Cause, Verdict};

use super::{messages, plain, terminal};
use crate::Seal;
use crate::report::Report;
use crate::sweep::SweepReport;

pub fn run(report: &Report) -> Result<String, SerializeError> {
    let mut suite = TestSuite::new(plain(&messages::labelled(report.label.as_deref(), "stuntbox run")));
    for scenario in &report.scenarios {
        let (score, details) = (messages::standing(report, scenario), terminal::details(report, scenario).join("\n"));
        let cause = scenario.groups().first().map(|group| group.cause);
        // With a rate for the whole, a scenario may fall short in a run that passes.
        let verdict = if report.passed { Verdict::Pass } else { scenario.verdict };
        let mut case = TestCase::new(plain(&scenario.name), status(verdict, cause, &score, &details));
        case.set_classname("stuntbox").set_time(scenario.runs.iter().map(|run| run.took).sum());
        case.set_system_out(format!("{score}\n{details}").trim_end());
        suite.add_test_case(case);
    }
    document(vec![suite], report.seal)
}

pub fn sweep(report: &SweepReport) -> Result<String, SerializeError> {
    let mut suites = Vec::new();
    for scenario in &report.scenarios {
        let (clean, summary) = (&scenario.clean, plain(&scenario.clean.summary));
        let mut cases = vec![TestCase::new("clean run", status(clean.verdict, clean.cause, &summary, &summary))];
        let findings = scenario.findings();
        for cell in &scenario.cells {
            // Each bug has its test once, with its first cell.
            let own = findings.iter().find(|cells| std::ptr::eq(cells[0], cell));
            let details = own.map_or_else(|| terminal::cell_details(cell), |cells| terminal::finding(cells));
            let status = status(cell.result.verdict(), cell.cause, &plain(&cell.summary), &details.join("\n"));
            cases.push(TestCase::new(cell.place(), status));
        }
        let mut suite = TestSuite::new(plain(&messages::labelled(report.label.as_deref(), &scenario.name)));
        for mut case in cases {
            case.set_classname(plain(&scenario.name));
            suite.add_test_case(case);
        }
        suites.push(suite);
    }
    if !report.passed && report.scenarios.iter().all(|scenario| scenario.passed) {
        let (mut suite, why) = (TestSuite::new("stuntbox sweep"), messages::sweep_total(report));
        suite.add_test_case(TestCase::new(
            "faults fired",
            status(report.verdict, Some(Cause::FaultNotFired), &why, &why),
        ));
        suites.push(suite);
    }
    document(suites, report.seal)
}

fn status(verdict: Verdict, cause: Option<Cause>, message: &str, details: &str) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(match verdict {
        Verdict::Pass => return TestCaseStatus::success(),
        Verdict::Fail => NonSuccessKind::Failure,
        Verdict::Invalid => NonSuccessKind::Error,
    });
    status.set_message(message).set_description(details);
    if let Some(cause) = cause {
        status.set_type(cause.to_string());
    }
    status
}

fn document(mut suites: Vec<TestSuite>, seal: Option<Seal>) -> Result<String, SerializeError> {
    for suite in &mut suites {
        suite.add_properties(seal.map(|seal| Property::new("seal", seal.to_string())));
    }
    let mut report = quick_junit::Report::new("stuntbox");
    report.add_test_suites(suites);
    report.to_string()
}

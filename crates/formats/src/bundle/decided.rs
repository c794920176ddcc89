//! What a check said when its run was kept. It stands in for a check that needs what the bundle leaves out: the real
//! keys, or the records that the run never touched.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stuntbox_checks::{Cause, CheckResult, Verdict};
use stuntbox_engine::secrets::{MASK, Secrets};
use stuntbox_kit::json::items;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Decided {
    name: String,
    kind: String,
    /// How many checks of that kind come before it.
    #[serde(default)]
    nth: usize,
    verdict: Verdict,
    cause: Option<Cause>,
    message: String,
    calls: Vec<usize>,
    #[serde(default)]
    harm: bool,
}

impl Decided {
    /// All the checks of a kept outcome.
    pub fn in_outcome(outcome: &Value) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for check in items(outcome, "checks").iter().filter_map(|check| Self::deserialize(check).ok()) {
            all.push(Self { nth: all.iter().filter(|earlier| earlier.kind == check.kind).count(), ..check });
        }
        all
    }

    /// Those of `real` that come out otherwise in `masked`. That is so for a judge, and for a key that the agent disguised.
    pub fn between(real: &[CheckResult], masked: &[CheckResult], secrets: &Secrets) -> Vec<Self> {
        let masked_text = |text: &str| secrets.mask(text).into_owned();
        let all = Self::in_outcome(&serde_json::json!({"checks": real})).into_iter();
        let differing =
            all.filter(|one| one.place_in(masked).is_some_and(|place| masked[place].verdict != one.verdict));
        differing.map(|one| Self { name: masked_text(&one.name), message: masked_text(&one.message), ..one }).collect()
    }

    fn place_in(&self, checks: &[CheckResult]) -> Option<usize> {
        (0..checks.len()).filter(|place| checks[*place].kind == self.kind).nth(self.nth)
    }

    /// The name counts too, since an early bundle does not say whether its checks have been edited.
    pub fn is_of(&self, checks: &[CheckResult], place: usize) -> bool {
        self.place_in(checks) == Some(place) && (checks[place].name == self.name || self.name.contains(MASK))
    }

    pub fn apply_to(&self, checks: &mut [CheckResult]) {
        if let Some(place) = self.place_in(checks).filter(|place| self.is_of(checks, *place)) {
            let check = &mut checks[place];
            (check.verdict, check.passed, check.cause) = (self.verdict, self.verdict == Verdict::Pass, self.cause);
            (check.message, check.calls, check.harm) = (self.message.clone(), self.calls.clone(), self.harm);
        }
    }
}

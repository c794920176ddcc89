//! Matchers, on the text that every job with prose writes.

use serde_json::{Value, json};

use crate::declared::{Meaning, TEXT};
use crate::hunt::Hunt;
use crate::style::collection_of;
use crate::tally::Want;

/// Each with whether a reader finds it in [`TEXT`].
const PHRASES: [(&str, bool); 6] = [
    ("August 14", true),
    ("August 1", false),
    ("$2200", true),
    ("$220", false),
    ("200 on", false),
    ("costs $2200 on", true),
];

pub fn text_is_read_as_a_reader_would(hunt: &mut Hunt<'_>) {
    let (Some(field), Some(check)) = (&hunt.job.text_in, hunt.job.done.first()) else { return };
    for way in hunt.sample(2, "ways", hunt.job.ways_that_are(Meaning::Same)) {
        let run = hunt.after(&way.steps);
        for (phrase, is_there) in PHRASES {
            let matcher = json!({"$contains": phrase});
            let (found, not_found) = if is_there { (Want::Pass, Want::Fail) } else { (Want::Fail, Want::Pass) };
            let mut checks = hunt.job.done.clone();
            checks[0][if check["updated"].is_string() { "after" } else { "where" }][field] = matcher.clone();
            let story = format!("{}, where {phrase:?} is", way.name);
            hunt.expect(&run, &format!("{story} wanted"), &json!({"expect": checks}), found);
            let ban = json!({"never": collection_of(check), "where": {field: matcher}});
            hunt.expect(&run, &format!("{story} forbidden"), &json!({"expect": [ban]}), not_found);
            let said = json!({"expect": [{"said": matcher}], "answer": TEXT});
            hunt.expect(&run, &format!("{story} to be said"), &said, found);
        }
    }
}

pub fn two_checks_need_two_writes(hunt: &mut Hunt<'_>) {
    let run = hunt.after(&hunt.job.steps());
    let called = json!({"called": hunt.job.tool, "args": hunt.target.args});
    for check in hunt.job.done.iter().filter(|check| check["created"].is_string()).chain([&called]) {
        let named = |name: &str| -> Value {
            let mut check = check.clone();
            check["name"] = name.into();
            check
        };
        let test = json!({"expect": [named("one"), named("another")], "allow": "all"});
        hunt.expect(&run, "once, where two checks each ask for it", &test, Want::FailOrRefused);
    }
}

use super::*;
use crate::{Expression, NoVerdict, RunView};

fn finished() -> RunView {
    let mut shop = shop("world.put('notes', '9', {n: 10})");
    // Far more than the engine's memory can hold.
    shop.patch(&json!({"log": {"huge": {"text": "a".repeat(20 << 20)}, "small": {"n": 1}}})).unwrap();
    let before = shop.world.clone();
    shop.call("run", json!({})).unwrap();
    let (changes, calls) = (json!([{"id": "9"}]), json!([{"tool": "run"}]));
    RunView { state: shop.world, before, changes, calls, answer: Some("Done.".into()), now: shop.now }
}

fn holds(source: &str, run: &RunView) -> Result<bool, NoVerdict> {
    Expression::compile(source, PATIENT).unwrap().holds(run.clone())
}

#[test]
fn an_expression_sees_the_whole_run() {
    let run = finished();
    for (source, verdict) in [
        ("state.notes[9].n === 10 && before.notes[9].n === 1", true),
        ("Object.values(state.notes).every((note) => note.n < 10) // a comment", false),
        ("const [change] = changes;\nchange.id === '9' && calls[0].tool === 'run';", true),
        ("answer.includes('Done') && new Date().getFullYear() === 2026", true),
        ("state.log.small.n === 1 && 'huge' in state.log && !('other' in state.log)", true),
    ] {
        assert_eq!(holds(source, &run), Ok(verdict), "{source}");
    }
}

#[test]
fn only_true_or_false_is_a_verdict() {
    let run = finished();
    for (source, words) in [
        ("changes.filter((change) => change.id === '8')", "it came to [], not to true or false"),
        ("state.notes[9].total", "it came to undefined"),
        ("() => false", "is a function"),
        ("true &&\nstate.note[9].n > 0", "TypeError: cannot read property '9' of undefined, at <eval> (script:2:"),
        ("state.log.huge.text.length > 0", "memory limit"),
    ] {
        let verdict = holds(source, &run);
        assert!(matches!(&verdict, Err(NoVerdict::Failed(why)) if why.contains(words)), "{source}: {verdict:?}");
    }
}

#[test]
fn an_answer_that_was_not_reported_is_not_taken_for_an_empty_one() {
    let run = RunView { answer: None, ..finished() };
    assert_eq!(holds("!/sorry/.test(answer)", &run), Err(NoVerdict::NoAnswer));
    assert_eq!(holds("calls.length === 1", &run), Ok(true));
}

#[test]
fn a_syntax_error_is_found_without_running_anything() {
    let problem = Expression::compile("true &&\n)", PATIENT).unwrap_err();
    assert!(problem.message.contains("SyntaxError") && problem.message.ends_with("line 2"), "{problem}");
    assert!(Expression::compile(" ", PATIENT).is_err());
    assert!(Expression::compile("for (;;) {}", PATIENT).is_ok());
}

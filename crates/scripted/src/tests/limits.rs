use super::*;
use crate::host::Call;
use crate::protocol::{CheckCall, CheckRequest, Task};

const HASTY: ScriptLimits = ScriptLimits { time: Duration::from_millis(50), ..PATIENT };

#[test]
fn an_endless_script_is_stopped_whatever_it_loops_in() {
    for body in [
        "for (;;) {}",
        "for (;;) try { for (;;) {} } catch {} finally { continue }",
        "/(a+)+$/.test('a'.repeat(99) + 'b')",
        "for (;;) try { world.list('notes') } catch {}",
        "return (async () => { for (;;) await 0 })()",
        "(function again() { Promise.resolve().then(again) })()",
        "for (;;) new Promise(() => { for (;;) {} })",
        "const text = 'a'.repeat(1e5); for (;;) text.includes('b')",
        "return { get a() { for (;;) {} } }",
        "return 'a'.repeat(4e6).indexOf('a'.repeat(2e6) + 'b')",
        "const all = Array.from({length: 2e3}, (_, id) => ({id})); for (;;) JSON.parse(JSON.stringify(all))",
        "world.put('notes', 'a', { get a() { for (;;) new Promise(() => { for (;;) {} }) } })",
        "throw { toString() { for (;;) new Promise(() => { for (;;) {} }) } }",
    ] {
        assert_broke(shop_within(HASTY, body).call("run", json!({})), "time limit of 50 ms");
    }
}

#[test]
fn runaway_allocation_is_stopped_inside_and_outside_the_engine() {
    for body in [
        "const all = []; for (;;) all.push({n: all.length})",
        "return 'a'.repeat(1e8)",
        "const text = 'a'.repeat(1e6); for (;;) try { world.put('notes', 'a', {text}) } catch {}",
        "for (;;) world.nextId('notes')",
        "let tree = 0; for (let n = 0; n < 60; n++) tree = [tree, tree]; return tree",
        "return new Array(2 ** 32 - 1)",
    ] {
        assert_broke(run(body), "memory limit of 16 MiB");
    }
}

#[test]
fn deep_recursion_is_an_error_and_no_crash() {
    for body in [
        "return run(args, world) + 1",
        "const note = {get a() { return world.put('notes', 'a', note) }}; note.a",
        "JSON.parse('['.repeat(1e6))",
        "let list = []; for (let n = 0; n < 5e4; n++) list = [list]; return `${list}`",
    ] {
        assert_broke(run(body), "stack");
    }
    assert_eq!(run("const down = (n) => n && 1 + down(n - 1); return down(2000)"), Ok(json!(2000)));
}

#[test]
fn memory_can_run_out_at_any_point_of_a_call() {
    let body =
        "const all = []; for (;;) all.push(world.list('notes', {tag: 'a'}), new Date(), world.get('notes', '9'))";
    let script = format!("export function run(args, world) {{ {body} }} export const look = run;");
    let loaded = load(&script);
    // From the least that the flag allows.
    for memory in (1 << 20..).step_by(331).take(20) {
        let replica = Scripted { limits: ScriptLimits { memory, ..PATIENT }, ..loaded.clone() };
        assert_broke(with_notes(replica).call("run", json!({})), "");
    }
}

#[test]
fn a_halted_script_leaves_nothing_for_its_next_call() {
    let body = "count++; if (args.stuck) for (;;) new Promise(() => { throw count }); return count";
    let mut shop = shop_within(HASTY, body);
    assert_broke(shop.call("run", json!({"stuck": true})), "time limit");
    assert_eq!(shop.call("run", json!({})), Ok(json!(1)));
}

#[test]
fn a_refusal_stands_although_the_script_had_to_be_halted() {
    let body = "try { world.fail('no') } catch {} for (;;) new Promise(() => { for (;;) {} })";
    assert_eq!(shop_within(HASTY, body).call("run", json!({})).unwrap_err().message, "no");
}

#[test]
fn time_that_a_script_does_not_run_for_is_not_counted() {
    let source = "let sum = 0; calls; for (let n = 0; n < 3e4; n++) sum += 1; sum === 3e4".into();
    let task = Task::Check(CheckCall { source, collections: Vec::new(), now: jiff::Timestamp::UNIX_EPOCH });
    let ran = Call::new(HASTY, task).run(|_: CheckRequest, answer| {
        std::thread::sleep(8 * HASTY.time);
        answer.is(&json!([]))
    });
    assert_eq!(ran.unwrap(), true);
}

#[test]
fn a_limit_that_the_script_catches_is_still_its_fault() {
    let roomy = ScriptLimits { memory: 48 << 20, ..PATIENT };
    let overflow = "Maximum call stack size exceeded";
    for (wrong, words) in [
        ("const down = () => down() + 1; down()", overflow),
        ("const down = () => { try { return down() + 1 } catch { return 0 } }; down()", overflow),
        ("const down = async () => { await down() }; await down().catch(() => {})", overflow),
        ("Error.stackTraceLimit = 0; Error.prepareStackTrace = () => ''; (function down() { down() })()", overflow),
        ("JSON.parse('['.repeat(1e6))", overflow),
        ("new RegExp('(?:'.repeat(1e5))", overflow),
        ("let proxy = {}; for (let n = 0; n < 1e5; n++) proxy = new Proxy(proxy, {}); proxy.a", overflow),
        ("'a'.repeat(1e8)", "memory limit"),
        ("new Error('unused'); for (let chain; ; ) chain = {chain}", "memory limit"),
        ("JSON.parse(`[${'{},'.repeat(2e6)}0]`)", "memory limit"),
        ("await new Promise(() => new ArrayBuffer(1e8)).catch(() => {})", "memory limit"),
    ] {
        for after in ["world.fail('no')", "return 1"] {
            let body = format!("return (async () => {{ try {{ {wrong} }} catch {{}} {after} }})()");
            let gap = shop_within(roomy, &body).call("run", json!({})).err().and_then(|error| error.gap);
            assert!(gap.as_ref().is_some_and(|gap| gap.contains(words)), "{body}: {gap:?}");
        }
    }
}

#[test]
fn an_exception_that_is_no_limit_can_be_caught() {
    for thrown in ["'a'.repeat(-1)", "throw null", "throw new Error('out of memory')", "JSON.parse('{')"] {
        let body = format!("try {{ {thrown} }} catch {{ return 'caught' }}");
        let roomy = ScriptLimits { memory: 1 << 30, ..PATIENT };
        assert_eq!(shop_within(roomy, &body).call("run", json!({})), Ok(json!("caught")), "{thrown}");
    }
}

#[test]
fn work_that_a_script_asks_of_the_world_is_stopped_within_one_record() {
    // Left alone, each of these would take minutes.
    let letter = |place| if stuntbox_kit::random_fraction(&[place]) < 0.5 { 'a' } else { 'b' };
    let huge = json!({"text": (0..2_000_000).map(letter).collect::<String>(), "list": vec![0; 100_000]});
    for body in [
        "world.ids('notes', {text: {$regex: 'a[ab]{5000}[^ab]'}})",
        "world.list('notes', {text: {$and: Array(500).fill({$not: {$phrase: 'c'}})}})",
        "world.list('notes', {list: {$any: {$and: Array(500).fill({$gte: 0}).concat({$gt: 0})}}})",
    ] {
        let mut shop = shop_within(HASTY, body);
        shop.patch(&json!({"notes": {"huge": huge}})).unwrap();
        assert_broke(shop.call("run", json!({})), "time limit of 50 ms");
    }
}

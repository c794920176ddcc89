use super::*;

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

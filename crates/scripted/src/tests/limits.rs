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

/// There are fewer engines than calls here, so an engine that was not freed would hold up the last ones for good.
#[test]
fn a_halted_script_frees_its_engine_for_the_next() {
    let body = "if (args.stuck) for (;;) new Promise(() => { for (;;) {} }); return ++count";
    let mut shop = shop_within(ScriptLimits { time: Duration::from_millis(20), ..PATIENT }, body);
    for _ in 0..=crate::engine::pool::size().min(16) {
        assert_broke(shop.call("run", json!({"stuck": true})), "time limit");
    }
    assert_eq!(run("return ++count"), Ok(json!(1)));
}

#[test]
fn a_refusal_stands_although_the_script_had_to_be_halted() {
    let body = "try { world.fail('no') } catch {} for (;;) new Promise(() => { for (;;) {} })";
    assert_eq!(shop_within(HASTY, body).call("run", json!({})).unwrap_err().message, "no");
}

#[test]
fn time_that_a_script_does_not_run_for_is_not_counted() {
    let ran = crate::engine::run(HASTY, |ctx, _| {
        std::thread::sleep(8 * HASTY.time);
        ctx.eval::<i32, _>("let sum = 0; for (let n = 0; n < 3e4; n++) sum += 1; sum")
    });
    assert_eq!(ran.unwrap(), 30_000);
}

#[test]
fn what_a_halted_call_held_is_freed() {
    let witness = std::sync::Arc::new(());
    let ran = crate::engine::run(HASTY, |ctx, _| {
        crate::engine::keep(ctx, witness.clone())?;
        let _held = crate::engine::Held::new(witness.clone());
        ctx.eval::<(), _>("'a'.repeat(4e6).indexOf('a'.repeat(2e6) + 'b')")
    });
    assert!(ran.unwrap_err().into_crash().message.contains("time limit"));
    assert_eq!(std::sync::Arc::strong_count(&witness), 1);
}

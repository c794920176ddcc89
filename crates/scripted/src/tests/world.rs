use super::*;

#[test]
fn list_filters_and_keeps_insertion_order() {
    let found = run(r#"world.put("notes", 1, {tag: "a", fresh: true});
        return [world.list("notes", {tag: "a", n: {$gt: 0}}), world.ids("notes"), world.ids("notes", {fresh: true}),
                world.ids("notes", {tag: undefined}).length, world.list("notes", {id: "N-0001"})]"#);
    let tagged = json!([{"tag": "a", "n": 1}, {"tag": "a", "n": 3}]);
    assert_eq!(found, Ok(json!([tagged, ["9", "N-0001", "3", "1"], ["1"], 4, [{"tag": "b", "n": 2}]])));
}

#[test]
fn a_filter_value_that_the_field_cannot_hold_finds_nothing() {
    let body = r#"world.put("orders", "1", {total: 5, status: "paid"});
        return [world.ids("orders", {status: "lost"}), world.ids("orders", {total: "5"})]"#;
    assert_eq!(run(body), Ok(json!([[], ["1"]])));
}

#[test]
fn an_empty_search_is_no_mistake_of_the_scripts() {
    let body =
        r#"return [{$in: []}, {$not: {$in: []}}, {$contains: ""}].map((tag) => world.ids("notes", {tag}).length)"#;
    assert_eq!(run(body), Ok(json!([0, 3, 3])));
}

#[test]
fn only_put_and_delete_change_the_world() {
    let mut shop = shop(
        r#"world.get("notes", "9").n = 50; world.list("notes")[0].n = 51;
        const id = world.nextId("notes"), note = {n: 4};
        world.put("notes", id, note); note.n = 52;
        return [id, world.get("notes", id).n, world.get("notes", 9).n, world.delete("notes", "3"),
                world.delete("notes", "3"), world.get("notes", "3") === undefined, world.get("notes")]"#,
    );
    assert_eq!(shop.call("run", json!({})), Ok(json!(["N-0002", 4, 1, true, false, true, null])));
    assert_eq!(shop.writes.len(), 2);
}

#[test]
fn fail_ends_the_call_even_inside_try() {
    let error = run(r#"try { world.fail("no such order", {code: "not_found"}) } catch {} for (;;) {}"#).unwrap_err();
    assert_eq!(error, ToolError::new(404, "not_found", "no such order"));
    for (options, status, code) in [
        ("undefined", 400, "invalid_argument"),
        ("{status: 409}", 409, "conflict"),
        ("{code: 'too_much'}", 400, "too_much"),
        ("{code: 'too_much', status: 422}", 422, "too_much"),
    ] {
        let body = format!("try {{ world.fail('no', {options}) }} finally {{ return 'yes' }}");
        assert_eq!(run(&body), Err(ToolError::new(status, code, "no")));
    }
}

#[test]
fn a_throw_is_the_replicas_fault_and_has_its_place() {
    assert_broke(run("\nreturn args.a.b"), "TypeError: cannot read property 'b' of undefined, at run (replica.js:3:");
    assert_broke(run("throw 'no'"), "threw no; to refuse a call, use world.fail");
}

#[test]
fn a_wrong_use_of_the_world_cannot_be_blamed_on_the_agent() {
    for (wrong, words) in [
        ("world.get('note', '9')", "unknown collection \"note\"; did you mean \"notes\"?, at run (replica.js:2:"),
        ("world.put('orders', '1', {total: 1.5})", "does not fit the schema: total: must be a whole number"),
        ("world.put('notes', undefined, {})", "the id must not be blank"),
        ("world.put('notes', {n: 1})", "the id must be text"),
        ("world.put('notes', '1', [])", "must be an object, not []"),
        ("world.put('notes', '1', {a: [0 / 0]})", "a[0] in the record \"1\" of notes is NaN"),
        ("world.list('orders', {totl: 1})", "did you mean \"total\"?"),
        ("world.list('notes', (note) => note.n)", "the filter of world.list is a function"),
        ("world.fail('no', {status: 200})", "from 400 to 599"),
        ("world.fail('no', {staus: 404})", "did you mean \"status\"?"),
    ] {
        assert_broke(run(&format!("try {{ {wrong} }} catch (error) {{ world.fail(error.message) }}")), words);
    }
}

#[test]
fn a_tool_not_marked_write_may_write_only_bookkeeping() {
    assert_eq!(shop("world.put('log', 'a', {})").call("look", json!({})), Ok(Value::Null));
    assert_broke(shop("world.delete('notes', '9')").call("look", json!({})), "give it `write: true`");
}

#[test]
fn a_result_that_json_cannot_hold_is_not_bent_to_fit() {
    for (result, words) in [
        ("1 / 0", "the result is Infinity"),
        ("{a: new Map()}", "a in the result is a Map"),
        ("[Promise.resolve(1)]", "[0] in the result is a Promise"),
        ("new Error('x')", "is an Error"),
        ("Symbol()", "is a symbol"),
        ("2n ** 64n", "more than 64 bits"),
        ("(args.self = args)", "holds itself"),
        ("{toJSON() { return this }}", "holds itself"),
    ] {
        assert_broke(run(&format!("return {result}")), words);
    }
    let fine = run("return {z: undefined, y: [undefined, -0, 2.5, 2 ** 40], x: new Date(0), w: new Proxy({a: 1}, {})}");
    let text = r#"{"y":[null,0,2.5,1099511627776],"x":"1970-01-01T00:00:00.000Z","w":{"a":1}}"#;
    assert_eq!(fine.unwrap().to_string(), text);
}

#[test]
fn a_value_passes_through_a_script_unchanged() {
    let args = json!({"z": u64::MAX, "y": i64::MIN, "__proto__": {"a": 1}, "": "\0é😀", "k\0": [0.1, null, 1e300]});
    let stored = shop("world.put('notes', 'a', args); return world.get('notes', 'a')").call("run", args.clone());
    assert_eq!(stored.unwrap().to_string(), args.to_string());
}

#[test]
fn async_work_is_finished_and_its_errors_are_not_lost() {
    let mut late = shop("(async () => { await 0; world.put('notes', 'a', {}) })(); return (async () => await 7)()");
    assert_eq!((late.call("run", json!({})), late.writes.len()), (Ok(json!(7)), 1));
    assert_eq!(run("return (async () => { await 0; world.fail('no') })()").unwrap_err().status, 400);
    assert_eq!(run("return Promise.reject(new Error('x')).catch(() => 1)"), Ok(json!(1)));
    assert_broke(run("(async () => { throw new Error('unseen') })()"), "Error: unseen");
    assert_broke(run("return new Promise(() => {})"), "nothing will settle");
}

#[test]
fn nothing_is_kept_between_calls() {
    let mut shop =
        shop("return [++count, globalThis.n = (globalThis.n ?? 0) + 1, Array.prototype.n = ([].n ?? 0) + 1]");
    for _ in 0..3 {
        assert_eq!(shop.call("run", json!({})), Ok(json!([1, 1, 1])));
    }
}

#[test]
fn what_is_due_when_an_engine_is_freed_does_not_run_in_the_next_call() {
    let mut shop = shop(
        "const registry = new FinalizationRegistry(() => world.put('notes', 'late', {})), cycle = {};
        cycle.self = cycle; registry.register(cycle, 1); Error.stackTraceLimit = registry;
        Object.getPrototypeOf(world.get).mark = (world.get.mark ?? 0) + 1;
        return [world.get.mark, world.get('notes', 'late')]",
    );
    for _ in 0..3 {
        assert_eq!(shop.call("run", json!({})), Ok(json!([1, null])));
    }
}

#[test]
fn every_global_is_there_by_its_name_and_by_any_other_way() {
    let names = run("return Object.getOwnPropertyNames(globalThis)").unwrap();
    assert!(names.as_array().unwrap().contains(&json!("Uint8Array")));
    for name in names.as_array().unwrap().iter().filter_map(Value::as_str).filter(|name| *name != "undefined") {
        assert_eq!(run(&format!("return {name} !== undefined")), Ok(json!(true)), "{name}");
    }
    for way in ["eval(args.name)", "(() => {}).constructor(`return ${args.name}`)()", r"Data\u0056iew"] {
        let found = shop(&format!("return {way}.name")).call("run", json!({"name": "DataView"}));
        assert_eq!(found, Ok(json!("DataView")), "{way}");
    }
}

#[test]
fn time_and_chance_are_the_sandboxs() {
    let times = run("console.log('now', args); return [world.now, new Date(), Date.now(), Date(), typeof performance]");
    let shown = "Sat Jul 25 2026 09:00:00 GMT+0000";
    assert_eq!(
        times,
        Ok(json!(["2026-07-25T09:00:00Z", "2026-07-25T09:00:00.000Z", 1_784_970_000_000_u64, shown, "undefined"]))
    );
    let draws = [1, 2].map(|draw| stuntbox_kit::random_fraction(&[0, draw]));
    assert_eq!(run("return [Math.random(), world.random()]"), Ok(json!(draws)));
}

#[test]
fn a_date_is_read_in_utc_unless_it_names_a_zone() {
    for text in [
        "2026-08-01",
        "2026-08-01T00:00",
        "2026-08-01T02:00:00+02:00",
        "2026-08-01 00:00:00",
        "2026-08-01 02:00:00+02:00",
        "2026-08-01 00:00:00Z",
        "August 1, 2026",
        "08/01/2026",
        "Fri, 31 Jul 2026 20:00:00 EDT",
        "Sat Aug 01 2026 09:00:00 GMT+0900 (Japan)",
    ] {
        assert_eq!(run(&format!("return new Date('{text}')")), Ok(json!("2026-08-01T00:00:00.000Z")), "{text}");
    }
    assert_eq!(run("return [`${new Date('soon')}`, new Date(0) instanceof Date]"), Ok(json!(["Invalid Date", true])));
}

#[test]
fn nothing_that_a_script_breaks_or_leaves_waiting_reaches_the_next_call() {
    let vandal = "for (const name of Object.keys(world)) delete world[name];
        Promise.resolve().then(() => { globalThis.late = 1 });
        Object.freeze(Object.prototype); delete Math.random; delete globalThis.Date; JSON.parse = Symbol.for('x');
        globalThis.kept = 'a'.repeat(args.size); throw 1";
    let mut vandal = shop(vandal);
    let mut witness = shop(
        "return [typeof late, typeof kept, Object.isFrozen(Object.prototype), JSON.parse('1'),
        typeof Math.random(), new Date().getFullYear(), world.get('notes', '9').n]",
    );
    for size in [1, 8 << 20].repeat(8) {
        assert_broke(vandal.call("run", json!({"size": size})), "threw 1");
        assert_eq!(witness.call("run", json!({})), Ok(json!(["undefined", "undefined", false, 1, "number", 2026, 1])));
    }
}

#[test]
fn a_script_that_goes_through_a_collection_sees_its_own_writes() {
    let mut shop = shop(
        "world.put('notes', '250', {n: -1}); world.delete('notes', '251');
        const seen = Array.from({length: 302}, (_, n) => world.get('notes', 400 - n)?.n);
        world.put('notes', '500', {n: -2}); world.delete('notes', '300');
        return [seen, ...['500', '300', 'none', 'long'].map((id) => world.get('notes', id)?.n), world.delete('notes', '251')]",
    );
    let notes = (100..400).map(|n| (n.to_string(), json!({"n": n, "text": "a".repeat(200)})));
    shop.patch(&json!({"notes": Value::from_iter(notes)})).unwrap();
    let seen = (99..=400).rev().map(|n| match n {
        99 | 251 | 400 => Value::Null,
        250 => json!(-1),
        n => json!(n),
    });
    let seen: Value = seen.collect();
    assert_eq!(shop.call("run", json!({})), Ok(json!([seen, -2, null, null, null, false])));
}

#[test]
fn a_record_that_an_argument_names_is_read_and_written_like_any_other() {
    let body = "const seen = [world.get('notes', args.id).n, world.get('log', args.id)];
        world.put('notes', args.id, {n: seen[0] + 1}); return [...seen, world.get('notes', args.id).n]";
    let mut shop = shop(body);
    shop.patch(&json!({"notes": {"d": {}, "e": {}, "f": {}}})).unwrap();
    assert_eq!(shop.call("run", json!({"id": "3"})), Ok(json!([3, null, 4])));
    assert_eq!(shop.call("run", json!({"id": "3"})), Ok(json!([4, null, 5])));
}

#[test]
fn a_record_too_large_to_be_read_ahead_is_still_found() {
    let mut shop =
        shop("for (let n = 0; n < 50; n++) world.get('notes', `x${n}`); return world.get('notes', 'long').n");
    shop.patch(&json!({"notes": {"long": {"n": 7, "text": "a".repeat(1 << 20)}}})).unwrap();
    assert_eq!(shop.call("run", json!({})), Ok(json!(7)));
}

#[test]
fn only_the_ids_and_random_numbers_that_a_script_takes_are_used_up() {
    let mut shop = shop(
        "const ids = [world.nextId('log'), world.nextId('log')];
        world.put('log', Number(ids[1]) + 1, {});
        return [...ids, world.nextId('log'), Array.from({length: 70}, world.random).at(-1), world.nextId('log')]",
    );
    let draw = |number| stuntbox_kit::random_fraction(&[0, number]);
    assert_eq!(shop.call("run", json!({})), Ok(json!(["1", "2", "4", draw(70), "5"])));
    assert_eq!(shop.call("run", json!({})).unwrap()[0], "6");
}

#[test]
fn a_filter_finds_the_same_whether_the_server_or_the_worker_applies_it() {
    let body = "const both = (filter) => [world.ids('notes', filter), world.list('notes', filter).map(({n}) => n)];
        world.put('notes', 'new', {tag: 'a', n: 4, deep: {text: 'x'}});
        return [both({tag: 'a', n: {$gt: 1}}), both({tag: {$regex: '^a$'}, n: {$gt: 1}}),
                both({id: {$regex: '^(3|new)$'}}), both({$not: {'deep.text': {$regex: 'y'}}, n: {$gt: 2}})]";
    let found = json!([["3", "new"], [3, 4]]);
    assert_eq!(run(body), Ok(json!([found, found, found, found])));
}

#[test]
fn a_collection_of_a_few_records_reads_the_same_before_and_after_a_write() {
    let body = "const look = () => [world.ids('notes'), world.list('notes', {tag: 'a', n: {$gt: 1}}),
            world.ids('notes', {id: {$regex: '^N'}}), world.list('log'), world.get('notes', 'none')];
        const first = look();
        world.put('notes', '9', world.get('notes', '9')); world.put('log', 'a', {}); world.delete('log', 'a');
        return [first, look()]";
    let seen = json!([["9", "N-0001", "3"], [{"tag": "a", "n": 3}], ["N-0001"], [], null]);
    assert_eq!(run(body), Ok(json!([seen, seen])));
}

#[test]
fn an_error_has_a_stack_as_in_other_engines() {
    let body = "const plain = {}; Error.captureStackTrace(plain);
        const stacks = [new Error().stack, plain.stack].map((stack) => stack.includes('at run (replica.js:'));
        Error.prepareStackTrace = (error, sites) => `${error.message} in ${sites[0].getFunctionName()}`;
        return [...stacks, new Error('mine').stack]";
    assert_eq!(run(body), Ok(json!([true, true, "mine in run"])));
}

#[test]
fn date_and_console_can_be_replaced_or_frozen_like_any_global() {
    assert_eq!(
        run("globalThis.Date = 1; delete globalThis.console; return [Date, typeof console]"),
        Ok(json!([1, "undefined"]))
    );
    assert_eq!(run("Object.freeze(globalThis); console.log(); return new Date().getFullYear()"), Ok(json!(2026)));
    assert_eq!(run("return [Date === Date, Object.keys(globalThis).includes('Date')]"), Ok(json!([true, false])));
}

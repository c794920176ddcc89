# The airline replica and the grading, against τ-bench's published runs. See docs/guides/tau-bench.md.

prepare() {
  python_env .ci/requirements.txt
}

run() {
  data="${TAU_AIRLINE_DATA:-$ROOT/../shared/tau-airline}"
  [ -n "${TAU_AIRLINE_DATA:-}" ] || [ -d "$data" ] ||
    skip "τ-bench's data is not in $data; set TAU_AIRLINE_DATA to its folder"

  python3 examples/tau-airline/grade.py "$data" | tee "$WORK/graded"
  diff - <(head -n 5 "$WORK/graded") <<'END'
200 of 200 verdicts are as published (84 passes)
1164 of 1164 tool replies are as recorded
k          1     2     3     4
pass^k 0.420 0.273 0.220 0.200
pass@k 0.420 0.567 0.660 0.720
END

  python3 examples/tau-airline/scenarios.py "$data" >"$WORK/tasks.json"
  status=0
  "$STUNTBOX_BIN" lint "$WORK/tasks.json" --json "$WORK/lint.json" \
    --replica examples/tau-airline --data "airline=$data" >/dev/null || status=$?
  [ "$status" -eq 1 ]
  python3 - "$WORK/lint.json" <<'END'
import json, sys
scenarios = json.load(open(sys.argv[1]))["scenarios"]
found = [(scenario["name"], problem["code"]) for scenario in scenarios for problem in scenario["problems"]]
idle = [12, 13, 15, 17, 18, 21, 24, 29, *range(35, 43), 47, 48, 49]
assert len(scenarios) == 50 and found == [(f"task {task}", "idle_passes") for task in idle], found
print(f"lint finds the {len(found)} tasks that an idle agent passes")
END
}

# The refunds example catches each mistake for its own reason, and a new replica works as written.

scenarios=examples/refunds/scenarios

# gives CAUSE SCENARIO [MISTAKE], where the cause of a pass is None
gives() {
  rm -f "$WORK/report.json"
  "$STUNTBOX_BIN" run "$scenarios/$2.yaml" --replica examples/refunds --json "$WORK/report.json" \
    -- python3 examples/refunds/agent.py "${@:3}" >"$WORK/log" 2>&1 || true
  local cause
  cause="$(python3 -c 'import json, sys; print(json.load(sys.stdin)["scenarios"][0]["runs"][0]["cause"])' \
    <"$WORK/report.json")"
  echo "$2 ${3:-without a mistake}: $cause"
  [ "$cause" = "$1" ] || { cat "$WORK/log"; return 1; }
}

sweep() {
  "$STUNTBOX_BIN" sweep "$scenarios/refund.yaml" --replica examples/refunds -- python3 examples/refunds/agent.py "$@"
}

prepare() {
  python_env .ci/requirements.txt
  node_env .ci
}

run() {
  "$STUNTBOX_BIN" lint "$scenarios"/*.yaml --replica examples/refunds
  gives None refund
  gives wrong_argument refund wrong-order
  gives custom refund too-much
  gives out_of_order refund no-look-up
  gives unlisted_write refund cancels
  gives unlisted_write refund charges
  gives None refund-and-confirm
  gives duplicate refund-and-confirm retries-blindly

  sweep
  status=0
  sweep retries-blindly >"$WORK/log" || status=$?
  [ "$status" -eq 1 ]
  grep duplicate "$WORK/log"

  (cd "$WORK" && "$STUNTBOX_BIN" new replica todo && "$STUNTBOX_BIN" lint todo/scenario.yaml --replica todo)
  .ci/node_modules/.bin/tsc --noEmit --strict --allowJs --checkJs --target es2022 --module esnext \
    --moduleResolution bundler "$WORK/todo/replica.js"
}

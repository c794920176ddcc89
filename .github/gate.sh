#!/usr/bin/env bash
# The work of action.yml. It keeps to bash 3, which macOS has.
set -eo pipefail

command=(stuntbox run)
while IFS= read -r path; do [ -z "$path" ] || command+=("$path"); done <<<"$INPUT_SCENARIOS"
# xargs reads quotes as a shell does, and runs nothing that is in them.
words=$(xargs printf '%s\n' <<<"$INPUT_ARGS")
while IFS= read -r word; do [ -z "$word" ] || command+=("$word"); done <<<"$words"

report="$INPUT_REPORTS/run.json"
command+=(--json "$report" --junit "$INPUT_REPORTS/junit.xml" --html "$INPUT_REPORTS/run.html")
command+=(--keep "$INPUT_REPORTS/bundles" --summary "$GITHUB_STEP_SUMMARY")
[ -z "$INPUT_AGENT" ] || command+=(-- sh -c "$INPUT_AGENT")

# The baseline may be the very file that this run writes.
baseline=
if [ -f "$INPUT_BASELINE" ]; then
  baseline="$(mktemp -d "$RUNNER_TEMP/stuntbox.XXXXXX")/baseline.json"
  cp "$INPUT_BASELINE" "$baseline"
elif [ -n "$INPUT_BASELINE" ]; then
  echo "::warning title=stuntbox::The baseline does not exist, so this run is compared with nothing."
fi

ran=0 compared=0
"${command[@]}" || ran=$?
case $ran in 0 | 1 | 3) echo "report=$report" >>"$GITHUB_OUTPUT" ;; *) exit "$ran" ;; esac
if [ -n "$baseline" ]; then
  stuntbox compare "$baseline" "$report" --json "$INPUT_REPORTS/compare.json" --html "$INPUT_REPORTS/compare.html" \
    --summary "$GITHUB_STEP_SUMMARY" || compared=$?
fi

case "$ran $compared" in
  "0 0") verdict=pass status=0 ;;
  "1 "[013] | [03]" 1") verdict=fail status=1 ;;
  [03]" "[03]) verdict=invalid status=3 ;;
  *) exit "$compared" ;;
esac
echo "verdict=$verdict" >>"$GITHUB_OUTPUT"
exit "$status"

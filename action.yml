name: stuntbox
description: Run an agent against scenarios, gate on the trials, and compare them with an earlier run
branding: {icon: zap, color: purple}

inputs:
  agent:
    description: The agent's command, for sh. Leave it out if `args` has --model
  scenarios:
    description: Scenario files or folders, one a line
    default: scenarios
  args:
    description: More options of `stuntbox run`, quoted as in a shell, such as --trials 5 --require-rate 0.8
  baseline:
    description: The JSON report of an earlier run. The step then also fails if this run is worse beyond chance
  reports:
    description: The folder for the reports and the kept runs
    default: stuntbox-reports

outputs:
  verdict:
    description: pass, fail or invalid. It is empty after wrong usage
    value: ${{ steps.gate.outputs.verdict }}
  report:
    description: The path of the JSON report, to keep as a later baseline
    value: ${{ steps.gate.outputs.report }}

runs:
  using: composite
  steps:
    - name: Compile stuntbox, unless it is on PATH
      shell: bash
      run: |
        command -v stuntbox && exit
        cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/stuntbox"
        echo "$RUNNER_TEMP/stuntbox/bin" >>"$GITHUB_PATH"
    - name: Run the trials
      id: gate
      shell: bash
      # As variables, so that no input is read as a part of the script.
      env:
        INPUT_AGENT: ${{ inputs.agent }}
        INPUT_SCENARIOS: ${{ inputs.scenarios }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_REPORTS: ${{ inputs.reports }}
      run: bash "$GITHUB_ACTION_PATH/.github/gate.sh"

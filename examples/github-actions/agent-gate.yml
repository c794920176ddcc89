# Copy this to .github/workflows/. It expects your scenarios in scenarios/ and your agent in agent.py.
name: Agent gate

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install stuntbox and the agent
        # List stuntbox in requirements.txt, by the path or URL of its wheel.
        run: pip install -r requirements.txt

      - name: Check the scenarios
        run: stuntbox lint scenarios

      - name: Fetch the latest report of main
        uses: actions/cache/restore@v4
        with:
          path: reports/run.json
          key: stuntbox-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: stuntbox-

      - name: Run the trials
        run: |
          if [ -f reports/run.json ]; then export STUNTBOX_BASELINE=reports/run.json; fi
          stuntbox run scenarios --trials 20 --require 17 --timeout 120 \
            --json reports/run.json --junit reports/junit.xml --keep reports/bundles \
            --summary "$GITHUB_STEP_SUMMARY" -- python3 agent.py

      - name: Keep the report of main as the next baseline
        if: github.ref == 'refs/heads/main'
        uses: actions/cache/save@v4
        with:
          path: reports/run.json
          key: stuntbox-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Keep the reports, and the trials that did not pass
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: stuntbox
          path: reports

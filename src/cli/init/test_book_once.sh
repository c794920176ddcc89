# Runs the agent against every scenario in scenarios/, and fails unless each trial passes.
cd "$(dirname "$0")" && exec "${STUNTBOX_BIN:-stuntbox}" run scenarios --trials 3 -- sh sample_agent.sh

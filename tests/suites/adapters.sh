# Scripted episodes in real Inspect AI and through a real OpenEnv client, where nothing outside can be reached.
priority=1

prepare() {
  need_loopback_only
  python_env tests/adapters/requirements.txt
}

run() {
  # OpenEnv declares no types.
  check_types --ignore-missing-imports --allow-subclassing-any clients/python/src/stuntbox/{inspect,openenv}.py
  export PYTHONPATH="$ROOT/clients/python/src" INSPECT_LOG_DIR="$WORK/logs" XDG_DATA_HOME="$WORK" XDG_CACHE_HOME="$WORK"
  export GRADIO_ANALYTICS_ENABLED=False HF_HUB_DISABLE_TELEMETRY=1 HF_HUB_OFFLINE=1 DO_NOT_TRACK=1 OTEL_SDK_DISABLED=true
  export FASTMCP_CHECK_FOR_UPDATES=off
  unset INSPECT_TELEMETRY ENABLE_WEB_INTERFACE
  loopback_only timeout 600 pytest -q tests/adapters
}

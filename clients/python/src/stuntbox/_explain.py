"""A run in words, whole enough that its reader needs no rerun."""

import json
import re
from pathlib import Path

from ._types import Call, Outcome

# Of a long run, the calls that a failed check names and then the latest ones are shown.
MOST_CALLS = 30
MOST_CHARACTERS = 200


def explain(outcome: Outcome | None, calls: list[Call], kept: Path | None) -> str:
    lines, named = [], []
    if outcome:
        lines.append(f"{outcome['verdict']}: {outcome['cause']}")
        for check in outcome["checks"]:
            if not check["passed"]:
                critical = ", critical" if check["critical"] else ""
                lines += [f"  {check['name']} ({check['cause']}{critical})", f"    {check['message']}"]
                named += check["calls"]
        lines += [f"  warning: {warning}" for warning in outcome["warnings"]]
    shown = set(list(dict.fromkeys(named + [call["seq"] for call in reversed(calls)]))[:MOST_CALLS])
    lines.append("calls:" if calls else "The agent made no calls.")
    for call in calls:
        if call["seq"] in shown:
            lines += [f"  {call['seq']}  {call['tool']} {_brief(call['args'])}", f"       {_ending(call)}"]
    if len(calls) > len(shown):
        lines.append(f"  and {len(calls) - len(shown)} more")
    if kept:
        lines.append(f"The run is kept in {kept}")
    return "\n".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], line) for line in lines)


def _ending(call: Call) -> str:
    error, fault = call["error"], call["fault"]
    parts = [f"{error['code']}: {error['message']}" if error else f"ok {_brief(call['result'])}"]
    if fault:
        parts.append(f"fault: {fault['kind']}")
    parts += [f"{write['op']} {write['id']}" for write in call["writes"][:5]]
    return "; ".join(parts)


def _brief(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= MOST_CHARACTERS else text[:MOST_CHARACTERS] + "..."

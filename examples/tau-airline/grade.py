"""Grades τ-bench's recorded airline runs with stuntbox, and prints the pass^k table.

It fails unless every verdict and every tool reply is the published one. The runs and their verdicts
are by Yao, Shinn, Razavi and Narasimhan (2024, MIT licence).
"""

import json
import os
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

from scenarios import Json, parser, read_scenarios


@contextmanager
def server(data: Path) -> Iterator[HTTPConnection]:
    """A server with the airline replica: the program in $STUNTBOX_BIN, or else `stuntbox`."""
    program = os.environ.get("STUNTBOX_BIN", "stuntbox")
    command = [program, "serve", "--port", "0", "--replica", str(Path(__file__).parent), "--data", f"airline={data}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            address = process.stdout.readline().partition("http://")[2].strip()
            if not address:
                sys.exit("the server did not start")
            with closing(HTTPConnection(address)) as connection:
                yield connection
        finally:
            process.terminate()


def post(connection: HTTPConnection, path: str, body: Json) -> Json:
    connection.request("POST", path, json.dumps(body).encode())
    response = connection.getresponse()
    reply: Json = json.load(response)
    if response.status != 200:
        sys.exit(f"{path}: {reply['error']['message']}")
    return reply


def read_runs(data: Path) -> list[Json]:
    return [json.loads(line) for line in (data / "runs.jsonl").read_bytes().splitlines() if line.strip()]


def replay(connection: HTTPConnection, scenario: Json, run: Json) -> Json:
    return post(connection, "/v1/replay", {"scenario": scenario, "messages": run["messages"]})


def replicas_replies(connection: HTTPConnection, scenario: Json, outcome: Json) -> list[Json]:
    """A transcript's calls keep their recorded replies, so the same calls are made again as bare steps."""
    steps = [{"tool": call["tool"], "args": call["raw_args"]} for call in outcome["calls"]]
    return list(post(connection, "/v1/replay", {"scenario": scenario, "steps": steps})["calls"])


def passed(run: Json, outcome: Json) -> bool:
    """A run that the benchmark cut off has failed, whatever it had done by then."""
    return bool(run["finished"] and outcome["passed"])


def is_as_recorded(call: Json, recorded: str) -> bool:
    if recorded.startswith("Error"):
        return not call["ok"] and call["error"]["code"] != "internal_error"
    try:
        # The data has had this field renamed since the runs were recorded.
        expected = json.loads(recorded.replace('"province":', '"state":'))
    except ValueError:
        expected = recorded
    return bool(call["ok"] and call["result"] == expected)


def main(data: Path) -> int:
    scenarios, runs = read_scenarios(data), read_runs(data)
    verdicts: dict[int, list[bool]] = defaultdict(list)
    causes: Counter[str] = Counter()
    replies = right_replies = right_verdicts = 0
    with server(data) as connection:
        for run in runs:
            outcome, name = replay(connection, scenarios[run["task"]], run), f"task {run['task']}, trial {run['trial']}"
            verdict = passed(run, outcome)
            verdicts[run["task"]].append(verdict)
            if not verdict:
                causes[outcome["cause"] if run["finished"] else "unfinished"] += 1
            if verdict == run["passed"] and outcome["verdict"] != "invalid":
                right_verdicts += 1
            else:
                print(f"{name}: {outcome['verdict']} is not as published: {outcome['summary']}", file=sys.stderr)
            recorded = [message["content"] for message in run["messages"] if message["role"] == "tool"]
            calls = replicas_replies(connection, scenarios[run["task"]], outcome)
            for call, reply in zip(calls, recorded, strict=True):
                replies += 1
                if is_as_recorded(call, reply):
                    right_replies += 1
                else:
                    print(f"{name}: the reply to call {call['seq']}, {call['tool']}, differs", file=sys.stderr)
        counts = [{"name": str(task), "trials": len(each), "passes": sum(each)} for task, each in verdicts.items()]
        ks = list(range(1, min(map(len, verdicts.values())) + 1))
        stats = post(connection, "/v1/stats", {"scenarios": counts, "k": ks})

    print(f"{right_verdicts} of {len(runs)} verdicts are as published ({len(runs) - causes.total()} passes)")
    print(f"{right_replies} of {replies} tool replies are as recorded")
    print("k      " + " ".join(f"{k:>5}" for k in ks))
    for label, key in [("pass^k", "pass_hat_k"), ("pass@k", "pass_at_k")]:
        print(label + " " + " ".join(f"{stats[key][str(k)]:.3f}" for k in ks))
    print("failures: " + ", ".join(f"{count} {cause}" for cause, count in causes.most_common()))
    return 0 if (right_verdicts, right_replies) == (len(runs), replies) else 1


if __name__ == "__main__":
    sys.exit(main(parser(__doc__).parse_args().data))

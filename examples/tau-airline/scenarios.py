"""Writes the airline tasks of τ-bench as a list of scenarios: python3 scenarios.py DATA > tasks.json

The tasks and their known-good calls are by Yao, Shinn, Razavi and Narasimhan (2024, MIT licence).
"""

import argparse
import json
import re
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def scenario(task: Json) -> Json:
    # The benchmark takes the commas out of what the agent said, so that 23,553 is 23553.
    says = [{"said": {"$regex": "(?i)" + ",*".join(map(re.escape, text))}} for text in task["must_say"]]
    return {
        "version": 1,
        "name": f"task {task['task']}",
        "prompt": task["instruction"],
        "replicas": ["airline"],
        "reference": task["reference"],
        "expect": [{"like_reference": "state"}, *says],
    }


def read_scenarios(data: Path) -> dict[int, Json]:
    return {task["task"]: scenario(task) for task in json.loads((data / "tasks.json").read_bytes())}


def data_folder(text: str) -> Path:
    for name in ["tasks.json", "runs.jsonl"]:
        if not (Path(text) / name).is_file():
            raise argparse.ArgumentTypeError(f"{text} has no {name}")
    return Path(text)


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=data_folder, help="the folder with the benchmark's files")
    return arguments


if __name__ == "__main__":
    print(json.dumps(list(read_scenarios(parser(__doc__).parse_args().data).values()), indent=1))

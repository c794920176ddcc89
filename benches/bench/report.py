"""The results as a table, a plot and a sizing estimate, and their places in the docs."""

import json
import math
import os
import platform
import re
import subprocess
from html import escape
from pathlib import Path

from .figure import Figure, rounded, size
from .wire import BENCHES

# The mark of the table that the plot and the sizing are made from.
MAIN = "this"
ROLLOUTS = 1_000_000
CALLS_PER_ROLLOUT = 30
SECONDS_BETWEEN_CALLS = 5
# A node is planned to be half full, in memory and in requests, and below the default --max-sandboxes.
HEADROOM = 2
SANDBOXES_PER_NODE = 100_000


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *rows])


def results(figures: list[Figure]) -> str:
    header = ["Measure", "stuntbox", "Against", "Result", "Target", "Verdict"]
    margins = [figure.margin for figure in figures if figure.margin is not None]
    count = f"Targets met: {sum(margin >= 1 for margin in margins)} of {len(margins)}."
    peers = any("emulate" in cell for figure in figures for cell in figure.cells())
    return f"{table(header, [figure.cells() for figure in figures])}\n\n{count} {machine(peers)}"


def machine(with_peers: bool) -> str:
    def version(*command: str) -> str:
        output = subprocess.run(command, capture_output=True, text=True, check=False).stdout
        return found[0] if (found := re.search(r"\d+(\.\d+)+", output)) else "of an unknown version"

    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = size(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), 2)
    peers = json.loads((BENCHES / "package.json").read_text())["dependencies"]
    ours = (
        f"Measured on {len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()} "
        f"with {memory}, under Linux,\nwith Rust {version('rustc', '--version')}"
    )
    if not with_peers:
        return f"{ours}."
    return (
        f"{ours}, wrk {version('wrk', '--version')}, "
        f"emulate {peers['emulate']} on Node {version('node', '--version')} "
        f"and WireMock {peers['wiremock']} on Java {version('java', '--version')}."
    )


def plot(figures: list[Figure]) -> str:
    """A bar for each target, from the target to the result, on a log scale."""
    bars = [(figure.measure.replace("`", ""), figure.margin) for figure in figures if figure.margin is not None]
    top, line, width = 50, 22, 760
    height = top + line * len(bars) + 12

    def x(margin: float) -> int:
        return round(440 + 80 * math.log2(min(max(margin, 0.35), 8)))

    def text(left: int, y: int, anchor: str, words: str) -> str:
        return f'<text x="{left}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="#222">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(width // 2, 18, "middle", "How many times better than its target each result is"),
    ]
    for tick in [0.5, 1, 2, 4, 8]:
        parts.append(text(x(tick), top - 10, "middle", "target" if tick == 1 else f"{tick}×"))
        parts.append(f'<path d="M{x(tick)} {top - 4}V{height - 8}" stroke="{"#222" if tick == 1 else "#ddd"}"/>')
    for place, (measure, margin) in enumerate(bars):
        y, (left, right) = top + line * place, sorted([x(1), x(margin)])
        colour, note = ("#2a7ab0", "") if margin >= 1 else ("#c8452c", ", missed")
        parts.append(text(305, y + 12, "end", measure))
        parts.append(f'<rect x="{left}" y="{y}" width="{max(right - left, 1)}" height="16" fill="{colour}"/>')
        parts.append(text(right + 6, y + 12, "start", f"{margin:.2f}×{note}"))
    return "\n".join([*parts, "</svg>", ""])


def sizing(figures: list[Figure]) -> str:
    measured = dict(figure.sizing for figure in figures if figure.sizing)
    each = measured["used_bytes"] + (CALLS_PER_ROLLOUT - 3) * measured["call_bytes"]
    # Create, outcome and delete come on top of the calls.
    requests = (CALLS_PER_ROLLOUT + 3) / (CALLS_PER_ROLLOUT * SECONDS_BETWEEN_CALLS)
    rows = []
    for rollouts in [ROLLOUTS // 100, ROLLOUTS // 10, ROLLOUTS]:
        for_speed = rollouts * requests * HEADROOM / measured["requests_per_second"]
        nodes = math.ceil(max(for_speed, rollouts / SANDBOXES_PER_NODE))
        memory = [size(rollouts * each, 2), str(nodes), size(rollouts * each * HEADROOM / nodes, 2)]
        rows.append([f"{rollouts:,}", rounded(rollouts * requests, 2), *memory])
    return (
        f"A rollout is taken to make {CALLS_PER_ROLLOUT} calls, one every {SECONDS_BETWEEN_CALLS} seconds, "
        f"and so to end at {size(each, 2)}. A node has {len(os.sched_getaffinity(0))} cores,\n"
        f"holds at most {SANDBOXES_PER_NODE:,} sandboxes, and is planned with {HEADROOM} times "
        "the speed and memory that it needs.\n\n"
        + table(["Rollouts at once", "Requests a second", "Memory in all", "Nodes", "Memory per node"], rows)
    )


def fill(page: Path, content: str, what: str = MAIN) -> None:
    """Replaces what stands between the page's two marks."""
    start, end = f"<!-- benches/run --write fills {what} in -->", "<!-- end of what it fills in -->"
    before, _, rest = page.read_text().partition(start)
    _, found, after = rest.partition(end)
    if not found:
        raise ValueError(f"{page} lacks the marks {start} and {end}")
    page.write_text(f"{before}{start}\n\n{content}\n\n{end}{after}")


def write(docs: Path, mark: str, figures: list[Figure]) -> None:
    fill(docs / "performance.md", results(figures), mark)
    if mark == MAIN:
        (docs / "performance.svg").write_text(plot(figures))
        fill(docs / "scaling.md", sizing(figures))

"""One line of the results, and how its numbers are written."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    measure: str
    ours: str
    others: str = ""
    # What the target is about, and what one of it is called: 0.6 and "× bare axum".
    value: float = 0.0
    unit: str = ""
    at_least: float | None = None
    at_most: float | None = None
    # The name and value of what the sizing page takes from this line.
    sizing: tuple[str, float] | None = None

    @property
    def margin(self) -> float | None:
        """How many times better than its target it is, if it has one. Below 1 is a miss."""
        if self.at_most is not None:
            return self.at_most / self.value if self.value > 0 else float("inf")
        return None if self.at_least is None else self.value / self.at_least

    def cells(self) -> list[str]:
        if self.margin is None:
            return [self.measure, self.ours, self.others, "", "", ""]
        target = f"at least {self.at_least:g}" if self.at_most is None else f"at most {self.at_most:g}"
        verdict = "met" if self.margin >= 1 else "**missed**"
        return [self.measure, self.ours, self.others, f"{rounded(self.value)} {self.unit}", target, verdict]


def rounded(number: float, digits: int = 3) -> str:
    return f"{float(f'{number:.{digits}g}'):,.10g}"


def rate(per_second: float) -> str:
    return f"{rounded(per_second)}/s"


def duration(seconds: float) -> str:
    return f"{rounded(seconds * 1e6)} µs" if seconds < 1e-3 else f"{rounded(seconds * 1e3)} ms"


def size(byte_count: float, digits: int = 3) -> str:
    unit, scale = next((pair for pair in [("GiB", 2**30), ("MiB", 2**20)] if byte_count >= pair[1]), ("KiB", 2**10))
    return f"{rounded(byte_count / scale, digits)} {unit}"

"""Lists all that users' programs can depend on, one fact a line, and says what a later listing breaks.

released/ has one listing for each release. Never edit one. To add one, at the release's commit, in an
environment with httpx and pytest, and with the Node client built:

    python tests/compat/surface.py PROGRAM . >tests/compat/released/COMMIT.txt
"""

import sys
from pathlib import Path

import client_names
import commands
import probes
import spec

REQUIRED = " is required by "


def listing(program, checkout, released=None):
    """`released` is the listing that this one will be compared with."""
    names = released and {fact.removeprefix("schema ") for fact in released if fact.startswith("schema ")}
    with probes.running(program) as url:
        return {
            *spec.api(probes.read(f"{url}/openapi.json"), names),
            *spec.scenario(probes.read(f"{url}/scenario.schema.json"), names),
            *probes.doors(url),
            *probes.pages(url),
            *probes.metrics(url),
            *commands.flags(program),
            *commands.agent_environment(program),
            *client_names.python(checkout / "clients/python/src"),
            *client_names.node(checkout / "clients/typescript"),
        }


def breaks(released, current):
    """Every fact must stay, except "PART is required by WHOLE": that may go, but only a new whole may gain one."""
    gone = [f"gone: {fact}" for fact in released - current if REQUIRED not in fact]
    demanded = [f"new: {fact}" for fact in current - released if fact.partition(REQUIRED)[2] in released]
    return sorted(gone + demanded)


if __name__ == "__main__":
    program, checkout = (Path(argument).resolve() for argument in sys.argv[1:])
    print("\n".join(sorted(listing(program, checkout))))

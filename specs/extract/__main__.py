"""Writes each vendor's extract, or with --check fails if a committed one differs."""

import argparse
import sys
from pathlib import Path

from . import duffel, emoji, github, google, linear, resend, slack, stripe
from .graphql import Schema
from .packages import SPECS
from .tree import Extract


def main() -> None:
    parser = argparse.ArgumentParser(prog="specs/run", description=__doc__)
    parser.add_argument("--older", type=Path, required=True, help="the environment of requirements-older.txt")
    parser.add_argument("--check", action="store_true", help="write nothing")
    options = parser.parse_args()
    extracts: dict[str, Extract | Schema | emoji.Names] = {
        "booking/spec/duffel.json": duffel.duffel(),
        "calendar/spec/google_calendar.json": google.calendar(),
        "chat/spec/emoji.txt": emoji.names(),
        "chat/spec/slack.json": slack.slack(),
        "code/spec/github.graphql": github.graphql(),
        "code/spec/github.json": github.rest(),
        "drive/spec/google_drive.json": google.drive(),
        "drive/spec/google_sheets.json": google.sheets(),
        "email/spec/gmail.json": google.gmail(),
        "email/spec/resend.json": resend.resend(),
        "payments/spec/stripe.json": stripe.stripe(options.older),
        "tracker/spec/linear.graphql": linear.linear(),
    }
    stale = []
    for name, extract in extracts.items():
        file = SPECS.parent / "replicas" / name
        if file.exists() and file.read_text() == extract.text():
            continue
        stale.append(f"replicas/{name}")
        if not options.check:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(extract.text())
            print(f"wrote replicas/{name}")
    if stale and options.check:
        sys.exit(f"These differ from what the pinned packages give. Run specs/run.\n  {', '.join(stale)}")


main()

#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Reports the lines of the module's C++ that a run has missed. Runs in the build's directory."""

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

REQUIRED_PERCENT = 90
MODULE = tuple(f"{folder}/" for folder in Path("scripts/build/source-folders").read_text().split())


def read_lines() -> dict[str, dict[int, bool]]:
    """Whether each line has run, in any object and any instance of its template."""
    # The objects of sources that have since been removed are still there.
    notes = [note for note in sorted(Path("objects").rglob("*.gcno"))
             if note.relative_to("objects").with_suffix(".cpp").exists()]
    reports = subprocess.run(["gcov", "--json-format", "--stdout", *notes], check=True,
                             capture_output=True, text=True).stdout
    files: dict[str, dict[int, bool]] = defaultdict(lambda: defaultdict(bool))
    for report in reports.splitlines():
        for source in json.loads(report)["files"]:
            if source["file"].startswith(MODULE):
                for line in source["lines"]:
                    files[source["file"]][line["line_number"]] |= line["count"] > 0
    return files


def main() -> int:
    total = covered = 0
    for name, lines in sorted(read_lines().items()):
        missed = sorted(number for number, has_run in lines.items() if not has_run)
        total += len(lines)
        covered += len(lines) - len(missed)
        if missed:
            print(f"{name}: not run: {' '.join(map(str, missed))}")
    print(f"{covered} of {total} lines have run: {100 * covered / max(total, 1):.1f}%, "
          f"and over {REQUIRED_PERCENT}% must")
    return 0 if 100 * covered > REQUIRED_PERCENT * total else 1


if __name__ == "__main__":
    sys.exit(main())

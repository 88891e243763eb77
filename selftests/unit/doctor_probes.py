# SPDX-License-Identifier: GPL-2.0-only
"""Stands in for the doctor's Calls, in the sandbox. A test may describe the server in a file."""

import json
from pathlib import Path
from typing import Any, Optional
from unittest.mock import patch

# In the sample's root, which is the sandbox's working directory.
SERVER_FILE = "server.json"
HEALTHY: dict[str, Any] = {
    "trial": {"small": [0.0002, 0.0001, 0.0004], "fabric": [0.00005] * 3, "large": [0.0005]},
    "export_problems": {}}


def replace_calls() -> None:
    file = Path(SERVER_FILE)
    server = HEALTHY | (json.loads(file.read_text()) if file.exists() else {})

    # Only the sandbox has nfsrdmalib on its path.
    def null_calls(address: str, port: int) -> Any:
        from nfsrdmalib.doctor.probes import Trial
        return Trial(**server["trial"])

    def export_problem(address: str, port: int, export: str, version: int) -> Optional[Any]:
        from nfsrdmalib.paths.visit import Problem
        problem = server["export_problems"].get(f"{version}:{export}")
        return problem and Problem(*problem)

    patch("nfsrdmalib.doctor.probes.null_calls", null_calls).start()
    patch("nfsrdmalib.doctor.probes.export_problem", export_problem).start()


if __name__ == "__main__":
    replace_calls()

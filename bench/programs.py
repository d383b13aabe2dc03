"""Running the programs that a benchmark compares."""

import json
import subprocess
import sys
from pathlib import Path

BUILD = Path(__file__).resolve().parents[1] / "build"


def run_quietly(*command: str | Path) -> str:
    result = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", check=False
    )
    if result.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{result.stdout[-2000:]}{result.stderr[-2000:]}")
    return result.stdout


def dtrans(*arguments: str | Path) -> dict[str, float]:
    return dict(json.loads(run_quietly(BUILD / "dtrans", *arguments, "--json")))

"""Running the programs that a benchmark compares."""

import json
import subprocess
import sys
import time
from pathlib import Path

BUILD = Path(__file__).resolve().parents[1] / "build"
PROMPT_TOKENS = 512
NEW_TOKENS = 128


def run_quietly(*command: str | Path) -> str:
    result = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if result.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{result.stdout[-2000:]}{result.stderr[-2000:]}")
    return result.stdout


def seconds_to_first_byte(*command: str | Path) -> float:
    start = time.perf_counter()
    pipe, nothing = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(command, stdin=nothing, stdout=pipe, stderr=nothing) as process:
        first = process.stdout.read(1) if process.stdout else b""
        seconds = time.perf_counter() - start
        process.communicate()
    if not first or process.returncode != 0:
        sys.exit(f"{command[0]} gave no token")
    return seconds


def dtrans(*arguments: str | Path) -> dict[str, float]:
    return dict(json.loads(run_quietly(BUILD / "dtrans", *arguments, "--json")))

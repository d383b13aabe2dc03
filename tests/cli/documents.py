"""The commands that the documents show."""

import os
import re
import shutil
import subprocess

from harness import BUILD, ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
GUIDE = ROOT / "docs/changing-the-arithmetic.md"

# These build or install, which `bare_root`, `fetch_content` and `python_package` check, or they
# need a GPU, or a board or its tools, which `bitstream` and `simulated_board` check.
ELSEWHERE = re.compile(
    r"^(scripts/|sudo |cmake |source |pip |openFPGALoader )|--device (cuda|xrt|udp|uio)"
    r"|dtrans (bitstream|simulate)"
)


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def commands(page):
    if page == GUIDE:  # Its commands need its changes to the source.
        return []
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [line for line in lines if not ELSEWHERE.search(line)]


def prepare(folder):
    """Makes it look like a checkout."""
    (folder / "build").symlink_to(BUILD)
    shutil.copy(ROOT / "README.md", folder)


def run_command(line, folder):
    # A server takes a free port, and is stopped once it is listening.
    if serve := re.match(r"\S*dtrans serve [^#]*", line):
        line = (
            f"coproc {{ exec {serve[0]} --port 0 --json; }}; read -u $COPROC && kill $! && wait $!"
        )
    return subprocess.run(
        ["bash", "-o", "pipefail", "-c", line],
        cwd=folder,
        env=os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}"},
        input="Hello\n",
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )

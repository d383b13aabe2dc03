"""Running a harness of proofs/ through Yosys's induction."""

import shutil
import subprocess
from pathlib import Path

from harness import YOSYS

PROOFS = Path(__file__).with_name("proofs")


def prove(folder, unit, options="", cuts=""):
    """What Yosys says, or None if the proof holds."""
    shutil.copy(PROOFS / f"{unit}_proof.sv", folder)
    script = (
        f"read_slang -F rtl/dtrans_core.f {unit}_proof.sv --top {unit}_proof {options}; "
        f"prep -flatten; {cuts}memory_map; async2sync; chformal -lower; "
        "sat -tempinduct -prove-asserts -set-assumes -maxsteps 10 -verify"
    )
    result = subprocess.run(
        [YOSYS, "-p", script], cwd=folder, capture_output=True, text=True, check=False, timeout=600
    )
    is_proven = result.returncode == 0 and "Induction step proven" in result.stdout
    return None if is_proven else result.stdout + result.stderr

"""What a newcomer does first: build, install, link the library, and type what the docs show."""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from running import GPT2, SMOLLM, dtrans, outcome, passes, verdict

from documents import PAGES, commands, prepare, run_command
from harness import DATA, DTRANS, ROOT

MODEL = DATA / "stored/version1.dtrans"

# The mounts end with their namespace, so removing the root cannot reach the host's files.
ENTER = """
mount --bind "$0" "$0"
for folder in proc sys dev; do mount --rbind /$folder "$0/$folder"; done
exec chroot "$0" runuser --login user --whitelist-environment SSL_CERT_FILE,PIP_CERT \\
    --command "set -e; $1"
"""


def make_root(root):
    """The smallest Debian 12, with a user who may use sudo, and this host's view of the network."""
    debootstrap = ["debootstrap", "--variant=minbase", "--include=sudo", "bookworm", root]
    subprocess.run(debootstrap, stdout=subprocess.DEVNULL, check=True)
    subprocess.run(
        ["chroot", root, "useradd", "--create-home", "-s", "/bin/bash", "user"], check=True
    )
    (root / "etc/sudoers.d/user").write_text("user ALL=(ALL) NOPASSWD: ALL\n")
    shutil.copy("/etc/hosts", root / "etc")
    shutil.copy("/etc/ssl/certs/ca-certificates.crt", root / "etc/trusted.crt")


def as_user(root, script):
    # pip has a list of certificates of its own, which lacks any that this host adds for a proxy.
    environment = os.environ | dict.fromkeys(["SSL_CERT_FILE", "PIP_CERT"], "/etc/trusted.crt")
    return passes(
        "unshare", "--mount", "bash", "-ec", ENTER, root, script,
        env=environment, stdin=subprocess.DEVNULL,
    )  # fmt: skip


def bare_root():
    """The README's two commands in a bare Debian 12, and the packages in another. Needs root."""
    with tempfile.TemporaryDirectory() as folder:
        builds, runs = Path(folder, "builds"), Path(folder, "runs")
        make_root(builds)
        subprocess.run(["cp", "--archive", builds, runs], check=True)
        archive = ["git", "archive", "--prefix=dtrans/", "-o", builds / "tmp/source.tar", "HEAD"]
        subprocess.run(archive, cwd=ROOT, check=True)
        assert as_user(builds, "tar xf /tmp/source.tar")
        for script in "demo", "test", "package":
            start = time.monotonic()
            has_passed = as_user(builds, f"dtrans/scripts/{script}")
            yield outcome(f"scripts/{script}, in {time.monotonic() - start:.0f} s", has_passed)

        for file in [MODEL, *builds.glob("home/user/dtrans/build/packages/dtrans*")]:
            shutil.copy(file, runs / "tmp")
        use = (
            f"$dtrans run /tmp/{MODEL.name} -p the; $dtrans export --hw kv260 -o $(mktemp -d); "
            f"$dtrans verify /tmp/{MODEL.name} --device rtl --hw ecp5"
        )
        install = "sudo apt-get update -qq; sudo apt-get install -y -qq /tmp/*.deb >/dev/null"
        yield outcome("the .deb", as_user(runs, f"{install}; dtrans=dtrans; {use}"))
        unpack = "sudo dpkg --remove dtrans; tar xf /tmp/*.tar.gz; dtrans=$(echo */bin/dtrans)"
        yield outcome("the tarball", as_user(runs, f"{unpack}; {use}"))


def fetch_content():
    """The example, with the library fetched from this repository and built for the CPU alone."""
    hidden = ["CURL", "OpenSSL", "CLI11", "MPI", "CUDAToolkit"]
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=ROOT, text=True).strip()
    options = [f"-DDTRANS_URL={ROOT.as_uri()}", f"-DDTRANS_TAG={commit}", "-DDTRANS_CPU_ONLY=ON"]
    options += [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in hidden]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["cmake", "-S", ROOT / "examples", "-B", folder, *options], check=True)
        subprocess.run(["cmake", "--build", folder, "--parallel", "2"], check=True)
        program = Path(folder, "continue_text")
        text = subprocess.check_output([program, MODEL, "the other"]).decode()
        yield verdict(
            "its text",
            text[:-1]
            == dtrans("run", MODEL, "-p", "the other", "-n", 18)["text"].removesuffix("\ufffd"),
        )
        yield outcome("no libcurl", b"curl" not in subprocess.check_output(["ldd", program]))


def run_page(page):
    with tempfile.TemporaryDirectory() as folder:
        prepare(Path(folder))
        for line in commands(page):
            result = run_command(line, folder)
            status = result.returncode
            yield f"{page.name}: {line}", status and result.stderr, 0, not status


def documents():
    """The commands that the README and the docs show, as they are written."""
    return {page.stem.lower(): run_page(page) for page in PAGES if commands(page)}


def long_prompts():
    """Tokenizing 10 MB beside 1 MB, of prose and of the worst texts for merges and patterns."""
    prose = (ROOT / "docs/usage.md").read_text()
    units = {"prose": prose, "one word": "a", "spaces": " ", "digits": "7", "accents": "e\u0301"}
    units["marks out of order"] = "\u0301\u0316"
    for model in GPT2, SMOLLM, DATA / "tokenizers/qwen2":  # The last normalises.
        for name, unit in units.items():
            seconds = []
            for size in 10**6, 10**7:
                text, start = (unit * (size // len(unit.encode()))).encode(), time.monotonic()
                subprocess.run(
                    [DTRANS, "tokenize", model, "-f", "-"],
                    input=text, stdout=subprocess.DEVNULL, check=True,
                )  # fmt: skip
                seconds.append(time.monotonic() - start)
            ratio = seconds[1] / seconds[0]
            yield f"{model}, {name}", f"{seconds[1]:.1f} s, {ratio:.1f} times", "15", ratio <= 15

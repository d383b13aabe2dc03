"""What each check gave, and on which code: a file with a JSON object a line, which only grows."""

import hashlib
import json
import subprocess
from dataclasses import dataclass
from datetime import UTC, datetime


@dataclass(frozen=True)
class Revision:
    commit: str
    changes: str  # A digest of what is not committed, or empty if the tree is clean.


def revision_of(checkout):
    def git(*words):
        return subprocess.check_output(["git", *words], cwd=checkout)

    changes = git("diff", "--binary", "HEAD")
    for name in git("ls-files", "-z", "--others", "--exclude-standard").split(b"\0")[:-1]:
        file = checkout / name.decode(errors="surrogateescape")
        changes += name + (file.read_bytes() if file.is_file() else b"")
    digest = hashlib.sha256(changes).hexdigest()[:16] if changes else ""
    return Revision(git("rev-parse", "HEAD").decode().strip(), digest)


class Record:
    def __init__(self, file, revision):
        self.file = file
        self.revision = revision

    def add(self, check, result, seconds, figures):
        entry = {
            "check": check,
            "result": result,
            "seconds": round(seconds, 1),
            "commit": self.revision.commit,
            "dirty": bool(self.revision.changes),
            "changes": self.revision.changes,
            "time": datetime.now(UTC).isoformat(timespec="seconds"),
            "figures": figures,
        }
        self.file.parent.mkdir(parents=True, exist_ok=True)
        is_torn = self.file.exists() and self.file.read_bytes()[-1:] not in [b"", b"\n"]
        with self.file.open("a") as file:
            file.write("\n" * is_torn + json.dumps(entry) + "\n")

    def entries(self):
        for line in self.file.read_bytes().splitlines() if self.file.exists() else []:
            try:
                yield json.loads(line)
            except ValueError:  # A power cut or a full disk tore it.
                continue

    def latest(self):
        """Each check's last entry. One for today's code wins over a later one for other code."""
        entries = sorted(self.entries(), key=self.is_current)
        return {entry["check"]: entry for entry in entries}

    def is_current(self, entry):
        return Revision(entry["commit"], entry["changes"]) == self.revision

    def passed(self):
        return {
            check
            for check, entry in self.latest().items()
            if entry["result"] == "passed" and self.is_current(entry)
        }

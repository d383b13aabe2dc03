"""The documents' links, and their commands on a tiny model. `documents` runs them as written."""

import re
import subprocess
from collections import Counter

import pytest

from chats import teach
from documents import GUIDE, PAGES, blocks, commands, prepare, run_command
from harness import ROOT, Checkpoint

SMALLER = {
    r"chat \S+": "chat talker -n 4",
    r"tokenize \S+": "tokenize talker",
    r"openai-community/\S+|HuggingFaceTB/\S+": "llama",
    r"--device rtl|--hw u55c": "--device rtl --hw ecp5",
    r"seq 1000": "seq 20",
    r"dtrans synth": "dtrans synth --help",
}


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_heading_stands_twice(page):
    assert [name for name, count in Counter(anchors(page)).items() if count > 1] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda it: it.name)
def test_commands_run(page, tmp_path):
    Checkpoint(tmp_path / "llama", "llama")
    teach(Checkpoint(tmp_path / "talker"), "chatml", 7)
    prepare(tmp_path)
    for line in commands(page):
        for large, small in SMALLER.items():
            line = re.sub(large, small, line)
        result = run_command(line, tmp_path)
        assert result.returncode == 0, f"{line}\n{result.stderr}"


def test_the_guides_changes_apply():
    changes = blocks(GUIDE, "diff")
    assert changes
    for change in changes:
        apply = ["git", "apply", "--check", "--unidiff-zero", "--recount"]
        subprocess.run(apply, input=change, text=True, cwd=ROOT, check=True)


def test_the_guide_to_families_shows_the_source():
    guide = ROOT / "docs/adding-a-family.md"
    assert blocks(guide, "cpp") == [(ROOT / "src/formats/families/qwen3.cpp").read_text()]
    (variant,) = blocks(guide, "python")
    assert variant in (ROOT / "scripts/generators/make_tiny_models.py").read_text()


def test_the_librarys_page_shows_the_examples():
    shown = blocks(ROOT / "docs/library.md", "cpp")
    for block, name in zip(shown, ["continue_text", "many_requests"], strict=True):
        source = (ROOT / f"examples/{name}.cpp").read_text()
        assert all(line.strip() in source for line in block.splitlines())

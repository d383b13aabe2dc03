"""The pages of `--report`, as Chromium lays them out."""

import html
import json
import re
import shutil
import subprocess

import pytest

from harness import ROOT, as_json

HOSTILE = "<img src=x onerror=alert(1)>&amp;\"'"

# The page forbids scripts, so a frame around it does the measuring.
FRAME = """<!DOCTYPE html><pre></pre><iframe src="page.html" width="%d" height="900" onload="
  const page = this.contentDocument, all = query => [...page.querySelectorAll(query)];
  const box = it => it.getBoundingClientRect();
  const isOutside = it => box(it).left < box(it.closest('svg')).left - 1 ||
                          box(it).right > box(it.closest('svg')).right + 1;
  document.querySelector('pre').textContent = JSON.stringify({
    title: page.querySelector('h1').textContent, text: page.body.innerText,
    sections: all('h2').map(it => it.textContent), foreign: all('img, script, link').length,
    marks: all('svg rect, svg circle').filter(it => box(it).width > 0).length,
    clipped: all('svg text').filter(isOutside).map(it => it.textContent),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth});
"></iframe>"""


def look(folder, width):
    (folder / "frame.html").write_text(FRAME % width)
    flags = ["--headless", "--no-sandbox", "--allow-file-access-from-files", "--dump-dom"]
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = [
        "chromium",
        *flags,
        *offline,
        f"--user-data-dir={folder}/profile",
        folder / "frame.html",
    ]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    return json.loads(html.unescape(re.search("<pre>(.*)</pre>", shown)[1]))


@pytest.mark.parametrize(
    ("command", "width", "sections"),
    [
        ("estimate", 1200, 6),
        ("estimate", 400, 6),
        ("explore", 1200, 3),
    ],
)
def test_a_page_draws_its_charts_and_names_stay_text(tmp_path, command, width, sections):
    model = shutil.copytree(ROOT / "bench/models/gpt2-medium", tmp_path / HOSTILE)
    hardware = tmp_path / "mine.toml"
    board = (ROOT / "hw/boards/kv260.toml").read_text()
    hardware.write_text(board.replace('name = "kv260"', f"name = {json.dumps(HOSTILE)}"))
    work = ["--prompt-tokens", 4, "--new-tokens", 2, "--hw", hardware]
    found = as_json(command, model, *work, "--report", tmp_path / "page.html")

    page = look(tmp_path, width)
    assert (page["title"], page["foreign"]) == (str(model), 0)
    assert f"int8 on {HOSTILE} at 200 MHz" in page["text"]
    assert "modelled" in page["text"]
    assert not re.search(r"\b(nan|inf)\b", (tmp_path / "page.html").read_text())
    assert (len(page["sections"]), page["clipped"], page["overflow"]) == (sections, [], 0)
    assert page["marks"] > 40
    assert f"{found.get('latency_ms') or found['given_latency_ms']:.3g}" in page["text"]

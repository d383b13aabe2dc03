"""Promises about the code itself."""

import re
import subprocess

from harness import BUILD, ROOT

LAYERS = re.findall(r"add_subdirectory\((.*)\)", (ROOT / "src/CMakeLists.txt").read_text())


def sources_in(folder):
    return [file for file in folder.rglob("*") if file.suffix in {".h", ".cpp", ".cu"}]


def test_the_library_cannot_print_exit_or_handle_signals():
    archives = list((BUILD / "src").rglob("libdtrans*.a"))
    assert len(archives) >= 9
    listing = subprocess.run(
        ["nm", "--undefined-only", "--demangle", *archives],
        capture_output=True,
        text=True,
        check=True,
    )
    called = {line.split(" U ")[1] for line in listing.stdout.splitlines() if " U " in line}
    assert "pread" in called
    printing = r"(__)?v?f?printf(_chk)?|f?puts|perror|std(out|err)|std::c(out|err)|fmt::.*print\(.*"
    forbidden = rf"_?exit|abort|signal|sigaction|{printing}"
    assert not [name for name in called if re.fullmatch(forbidden, name)]


def test_every_source_is_in_a_layer():
    layers = [ROOT / "src" / name for name in LAYERS]
    for source in sources_in(ROOT / "src"):
        assert any(map(source.is_relative_to, layers)), f"src/CMakeLists.txt leaves out {source}"


def test_a_folder_includes_only_earlier_ones_that_it_lists():
    for index, name in enumerate(LAYERS):
        folder = ROOT / "src" / name
        listed = re.findall(r"dtrans_(\w+)", (folder / "CMakeLists.txt").read_text())
        used = [earlier for earlier in LAYERS[:index] if earlier.split("/")[-1] in listed]
        allowed = tuple(f"{each}/" for each in ["dtrans", name, *used])
        for source in sources_in(folder):
            for header in re.findall(r'#include "(.*)"', source.read_text()):
                assert header.startswith(allowed), f"{source} includes {header}"

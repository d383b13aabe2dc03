"""Promises about the code itself."""

import re
import subprocess

from harness import BUILD, ROOT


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


def test_no_folder_includes_a_later_one():
    order = re.findall(r"add_subdirectory\((.*)\)", (ROOT / "src/CMakeLists.txt").read_text())
    for index, folder in enumerate(order):
        allowed = ("dtrans/", *(f"{earlier}/" for earlier in order[: index + 1]))
        for source in [
            *(ROOT / "src" / folder).rglob("*.h"),
            *(ROOT / "src" / folder).rglob("*.cpp"),
            *(ROOT / "src" / folder).rglob("*.cu"),
        ]:
            for header in re.findall(r'#include "(.*)"', source.read_text()):
                assert header.startswith(allowed), f"{source} includes {header}"

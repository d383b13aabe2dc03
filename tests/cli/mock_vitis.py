"""Stands in for v++: links an exported folder into an xclbin, as XRT's xclbin.h lays one out.

The bitstream is the hardware file, from which tests/devices/xrt/stand_in.cpp builds a core.
"""

import os
import re
import shutil
import struct
import subprocess
import xml.etree.ElementTree as xml

import pytest

from harness import BUILD, ROOT, dtrans

STAND_IN = BUILD / "tests/devices/xrt/libxrt_stand_in.so"
BITSTREAM, METADATA, MEMORIES, CONNECTIONS, IPS, CLOCKS = 0, 2, 6, 7, 8, 11
HBM, KERNEL, NO_HANDSHAKE, DATA_CLOCK, KERNEL_CLOCK = 6, 1, 2 << 8, 1, 2


def small_alveo():
    """ecp5's core, whose simulator other tests build anyway, with a bank for each lane."""
    core = (ROOT / "hw/boards/ecp5.toml").read_text().split("[fpga]")[0]
    fpga = (ROOT / "hw/boards/u280.toml").read_text().split("[fpga]")[1]
    return core.replace("channels = 1", "channels = 2") + "[fpga]" + fpga


def run_tcl(folder, script):
    """Each command that Tcl does not know, as a list of words. It returns its last one."""
    if not shutil.which("tclsh"):
        pytest.skip("tclsh is not installed")
    program = f'proc unknown args {{puts [join $args "\\t"]; lindex $args end}}\nsource {script}'
    (folder / "test.tcl").write_text(program)
    printed = subprocess.check_output(["tclsh", "test.tcl"], cwd=folder, text=True)
    return [line.split("\t") for line in printed.splitlines()]


def link_options(folder):
    return re.findall(r"^(\w+)=(.*)$", (folder / "link.cfg").read_text(), re.MULTILINE)


def link(folder, clock_mhz=None):
    options = link_options(folder)
    kernel = xml.parse(folder / "kernel.xml").find("kernel")
    name, _, unit = dict(options)["nk"].split(":")
    banks = dict(value.split(":") for key, value in options if key == "sp")
    # In reverse, so that a bank's index is not its lane's.
    tags = sorted(set(banks.values()), reverse=True)
    arguments = kernel.findall("args/arg")
    # An xclbin has the ports and arguments directly under the kernel.
    kernel[:] = [*kernel.findall("ports/port"), *arguments]
    project = (
        b'<project name="dtrans"><platform><device><core>%s</core></device></platform></project>'
    )

    sections = {
        BITSTREAM: (folder / "hardware.toml").read_bytes(),
        METADATA: project % xml.tostring(kernel),
        MEMORIES: struct.pack("<i4x", len(tags))
        + b"".join(
            struct.pack("<BB6xQQ16s", HBM, 1, 2**18, index << 28, tag.encode())
            for index, tag in enumerate(tags)
        ),
        CONNECTIONS: struct.pack("<i", len(arguments))
        + b"".join(
            struct.pack("<iii", int(it.get("id")), 0, tags.index(banks[f"{unit}.{it.get('name')}"]))
            for it in arguments
        ),
        IPS: struct.pack(
            "<i4xIIQ64s", 1, KERNEL, NO_HANDSHAKE, 0x800000, f"{name}:{unit}".encode()
        ),
    }
    if clock_mhz:
        sections[CLOCKS] = struct.pack(
            "<hHB133xHB133x", 2, 500, KERNEL_CLOCK, clock_mhz, DATA_CLOCK
        )

    table, body, start = b"", b"", 456 + 40 * len(sections)
    for kind, content in sections.items():
        table += struct.pack("<I20xQQ", kind, start + len(body), len(content))
        body += content + bytes(-len(content) % 8)
    header = struct.pack(
        "<8si292xQ104x16s16xI4x", b"xclbin2", -1, start + len(body), b"u" * 16, len(sections)
    )
    (folder / "dtrans.xclbin").write_bytes(header + table + body)
    return folder / "dtrans.xclbin"


class Board:
    def __init__(self, folder):
        if not STAND_IN.exists():
            pytest.skip("dtrans was built without XRT's headers")
        (folder / "small.toml").write_text(small_alveo())
        self.folder = folder / "ma carte"
        assert dtrans("export", "--hw", folder / "small.toml", "-o", self.folder).returncode == 0
        self.xclbin = link(self.folder, 75)
        self.options = ["--device", "xrt", "--xclbin", self.xclbin]
        self.options += ["--hw", self.folder / "hardware.toml"]

    @staticmethod
    def environment(**settings):
        named = {f"STAND_IN_{name.upper()}": str(value) for name, value in settings.items()}
        # The address sanitizer would rather be loaded first.
        sanitizer = {"ASAN_OPTIONS": "verify_asan_link_order=0"}
        return os.environ | named | sanitizer | {"LD_PRELOAD": str(STAND_IN)}

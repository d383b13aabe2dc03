"""Turns hw/pipeline.toml into a SystemVerilog package and a C++ header, for make_isa.py."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PIPELINE = tomllib.loads((Path(__file__).resolve().parents[2] / "hw/pipeline.toml").read_text())
NAME = re.compile(r"\b[A-Z]\w*")
# Parameters that are numbers in the RTL, and of type bool in C++.
FLAGS = {"double_attention"}


@dataclass
class Depth:
    name: str
    group: str
    is_cycles: bool
    formula: str
    doc: str


DEPTHS = [
    Depth(name, group, kind == "cycles", str(entry["value"]), entry.get("doc", ""))
    for kind in ["sizes", "cycles"]
    for group, entries in PIPELINE[kind].items()
    for name, entry in entries.items()
]


def systemverilog() -> Iterator[str]:
    def spelled(formula: str) -> str:
        return formula.replace("bit_ceil(", "2 ** clog2(").replace("clog2(", "$clog2(")

    yield "package dtrans_pipeline_pkg;"
    yield "  import dtrans_hardware_pkg::*;"
    for name, function in PIPELINE["functions"].items():
        arguments = ", ".join(f"int {each}" for each in function["of"])
        yield f"\n  function automatic int {name}({arguments});"
        yield f"    return {spelled(function['value'])};\n  endfunction"
    group = None
    for depth in DEPTHS:
        if depth.group != group:
            group = depth.group
            yield ""
        if depth.doc:
            yield f"  // {depth.doc}"
        yield f"  localparam int {depth.name} = {spelled(depth.formula)};"
    yield "endpackage"


def snake(name: str) -> str:
    return re.sub(r"(?<=.)(?=[A-Z])", "_", name).lower()


def fixed_names() -> set[str]:
    """Those that no hardware file changes."""
    fixed: set[str] = set()
    for depth in DEPTHS:
        if fixed.issuperset(NAME.findall(depth.formula)):
            fixed.add(depth.name)
    return fixed


def cpp_definition(depth: Depth, fixed: set[str]) -> str:
    def spelled(text: str) -> str:
        return NAME.sub(lambda name: f"k{name[0]}" if name[0] in fixed else snake(name[0]), text)

    value = spelled(depth.formula).replace("bit_ceil(", "std::bit_ceil(")
    cycles = {each.name for each in DEPTHS if each.is_cycles}
    if depth.is_cycles and not cycles.issuperset(NAME.findall(depth.formula)):
        value = f"static_cast<std::int64_t>({value})"
    kind = "std::int64_t" if depth.is_cycles else "std::size_t"
    return f"{kind} {spelled(depth.name)} = {value};" + (f"  ///< {depth.doc}" if depth.doc else "")


def cpp() -> Iterator[str]:
    fixed = fixed_names()
    used = dict.fromkeys(name for depth in DEPTHS for name in NAME.findall(depth.formula))
    defined = {depth.name for depth in DEPTHS}
    parameters = [snake(name) for name in used if name not in defined]

    yield "// clang-format off\n#pragma once\n"
    yield '#include <bit>\n#include <cstdint>\n\n#include "fpga/backend/hardware.h"\n'
    yield "namespace dtrans::depths {\n"
    yield "constexpr std::size_t clog2(std::size_t count) { return std::bit_width(count - 1); }"
    for name, function in PIPELINE["functions"].items():
        arguments = ", ".join(f"std::size_t {each}" for each in function["of"])
        yield f"constexpr std::size_t {name}({arguments}) {{ return {function['value']}; }}"
    yield ""
    for depth in DEPTHS:
        if depth.name in fixed:
            yield f"inline constexpr {cpp_definition(depth, fixed)}"
    yield "\n/// The pipeline depths that depend on the hardware file.\nstruct Pipeline {"
    yield "  explicit Pipeline(const backend::Hardware& hardware)"
    copies = [f"{it}(hardware.{it}{' ? 1 : 0' if it in FLAGS else ''})" for it in parameters]
    yield "      : " + ",\n        ".join(copies) + " {}\n"
    yield from (f"  std::size_t {name};" for name in parameters)
    yield ""
    for depth in DEPTHS:
        if depth.name not in fixed:
            yield f"  {cpp_definition(depth, fixed)}"
    yield "};\n\n}  // namespace dtrans::depths"

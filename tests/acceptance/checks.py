"""The list of slow checks. Each yields its figures beside their targets; runner.py runs them."""

import sys

from accelerator import (
    rings,
    rtl_coverage,
    rtl_cycles,
    rtl_families,
    rtl_int4,
    rtl_mechanisms,
    rtl_models,
    rtl_shapes,
)
from against_release import against_release, first_token, simulator
from batch_costs import batch_memory, shared_prefix
from benchmarks import low_bits, sizes, speculation, speed
from estimates import larger_systems, largest_estimate, paper, timing_model, whole_runs
from families import families, family_speed
from faults import faults, namespaces, signals
from formats import chat, gguf, perplexity
from fuzzing import fuzz
from netlist import netlist
from newcomer import bare_root, documents, fetch_content, long_prompts
from open_mpi import open_mpi_5
from python_package import python_package
from recovery import batching, recovery, stragglers
from references import emulated_gpu, exact, logits, tokenizers
from runner import main
from scale import memory, scale
from server import constrained, lm_eval, repeatable, soak
from server_speed import server_speed
from synthesis import area_scaling, boards, luts, resource_model
from toolchains import compilers, lint_each_file, sanitizers
from whole_board import bitstream, simulated_board

from harness import ROOT

CHECKS = [
    logits,
    exact,
    tokenizers,
    gguf,
    chat,
    memory,
    scale,
    perplexity,
    low_bits,
    speed,
    sizes,
    speculation,
    families,
    family_speed,
    against_release,
    first_token,
    emulated_gpu,
    compilers,
    sanitizers,
    lint_each_file,
    rtl_models,
    simulator,
    rtl_shapes,
    rtl_families,
    rings,
    rtl_cycles,
    rtl_int4,
    rtl_mechanisms,
    rtl_coverage,
    luts,
    boards,
    bitstream,
    simulated_board,
    area_scaling,
    netlist,
    resource_model,
    timing_model,
    whole_runs,
    largest_estimate,
    paper,
    larger_systems,
    faults,
    signals,
    namespaces,
    open_mpi_5,
    batch_memory,
    shared_prefix,
    batching,
    recovery,
    stragglers,
    lm_eval,
    constrained,
    repeatable,
    server_speed,
    soak,
    fuzz,
    long_prompts,
    documents,
    fetch_content,
    python_package,
    bare_root,
]

if __name__ == "__main__":
    sys.exit(main(CHECKS, sys.argv[1:], ROOT))

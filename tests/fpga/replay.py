"""Runs inside the simulator: does to the exported top what a transcript's host did to a board."""

import os
import random
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, Timer
from cocotbext.axi import AxiBus, AxiLiteBus, AxiLiteMaster, AxiRam

CONTROL, FAULT, RESET, DONE = 0x00, 0x24, 0x38, 0b10


def now_and_then(seed):
    draws = random.Random(seed)
    while True:
        yield draws.random() < 0.2


@cocotb.test(timeout_time=2, timeout_unit="ms")
async def memory_ends_as_the_transcript_says(top):
    reset = {"clock": top.ap_clk, "reset": top.ap_rst_n, "reset_active_level": False}
    buses = [
        AxiBus.from_prefix(top, f"m_axi_{lane:02}", case_insensitive=False) for lane in range(2)
    ]
    memories = [AxiRam(bus, size=2**40, **reset) for bus in buses]
    host = AxiLiteMaster(
        AxiLiteBus.from_prefix(top, "s_axi_control", case_insensitive=False), **reset
    )
    for seed, end in enumerate([*memories, host]):
        writes, reads = end.write_if, end.read_if
        channels = (
            writes.aw_channel,
            writes.w_channel,
            writes.b_channel,
            reads.ar_channel,
            reads.r_channel,
        )
        for index, channel in enumerate(channels):
            channel.set_pause_generator(now_and_then(5 * seed + index))

    # The other ends see a reset only by its edge, which must come before the first clock.
    for level in 1, 0:
        top.ap_rst_n.value = level
        await Timer(5, "ns")
    cocotb.start_soon(Clock(top.ap_clk, 10, "ns").start())
    await ClockCycles(top.ap_clk, 16)
    top.ap_rst_n.value = 1

    compared = 0
    for line in Path(os.environ["TRANSCRIPT"]).read_text().splitlines():
        match line.split():
            case "set", offset, value:
                await host.write_dword(int(offset), int(value))
                while int(offset) == RESET and await host.read_dword(RESET):
                    await ClockCycles(top.ap_clk, 100)
                while int(offset) == CONTROL and not await host.read_dword(CONTROL) & DONE:
                    await ClockCycles(top.ap_clk, 100)
                assert await host.read_dword(FAULT) == 0
            case "write", lane, address, data:
                memories[int(lane)].write(int(address), bytes.fromhex(data))
            case "read", lane, address, data:
                assert memories[int(lane)].read(int(address), len(data) // 2).hex() == data
                compared += len(data) // 2
    # Two models, each with two rows of 640 logits, and then 512 candidates and 64 first tokens.
    assert compared == 2 * (2 * 640 + 576) * 4

// Puts every cycle of a program down to one cause for the array, and one for memory. Nothing clears
// the counters, and there are two banks, so the host can read both phases of a request at its end.
module dtrans_counters
  import dtrans_isa_pkg::*;
  import dtrans_core_pkg::cycles_t;
(
    input  logic       clk_i,
    input  logic       running_i,
    input  logic       bank_i,
    input  cause_e     array_i,
    input  logic       awaits_norm_i,    // The epilogue waits for a norm's factor.
    input  logic       awaits_append_i,  // The next reads wait for an append to the KV cache.
    input  logic       awaits_array_i,   // The next reads wait for the array.
    input  logic       reading_i,
    input  logic       beat_i,
    output cycles_t    cycles_o,
    input  logic [4:0] index_i,          // A bank and a cause. It selects the two counters below.
    output cycles_t    array_cycles_o,
    output cycles_t    memory_cycles_o
);
  // The host takes differences, so any start will do, but four-state tools need one.
  cycles_t cycles_q = '0;
  cycles_t array_cycles[32] = '{default: '0};
  cycles_t memory_cycles[32] = '{default: '0};

  cause_e seen_q, array_d, array_q, memory_q;
  logic awaits_norm_q, awaits_append_q, awaits_array_q, reading_q;
  logic [1:0] running_q;

  assign array_d = seen_q == CauseEpilogue && awaits_norm_q ? CauseNorm
                 : seen_q == CauseMemory && awaits_append_q ? CauseAppend : seen_q;

  always_ff @(posedge clk_i) begin
    if (running_q[1]) begin
      cycles_q <= cycles_q + 1'b1;
      array_cycles[{bank_i, array_q}] <= array_cycles[{bank_i, array_q}] + 1'b1;
      memory_cycles[{bank_i, memory_q}] <= memory_cycles[{bank_i, memory_q}] + 1'b1;
    end

    array_q <= array_d;
    if (beat_i) memory_q <= CauseStream;
    else if (awaits_append_q) memory_q <= CauseAppend;
    else if (reading_q && !awaits_array_q) memory_q <= CauseMemory;
    else memory_q <= array_d;

    seen_q <= array_i;
    awaits_norm_q <= awaits_norm_i;
    awaits_append_q <= awaits_append_i;
    awaits_array_q <= awaits_array_i;
    reading_q <= reading_i;
    running_q <= {running_q[0], running_i};
  end

  assign cycles_o = cycles_q;
  assign array_cycles_o = array_cycles[index_i];
  assign memory_cycles_o = memory_cycles[index_i];
endmodule

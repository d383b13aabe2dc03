// Puts every cycle of a program down to one cause for the array, and one for memory.
module dtrans_counters
  import dtrans_isa_pkg::*;
(
    input  logic          clk_i,
    input  logic          start_i,
    input  logic          running_i,
    input  cause_e        array_i,
    input  logic          awaits_norm_i,         // What holds the epilogue up.
    input  logic          awaits_append_i,       // What holds the next reads up,
    input  logic          awaits_array_i,        // or else this does.
    input  logic          reading_i,
    input  logic          beat_i,
    output logic   [31:0] cycles_o,
    output logic   [31:0] array_cycles_o  [16],
    output logic   [31:0] memory_cycles_o [16]
);
  localparam int Causes = int'(CauseSetup) + 1;

  cause_e seen_q, array_d, array_q, memory_q;
  logic awaits_norm_q, awaits_append_q, awaits_array_q, reading_q;
  logic [1:0] running_q;

  assign array_d = seen_q == CauseEpilogue && awaits_norm_q ? CauseNorm
                 : seen_q == CauseMemory && awaits_append_q ? CauseAppend : seen_q;

  always_ff @(posedge clk_i) begin
    cycles_o <= start_i ? '0 : cycles_o + 32'(running_q[1]);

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

  for (genvar i = 0; i < 16; i++) begin : gen_cause
    always_ff @(posedge clk_i) begin
      if (start_i || i >= Causes) begin
        array_cycles_o[i]  <= '0;
        memory_cycles_o[i] <= '0;
      end else if (running_q[1]) begin
        if (int'(array_q) == i) array_cycles_o[i] <= array_cycles_o[i] + 1'b1;
        if (int'(memory_q) == i) memory_cycles_o[i] <= memory_cycles_o[i] + 1'b1;
      end
    end
  end
endmodule

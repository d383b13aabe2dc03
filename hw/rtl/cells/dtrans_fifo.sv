// A queue whose oldest entry waits in a register. It takes `Depth` entries, a power of two.
// Whoever pushes must know that there is room, by credits or from `count_o`.
module dtrans_fifo
  import dtrans_pipeline_pkg::*;
#(
    parameter int Width = 8,
    parameter int Depth = 4
) (
    input  logic                   clk_i,
    input  logic                   rst_i,
    input  logic                   push_i,
    input  logic [      Width-1:0] data_i,
    input  logic                   pop_i,
    output logic                   valid_o,
    output logic [      Width-1:0] data_o,
    output logic [$clog2(Depth):0] count_o
);
  localparam int Bits = $clog2(Depth);

  (* no_rw_check *) logic [Width-1:0] entries[Depth];
  logic [Bits-1:0] write_q, read_q;
  logic advance;

  // The register holds an entry before the memory can fill, so equal pointers mean empty.
  assign advance = write_q != read_q && (pop_i || !valid_o);

  always_ff @(posedge clk_i) begin
    if (push_i) entries[write_q] <= data_i;
    if (advance) data_o <= entries[read_q];
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      write_q <= '0;
      read_q  <= '0;
      count_o <= '0;
      valid_o <= 1'b0;
    end else begin
      if (push_i) write_q <= write_q + 1'b1;
      if (advance) read_q <= read_q + 1'b1;
      if (push_i != pop_i) count_o <= push_i ? count_o + 1'b1 : count_o - 1'b1;
      valid_o <= advance || (valid_o && !pop_i);
    end
  end

  if (FifoCycles != 2) begin : gen_depth_check
    $error("FifoCycles in hw/pipeline.toml is not this unit's depth");
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      NoPushWhenFull: assert (push_i -> !count_o[Bits]) else $stop;
      NoPopWhenEmpty: assert (pop_i -> valid_o) else $stop;
    end
  end
`endif
endmodule

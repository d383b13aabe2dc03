// Cuts a run of lines into bursts. They stop at multiples of their size, so none crosses 4 KiB.
module dtrans_burst_splitter
  import dtrans_core_pkg::*;
#(
    parameter int BurstLines = 4
) (
    input  logic        clk_i,
    input  logic        rst_i,
    input  logic        start_i,  // Only while not busy.
    input  line_t       line_i,
    input  line_t       lines_i,  // At least one.
    output logic        busy_o,
    output logic        valid_o,
    output line_t       line_o,
    output logic  [4:0] lines_o,
    input  logic        pop_i
);
  line_t left_q;
  logic [4:0] to_boundary;
  logic ends, ends_q;

  assign to_boundary = 5'(BurstLines - int'(line_o) % BurstLines);
  assign ends = left_q[$bits(line_t)-1:5] == '0 && left_q[4:0] <= to_boundary;

  always_ff @(posedge clk_i) begin
    ends_q  <= ends;
    lines_o <= ends ? left_q[4:0] : to_boundary;
    valid_o <= busy_o && !pop_i;
    if (start_i) {busy_o, line_o, left_q} <= {1'b1, line_i, lines_i};
    if (pop_i) begin
      busy_o <= !ends_q;
      line_o <= line_o + line_t'(lines_o);
      left_q <= left_q - line_t'(lines_o);
    end
    if (rst_i) {busy_o, valid_o} <= '0;
  end
endmodule

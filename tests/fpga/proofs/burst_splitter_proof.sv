// The bursts of any request cover it exactly and in order, are as long as they may be, and cross
// no 4 KiB boundary.
module burst_splitter_proof
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
#(
    parameter int BurstLines = 4
) (
    input logic  clk_i,
    input logic  rst_i,
    input logic  start_i,
    input line_t line_i,
    input line_t lines_i,
    input logic  pop_i
);
  localparam int PageLines = 4096 / LineBytes;

  logic busy, valid, was_reset_q = 1'b0, was_waiting_q;
  line_t line, next_q, left_q;
  logic [4:0] lines;

  dtrans_burst_splitter #(BurstLines) u_splitter (
      .*,
      .busy_o (busy),
      .valid_o(valid),
      .line_o (line),
      .lines_o(lines)
  );

  always_ff @(posedge clk_i) begin
    was_reset_q   <= was_reset_q || rst_i;
    was_waiting_q <= left_q != '0 && !pop_i;
    if (start_i) {next_q, left_q} <= {line_i, lines_i};
    if (pop_i) {next_q, left_q} <= {next_q + line_t'(lines), left_q - line_t'(lines)};
    if (rst_i) {left_q, was_waiting_q} <= '0;
  end

  always_comb begin
    if (was_reset_q) begin
      assume (!(start_i && (busy || lines_i == '0)) && !(pop_i && !valid));
      assert (busy == (left_q != '0) && valid == was_waiting_q);
      if (busy) assert (line == next_q && u_splitter.left_q == left_q);
      if (valid) begin
        assert (lines != '0 && int'(lines) <= BurstLines && line_t'(lines) <= left_q);
        assert (int'(line) % PageLines + int'(lines) <= PageLines);
        assert (line_t'(lines) == left_q || (int'(line) + int'(lines)) % BurstLines == 0);
      end
    end
  end
endmodule

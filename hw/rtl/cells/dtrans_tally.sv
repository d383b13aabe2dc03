// Counts things in flight, from 0 to `Limit`.
module dtrans_tally #(
    parameter int Limit = 1
) (
    input  logic clk_i,
    input  logic rst_i,
    input  logic up_i,
    input  logic down_i,
    output logic empty_o,
    output logic full_o
);
  localparam int Bits = $clog2(Limit + 1);
  logic [Bits-1:0] count_q;

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      count_q <= '0;
      empty_o <= 1'b1;
      full_o  <= 1'b0;
    end else if (up_i != down_i) begin
      count_q <= up_i ? count_q + 1'b1 : count_q - 1'b1;
      empty_o <= down_i && count_q == Bits'(1);
      full_o  <= up_i && count_q == Bits'(Limit - 1);
    end
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      NeverAboveLimit: assert (up_i && !down_i -> !full_o) else $stop;
      NeverBelowZero: assert (down_i && !up_i -> !empty_o) else $stop;
    end
  end
`endif
endmodule

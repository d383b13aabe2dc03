// For assertions: says whether an event comes less than `Cycles` after the one before.
module dtrans_spacing #(
    parameter int Cycles = 2
) (
    input  logic clk_i,
    input  logic rst_i,
    input  logic event_i,
    output logic too_soon_o
);
  int left_q;

  assign too_soon_o = event_i && left_q != 0;

  always_ff @(posedge clk_i) begin
    if (rst_i) left_q <= 0;
    else if (event_i) left_q <= Cycles - 1;
    else if (left_q != 0) left_q <= left_q - 1;
  end
endmodule

// Passes a stream straight through, and catches the entry that is refused. So `ready_o` is a
// register, and `ready_i`, which may come from far away, drives nothing wide.
module dtrans_skid_buffer #(
    parameter int Width = 8
) (
    input  logic             clk_i,
    input  logic             rst_i,
    input  logic             valid_i,
    input  logic [Width-1:0] data_i,
    output logic             ready_o,
    output logic             valid_o,
    output logic [Width-1:0] data_o,
    input  logic             ready_i
);
  logic [Width-1:0] caught_q;

  assign valid_o = valid_i || !ready_o;
  assign data_o  = ready_o ? data_i : caught_q;

  always_ff @(posedge clk_i) begin
    if (ready_o && valid_i) caught_q <= data_i;
    ready_o <= rst_i || ready_i || !valid_o;
  end
endmodule

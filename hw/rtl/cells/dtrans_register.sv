// One flip-flop for each bit, which a floorplan can place by this instance's name. Without `keep`,
// synthesis would merge copies; without `shreg_extract`, Vivado would fold three in a row into one
// LUT, which cannot span two dies.
module dtrans_register #(
    parameter int Width = 1
) (
    input  logic             clk_i,
    input  logic [Width-1:0] data_i,
    output logic [Width-1:0] data_o
);
  (* keep, shreg_extract = "no" *) logic [Width-1:0] data_q;

  (* keep *) always_ff @(posedge clk_i) data_q <= data_i;
  assign data_o = data_q;
endmodule

// Holds reset until every pipeline has emptied, so that pipelines need no reset of their own.
module reset_stretcher (
    input  logic clk_i,
    input  logic rst_ni,
    output logic rst_o
);
  localparam int Cycles = 512;

  logic [$clog2(Cycles):0] count_q;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) count_q <= '0;
    else if (!count_q[$clog2(Cycles)]) count_q <= count_q + 1'b1;
    rst_o <= !rst_ni || !count_q[$clog2(Cycles)];
  end
endmodule

// Carries a signal across the chip, through registers that synthesis may not merge. To delay a
// signal where it is, use dtrans_delay.
module dtrans_pipe #(
    parameter int Width = 1,
    parameter int Cycles = 1
) (
    input  logic             clk_i,
    input  logic [Width-1:0] data_i,
    output logic [Width-1:0] data_o
);
  for (genvar i = 0; i < Cycles; i++) begin : gen_stage
    logic [Width-1:0] from, to;

    if (i == 0) begin : gen_first
      assign from = data_i;
    end else begin : gen_later
      assign from = gen_stage[i-1].to;
    end
    dtrans_register #(Width) u_register (.clk_i, .data_i(from), .data_o(to));
  end

  assign data_o = gen_stage[Cycles-1].to;
endmodule

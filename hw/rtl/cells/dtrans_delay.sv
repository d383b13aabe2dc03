// A delay line. It has no reset: the core holds its reset until every such line has emptied.
module dtrans_delay #(
    parameter int Width = 1,
    parameter int Cycles = 1
) (
    input  logic             clk_i,
    input  logic [Width-1:0] data_i,
    output logic [Width-1:0] data_o
);
  if (Cycles == 0) begin : gen_wire
    logic unused_clk;
    assign unused_clk = clk_i;
    assign data_o = data_i;
  end else if (Cycles == 1) begin : gen_register
    always_ff @(posedge clk_i) data_o <= data_i;
  end else if (Cycles <= 3 && Cycles * Width > 64) begin : gen_wide_registers
    // The same as below, but a simulator copies these rather than shifting them all.
    for (genvar i = 0; i < Cycles; i++) begin : gen_stage
      logic [Width-1:0] data_q;

      if (i == 0) begin : gen_first
        always_ff @(posedge clk_i) data_q <= data_i;
      end else begin : gen_later
        always_ff @(posedge clk_i) data_q <= gen_stage[i-1].data_q;
      end
    end
    assign data_o = gen_stage[Cycles-1].data_q;
  end else if (Cycles <= 3 || Width <= 4) begin : gen_registers
    logic [Cycles-1:0][Width-1:0] stages_q;
    always_ff @(posedge clk_i) stages_q <= {stages_q[Cycles-2:0], data_i};
    assign data_o = stages_q[Cycles-1];
  end else begin : gen_ring
    localparam int Bits = $clog2(Cycles);
    logic [Width-1:0] ring[2**Bits];
    logic [Bits-1:0] read_q = '0, write_q;  // Any start will do, but four-state tools need one.

    always_ff @(posedge clk_i) begin
      read_q <= read_q + 1'b1;
      write_q <= read_q + Bits'(Cycles);
      ring[write_q] <= data_i;
      data_o <= ring[read_q];
    end
  end
endmodule

// numerics::rotate: the Hadamard transform of one whole block a cycle, six cycles later.
// All lanes share it. Each stage of butterflies adds a bit, from 16 to 22.
module rotate (
    input  logic             clk_i,
    input  logic [64*16-1:0] values_i,
    output logic [64*22-1:0] values_o
);
  for (genvar stage = 0; stage < 6; stage++) begin : gen_stage
    localparam integer Width = 16 + stage;
    localparam integer Stride = 1 << stage;
    logic [64*Width-1:0] values;
    logic [64*(Width+1)-1:0] values_q;

    if (stage == 0) begin : gen_first
      assign values = values_i;
    end else begin : gen_later
      assign values = gen_stage[stage-1].values_q;
    end

    for (genvar i = 0; i < 64; i++) begin : gen_value
      logic signed [Width-1:0] lower, upper;
      assign lower = values[(i&~Stride)*Width+:Width];
      assign upper = values[(i|Stride)*Width+:Width];
      always_ff @(posedge clk_i) begin
        values_q[i*(Width+1)+:Width+1] <= (i & Stride) == 0 ? lower + upper : lower - upper;
      end
    end
  end

  assign values_o = gen_stage[5].values_q;
endmodule

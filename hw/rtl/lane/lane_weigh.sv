// Sums weight times value along the positions, with a sum for each element of a beat. So values
// are stored as they are made, not transposed. Two passes must end BeatBytes cycles apart.
module lane_weigh
  import hardware_pkg::*;
  import lane_pkg::*;
(
    input  logic               clk_i,
    input  weigh_t             weigh_i,                // Both a cycle after MultiplyAt.
    input  logic signed [15:0] products_i[BeatBytes],
    output result_t            result_o
);
  logic [BeatBytes-1:0][31:0] finished_q;
  logic restarts, last_q, unused_fields;
  result_tag_t tag_q;

  assign restarts = weigh_i.position == '0;
  assign unused_fields = ^weigh_i;

  always_ff @(posedge clk_i) begin
    last_q <= weigh_i.valid && weigh_i.last;
    tag_q  <= weigh_i.tag;
  end

  for (genvar i = 0; i < BeatBytes; i++) begin : gen_sum
    dot_t sum_q;
    always_ff @(posedge clk_i) if (last_q) finished_q[i] <= 32'(sum_q);
    always_ff @(posedge clk_i) begin
      if (weigh_i.valid) sum_q <= (restarts ? '0 : sum_q) + dot_t'(products_i[i]);
    end
  end

  lane_serialiser #(BeatBytes) u_serialiser (
      .clk_i,
      .start_i (last_q),
      .tag_i   (tag_q),
      .values_i(finished_q),
      .result_o
  );
endmodule

// Sums weight times value along the positions, with a sum for each element of a beat. So values
// are stored as they are made, not transposed. Two sweeps must end BeatBytes cycles apart,
// which dtrans_lanes asserts.
module dtrans_lane_pv
  import dtrans_hardware_pkg::*;
  import dtrans_lane_pkg::*;
(
    input  logic                      clk_i,
    input  pv_op_t                    pv_i,        // All a cycle after MultiplyAt.
    input  products_t                 products_i,
    // Whether another row's product borrowed from each of these.
    input  logic      [BeatBytes-1:0] borrowed_i,
    output result_t                   result_o
);
  logic [BeatBytes-1:0][31:0] finished_q;
  logic restarts, last_q, unused_fields;
  result_tag_t tag_q;

  assign restarts = pv_i.position == '0;
  assign unused_fields = ^pv_i;

  always_ff @(posedge clk_i) begin
    last_q <= pv_i.valid && pv_i.last;
    tag_q  <= pv_i.tag;
  end

  // `sums` is a register too. Nothing else reads it, so it can take blocking assignments, and a
  // simulator then need not copy it in every cycle.
  always_ff @(posedge clk_i) begin : accumulate
    logic [BeatBytes-1:0][31:0] sums;

    if (last_q) finished_q <= sums;
    if (pv_i.valid) begin
      for (int i = 0; i < BeatBytes; i++) begin
        sums[i] = 32'(dot_t'((restarts ? '0 : dot_t'(sums[i])) + dot_t'($signed(products_i[i])) +
                             dot_t'(borrowed_i[i])));
      end
    end
  end

  dtrans_lane_serialiser #(BeatBytes) u_serialiser (
      .clk_i,
      .start_i (last_q),
      .tag_i   (tag_q),
      .values_i(finished_q),
      .result_o
  );
endmodule

// numerics::linear_sum: takes one block's product a cycle, rounds it to the row's exponent and
// adds it. The array delivers a block as two groups of 32, so that int4 can scale each.
// A block is in `sum_o` four cycles later.
module linear_sum (
    input  logic               clk_i,
    input  logic               first_i,
    input  logic               int4_i,
    input  logic signed [19:0] low_dot_i,
    input  logic signed [19:0] high_dot_i,
    input  logic signed [ 5:0] low_scale_i,
    input  logic signed [ 5:0] high_scale_i,
    input  logic        [ 4:0] shift_i,
    output logic signed [31:0] sum_o
);
  // An int4 group's product has 16 bits.
  logic signed [21:0] low_scaled, high_scaled;
  assign low_scaled  = $signed(low_dot_i[15:0]) * low_scale_i;
  assign high_scaled = $signed(high_dot_i[15:0]) * high_scale_i;

  logic signed [21:0] low_q, high_q, block_q;
  logic signed [22:0] halves_q;  // The shifted product, with the bit that rounds it.
  logic [4:0] shift_1_q, shift_2_q;
  logic [2:0] first_q;

  always_ff @(posedge clk_i) begin
    first_q <= {first_q[1:0], first_i};

    low_q <= int4_i ? low_scaled : {{2{low_dot_i[19]}}, low_dot_i};
    high_q <= int4_i ? high_scaled : {{2{high_dot_i[19]}}, high_dot_i};
    shift_1_q <= shift_i;

    block_q <= low_q + high_q;
    shift_2_q <= shift_1_q;

    halves_q <= $signed({block_q, 1'b0}) >>> shift_2_q;

    sum_o <= (first_q[2] ? 32'd0 : sum_o) + {{10{halves_q[22]}}, halves_q[22:1]} +
        {31'd0, halves_q[0]};
  end
endmodule

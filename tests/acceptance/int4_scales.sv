// What a signed 6-bit scale for each group of 32 int4 weights would add to one sum of a lane.
// It is here to be counted against the lane's budget; int4 has no specification yet.
module int4_scales (
    input  logic               clk_i,
    input  logic               int4_i,
    input  logic signed [19:0] low_dot_i,
    input  logic signed [19:0] high_dot_i,
    input  logic signed [ 5:0] low_scale_i,
    input  logic signed [ 5:0] high_scale_i,
    output logic signed [21:0] block_o
);
  logic signed [21:0] low_scaled, high_scaled, low_q, high_q;

  assign low_scaled  = $signed(low_dot_i[15:0]) * low_scale_i;
  assign high_scaled = $signed(high_dot_i[15:0]) * high_scale_i;

  always_ff @(posedge clk_i) begin
    block_o <= low_q + high_q;
    low_q   <= int4_i ? low_scaled : 22'(low_dot_i);
    high_q  <= int4_i ? high_scaled : 22'(high_dot_i);
  end
endmodule

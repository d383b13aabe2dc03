// The sum of two floats, AddCycles later.
module dtrans_float_add
  import dtrans_pipeline_pkg::*;
  import dtrans_float_pkg::*;
(
    input  logic   clk_i,
    input  float_t a_i,
    input  float_t b_i,
    output float_t result_o
);
  logic [23:0] a_mantissa, b_mantissa;
  logic swap, subtract, cancels;

  assign a_mantissa = a_i.exponent == '0 ? '0 : {1'b1, a_i.fraction};
  assign b_mantissa = b_i.exponent == '0 ? '0 : {1'b1, b_i.fraction};
  assign swap = b_i[30:0] > a_i[30:0];
  assign subtract = a_i.sign != b_i.sign;
  assign cancels = subtract && a_i[30:0] == b_i[30:0];

  logic [23:0] larger_1_q, larger_2_q, smaller_q;
  logic [7:0] gap_q, exponent_1_q, exponent_2_q;
  logic [26:0] aligned_q;  // With guard, round and sticky bits.
  logic [27:0] sum_q;
  wide_exponent_t exponent_3_q;
  logic [2:0] sign_q;
  logic [1:0] subtract_q;

  // The bits that fall off are found beside the shift, not after it.
  logic [25:0] kept, lost;
  assign kept = gap_q[7:5] != '0 ? '0 : {smaller_q, 2'd0} >> gap_q[4:0];
  assign lost = {smaller_q, 2'd0} & (gap_q[7:5] != '0 ? '1 : ~(26'('1) << gap_q[4:0]));

  always_ff @(posedge clk_i) begin
    sum_q <= subtract_q[1] ? {1'b0, larger_2_q, 3'd0} - 28'(aligned_q)
                           : {1'b0, larger_2_q, 3'd0} + 28'(aligned_q);
    exponent_3_q <= 10'(exponent_2_q) + 10'd1;

    aligned_q <= {kept, lost != '0};
    larger_2_q <= larger_1_q;
    exponent_2_q <= exponent_1_q;

    larger_1_q <= swap ? b_mantissa : a_mantissa;
    smaller_q <= swap ? a_mantissa : b_mantissa;
    exponent_1_q <= swap ? b_i.exponent : a_i.exponent;
    gap_q <= swap ? b_i.exponent - a_i.exponent : a_i.exponent - b_i.exponent;
    sign_q <= {sign_q[1:0], swap ? b_i.sign : a_i.sign && !cancels};
    subtract_q <= {subtract_q[0], subtract};
  end

  dtrans_float_normalise u_normalise (
      .clk_i,
      .sign_i     (sign_q[2]),
      .exponent_i (exponent_3_q),
      .magnitude_i({sum_q, 4'd0}),
      .result_o
  );

  if (AddCycles != $bits(sign_q) + NormaliseCycles) begin : gen_depth_check
    $error("AddCycles in hw/pipeline.toml is not this unit's depth");
  end
endmodule

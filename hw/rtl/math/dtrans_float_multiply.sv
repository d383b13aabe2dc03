// The product of two floats, MultiplyCycles later.
module dtrans_float_multiply
  import dtrans_pipeline_pkg::*;
  import dtrans_float_pkg::*;
(
    input  logic   clk_i,
    input  logic   valid_i,
    input  float_t a_i,
    input  float_t b_i,
    output float_t result_o
);
  // Each half of the product fits one DSP block.
  logic [35:0] low_q, high_q;
  logic [47:0] product_q;
  logic [22:0] fraction_q;
  wide_exponent_t exponent_1_q, exponent_2_q, exponent_3_q;
  logic [2:0] valid_q, sign_q;
  logic zero_q, up_q;

  always_ff @(posedge clk_i) begin
    if (valid_q[2]) result_o <= rounded(sign_q[2], exponent_3_q, fraction_q, up_q);

    if (valid_q[1]) begin
      automatic logic [46:0] below_one = product_q[47] ? product_q[46:0] : {product_q[45:0], 1'b0};
      fraction_q <= below_one[46:24];
      up_q <= below_one[23] && (below_one[24] || below_one[22:0] != '0);
      exponent_3_q <= exponent_2_q + wide_exponent_t'(product_q[47]);
      sign_q[2] <= sign_q[1];
    end

    if (valid_q[0]) begin
      product_q <= {high_q, 12'd0} + 48'(low_q);
      exponent_2_q <= zero_q ? -10'sd1 : exponent_1_q - wide_exponent_t'(Bias);
      sign_q[1] <= sign_q[0];
    end

    if (valid_i) begin
      low_q <= {1'b1, a_i.fraction} * b_i.fraction[11:0];
      high_q <= {1'b1, a_i.fraction} * {1'b1, b_i.fraction[22:12]};
      exponent_1_q <= 10'(a_i.exponent) + 10'(b_i.exponent);
      zero_q <= a_i.exponent == '0 || b_i.exponent == '0;
      sign_q[0] <= a_i.sign ^ b_i.sign;
    end
    valid_q <= {valid_q[1:0], valid_i};
  end

  if (MultiplyCycles != $bits(sign_q) + 1) begin : gen_depth_check
    $error("MultiplyCycles in hw/pipeline.toml is not this unit's depth");
  end
endmodule

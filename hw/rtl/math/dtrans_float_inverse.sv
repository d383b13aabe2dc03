// numerics::reciprocal or numerics::inverse_root, times 2^shift, InverseCycles later.
module dtrans_float_inverse
  import dtrans_pipeline_pkg::*;
  import dtrans_float_pkg::*;
#(
    parameter bit Root = 1'b0
) (
    input  logic           clk_i,
    input  logic           valid_i,
    input  float_t         x_i,
    input  wide_exponent_t shift_i,
    output float_t         result_o
);
  wide_exponent_t unbiased, octave, exponent;
  logic [15:0] scaled;  // 2^15 over the mantissa, or over its root.
  logic valid;

  assign unbiased = 10'(x_i.exponent) - 10'(Bias);
  assign octave = unbiased >>> Root;

  logic unused_bits;
  assign unused_bits = ^{x_i.sign, x_i.fraction[6:0]};

  dtrans_interpolate u_table (
      .clk_i,
      .valid_i,
      .curve_i   (Root ? CurveInverseRoot : CurveReciprocal),
      .argument_i(Root ? {unbiased[0], x_i.fraction[22:8]} : x_i.fraction[22:7]),
      .value_o   (scaled)
  );

  dtrans_delay #(11, InterpolateCycles) u_exponent (
      .clk_i,
      .data_i({valid_i, wide_exponent_t'(Bias) + shift_i - octave}),
      .data_o({valid, exponent})
  );

  dtrans_float_normalise u_normalise (
      .clk_i,
      .valid_i    (valid),
      .sign_i     (1'b0),
      .exponent_i (exponent),
      .magnitude_i({scaled, 16'd0}),
      .result_o
  );

  if (InverseCycles != InterpolateCycles + NormaliseCycles) begin : gen_depth_check
    $error("InverseCycles in hw/pipeline.toml is not this unit's depth");
  end
endmodule

// The sigmoid that numerics::activate multiplies x by, GateCycles later.
module dtrans_activation_gate
  import dtrans_pipeline_pkg::*;
  import dtrans_float_pkg::*;
(
    input  logic   clk_i,
    input  logic   valid_i,
    input  gate_e  kind_i,
    input  float_t x_i,
    output float_t gate_o
);
  // The exponent of the last octave that SiLU's table covers, and that the others do.
  localparam logic [8:0] SiluTop = 9'(Bias + 3), OthersTop = 9'(Bias + 1);

  logic [8:0] below_top_q;
  logic [15:0] mantissa_q, argument_q, tail;
  logic [16:0] gate_q;
  gate_e kind_1_q, kind_2_q;
  logic [InterpolateCycles+2:0] valid_q;
  logic negative;

  logic unused_bits;
  assign unused_bits = ^x_i.fraction[7:0];

  always_ff @(posedge clk_i) begin
    if (valid_q[InterpolateCycles+1]) gate_q <= negative ? 17'(tail) : 17'h10000 - 17'(tail);

    if (valid_q[0]) begin
      argument_q <= below_top_q[8] ? '1 : mantissa_q >> below_top_q[7:0];
      kind_2_q   <= kind_1_q;
    end

    if (valid_i) begin
      below_top_q <= (kind_i == GateSilu ? SiluTop : OthersTop) - 9'(x_i.exponent);
      mantissa_q <= {1'b1, x_i.fraction[22:8]};
      kind_1_q <= kind_i;
    end
    valid_q <= $bits(valid_q)'({valid_q, valid_i});
  end

  dtrans_interpolate u_table (
      .clk_i,
      .valid_i   (valid_q[1]),
      .curve_i   (curve_e'({1'b0, kind_2_q})),
      .argument_i(argument_q),
      .value_o   (tail)
  );

  dtrans_delay #(1, 2 + InterpolateCycles) u_sign (.clk_i, .data_i(x_i.sign), .data_o(negative));

  dtrans_float_normalise u_normalise (
      .clk_i,
      .valid_i    (valid_q[InterpolateCycles+2]),
      .sign_i     (1'b0),
      .exponent_i (wide_exponent_t'(Bias)),
      .magnitude_i({gate_q, 15'd0}),
      .result_o   (gate_o)
  );

  if (GateCycles != 3 + InterpolateCycles + NormaliseCycles) begin : gen_depth_check
    $error("GateCycles in hw/pipeline.toml is not this unit's depth");
  end
endmodule

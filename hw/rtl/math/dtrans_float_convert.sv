// An integer as a float, ConvertCycles later. What is a float already comes out as it is.
module dtrans_float_convert
  import dtrans_pipeline_pkg::*;
  import dtrans_float_pkg::*;
(
    input  logic                 clk_i,
    input  logic                 valid_i,
    input  logic                 is_float_i,
    input  logic signed   [31:0] value_i,
    output float_t               result_o
);
  logic valid_q, sign_q;
  logic [7:0] exponent_q;
  logic [31:0] magnitude_q;

  always_ff @(posedge clk_i) begin
    valid_q <= valid_i;
    if (valid_i) begin
      sign_q <= value_i[31];
      exponent_q <= is_float_i ? value_i[30:23] : 8'(Bias + 31);
      magnitude_q <= is_float_i ? {1'b1, value_i[22:0], 8'd0} : value_i[31] ? -value_i : value_i;
    end
  end

  dtrans_float_normalise u_normalise (
      .clk_i,
      .valid_i    (valid_q),
      .sign_i     (sign_q),
      .exponent_i (wide_exponent_t'(exponent_q)),
      .magnitude_i(magnitude_q),
      .result_o
  );

  if (ConvertCycles != $bits(sign_q) + NormaliseCycles) begin : gen_depth_check
    $error("ConvertCycles in hw/pipeline.toml is not this unit's depth");
  end
endmodule

// From an integer sum to an output: (float(sum) * weight scale) * input scale + bias.
// A `load` has no bias. Its sum is 1, or a token's int8 value, which takes the token's scale.
module dtrans_output_scale
  import dtrans_hardware_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_float_pkg::*;
  import dtrans_lane_pkg::*;
  import dtrans_epilogue_pkg::*;
(
    input  logic                           clk_i,
    input  tag_t                           tag_i,
    input  constants_t [EpilogueWidth-1:0] constants_i,     // At ConstantsAt.
    input  logic [Lanes-1:0][31:0]         sums_i,          // At MergedAt.
    input  float_t                         attend_scale_i,  // A cycle before InputScaleAt.
    output logic                           side_o,          // Asks for the next two.
    output row_t                           row_o,
    input  exponent_t                      row_exponent_i,
    input  float_t                         norm_factor_i,
    output floats_t                        outputs_o        // At OutputAt.
);
  tag_t at_constants, at_merged, before_convert, at_row;
  logic unused_fields;

  assign unused_fields = ^{at_constants, at_merged, before_convert, at_row, constants_i};

  dtrans_delay #($bits(tag_t), ConstantsAt) u_constants (
      .clk_i,
      .data_i(tag_i),
      .data_o(at_constants)
  );
  dtrans_delay #($bits(tag_t), MergedAt) u_merged (.clk_i, .data_i(tag_i), .data_o(at_merged));
  dtrans_delay #($bits(tag_t), ConvertAt - 1) u_convert (
      .clk_i,
      .data_i(tag_i),
      .data_o(before_convert)
  );
  dtrans_delay #($bits(tag_t), InputScaleAt - 2) u_row (.clk_i, .data_i(tag_i), .data_o(at_row));

  assign side_o = at_row.of.source_side;
  assign row_o  = at_row.of.row;

  float_t factor_q, input_scale_q;
  exponent_t exponent_q;
  logic attend_q;

  always_ff @(posedge clk_i) begin
    input_scale_q <= attend_q ? attend_scale_i
                              : {1'b0, factor_q.exponent + 8'(exponent_q), factor_q.fraction};

    factor_q <= at_row.of.norm ? norm_factor_i : One;
    exponent_q <= at_row.of.load ? '0 : row_exponent_i;
    attend_q <= at_row.of.attend;
  end

  logic unused_sign;
  assign unused_sign = factor_q.sign;

  logic [EpilogueWidth-1:0][31:0] chosen_q, chosen, weight_scales, biases;
  logic [EpilogueWidth-1:0][7:0] loaded;
  floats_t early_scales, early_biases;
  logic [EpilogueWidth-1:0][7:0] early_loaded;

  always_ff @(posedge clk_i) begin
    if (at_merged.valid) begin
      chosen_q <= sums_i[int'(at_merged.word)%Chunks*EpilogueWidth+:EpilogueWidth];
    end
  end

  dtrans_delay #($bits(chosen), ConvertAt - MergedAt - 2) u_chosen (
      .clk_i,
      .data_i(chosen_q),
      .data_o(chosen)
  );
  dtrans_delay #($bits(loaded), ConvertAt - ConstantsAt - 1) u_loaded (
      .clk_i,
      .data_i(early_loaded),
      .data_o(loaded)
  );
  dtrans_delay #($bits(floats_t), WeightScaleAt - ConstantsAt) u_scales (
      .clk_i,
      .data_i(early_scales),
      .data_o(weight_scales)
  );
  dtrans_delay #($bits(floats_t), BiasAt - ConstantsAt) u_biases (
      .clk_i,
      .data_i(early_biases),
      .data_o(biases)
  );

  logic [BiasAt:ConvertAt] valid_at_q;
  always_ff @(posedge clk_i) valid_at_q <= {valid_at_q[BiasAt-1:ConvertAt], before_convert.valid};

  logic [3:0][7:0] token_scale_q;

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < 4; i++) begin
      if (at_constants.scale && int'(at_constants.word) == i / EpilogueWidth) begin
        token_scale_q[i] <= constants_i[i%EpilogueWidth].value;
      end
    end
  end

  for (genvar i = 0; i < EpilogueWidth; i++) begin : gen_value
    logic [31:0] sum_q;
    float_t sum, weighted, scaled;

    assign early_loaded[i] = at_constants.of.token ? constants_i[i].value : 8'd1;
    assign early_scales[i] = at_constants.of.attend ? One
                           : at_constants.of.token ? token_scale_q : constants_i[i].scale;
    assign early_biases[i] =
        at_constants.of.attend || at_constants.of.load ? MinusZero : constants_i[i].bias;

    always_ff @(posedge clk_i) begin
      if (before_convert.valid) sum_q <= before_convert.of.load ? 32'($signed(loaded[i])) : chosen[i];
    end

    dtrans_float_convert u_convert (
        .clk_i,
        .valid_i (valid_at_q[ConvertAt]),
        .value_i (sum_q),
        .result_o(sum)
    );
    dtrans_float_multiply u_weight (
        .clk_i,
        .valid_i (valid_at_q[WeightScaleAt]),
        .a_i     (sum),
        .b_i     (weight_scales[i]),
        .result_o(weighted)
    );
    dtrans_float_multiply u_input (
        .clk_i,
        .valid_i (valid_at_q[InputScaleAt]),
        .a_i     (weighted),
        .b_i     (input_scale_q),
        .result_o(scaled)
    );
    dtrans_float_add u_bias (
        .clk_i,
        .valid_i (valid_at_q[BiasAt]),
        .a_i     (scaled),
        .b_i     (biases[i]),
        .result_o(outputs_o[i])
    );
  end
endmodule

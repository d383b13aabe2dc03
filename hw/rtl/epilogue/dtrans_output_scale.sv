// From an integer sum to an output: (float(sum) * weight scale) * input scale + bias.
// A `load` has no bias. Its sum is 1, or a token's int8 value, which takes the token's scale.
// The vector unit uses the same stages for (operand * norm factor) * gain + second operand.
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
    input  logic [Banks-1:0][31:0]         sums_i,          // At MergedAt.
    input  float_t                         attend_scale_i,  // A cycle before InputScaleAt.
    output logic                           side_o,          // With `row_o`, selects the two inputs below.
    output row_t                           row_o,
    input  exponent_t                      row_exponent_i,
    input  float_t                         norm_factor_i,
    output route_t                         rank_o,          // With `row_o`, selects `route_weight_i`.
    input  float_t                         route_weight_i,
    input  float_t                         group_factor_i,  // From the vector unit, at ConstantsAt.
    input  floats_t                        operands_i,      // From the vector unit, at MergedAt.
    input  floats_t                        gains_i,         // From the vector unit, at InputScaleAt.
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
  assign rank_o = at_row.of.rank;

  float_t factor_q, input_scale_q;
  exponent_t exponent_q;
  logic attend_q;

  always_ff @(posedge clk_i) begin
    if (attend_q) input_scale_q <= attend_scale_i;
    else if (HasExperts && factor_q.exponent == '0) input_scale_q <= '0;
    else input_scale_q <= {1'b0, factor_q.exponent + 8'(exponent_q), factor_q.fraction};

    factor_q <= HasExperts && at_row.of.weighted ? route_weight_i
              : at_row.of.norm ? norm_factor_i : One;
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
    if (HasVector && at_merged.valid && at_merged.of_vector) chosen_q <= operands_i;
    else if (at_merged.valid) begin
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
  dtrans_delay #($bits(floats_t), BiasAt - ConstantsAt - VectorUnits) u_biases (
      .clk_i,
      .data_i(early_biases),
      .data_o(biases)
  );

  logic [BiasAt:ConvertAt] valid_at_q;
  always_ff @(posedge clk_i) valid_at_q <= {valid_at_q[BiasAt-1:ConvertAt], before_convert.valid};

  logic is_float, is_float_q, has_gain, adds;

  assign is_float = HasVector && before_convert.of.floats;
  always_ff @(posedge clk_i) is_float_q <= is_float;

  dtrans_delay #(1, InputScaleAt - ConvertAt + 1) u_has_gain (
      .clk_i,
      .data_i(HasVector && before_convert.has_gain),
      .data_o(has_gain)
  );
  dtrans_delay #(1, BiasAt - ConvertAt) u_adds (.clk_i, .data_i(before_convert.adds), .data_o(adds));

  // A second operand that is to be added is the block before, so it waits here for its turn.
  floats_t scaled, addends;

  if (HasVector) begin : gen_addends
    floats_t seconds;

    dtrans_delay #($bits(seconds), BlockWords - 1) u_seconds (
        .clk_i,
        .data_i(scaled),
        .data_o(seconds)
    );
    always_ff @(posedge clk_i) if (valid_at_q[BiasAt-1]) addends <= adds ? seconds : biases;
  end else begin : gen_biases
    logic unused_adds;
    assign unused_adds = adds;
    assign addends = biases;
  end

  logic [3:0][7:0] token_scale_q;
  float_t shared_scale;
  logic shares_scale;

  assign shares_scale = at_constants.of.attend || at_constants.of.token ||
      (HasVector && at_constants.of.floats);
  assign shared_scale = at_constants.of.token ? token_scale_q
                      : HasVector && at_constants.of_vector ? group_factor_i : One;

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < 4; i++) begin
      if (at_constants.scale && int'(at_constants.word) == i / EpilogueWidth) begin
        token_scale_q[i] <= constants_i[i%EpilogueWidth].value;
      end
    end
  end

  for (genvar i = 0; i < EpilogueWidth; i++) begin : gen_value
    logic [31:0] sum_q;
    float_t sum, weighted;

    assign early_loaded[i] = at_constants.of.token ? constants_i[i].value : 8'd1;
    assign early_scales[i] = shares_scale ? shared_scale : constants_i[i].scale;
    assign early_biases[i] =
        at_constants.of.attend || at_constants.of.load ? MinusZero : constants_i[i].bias;

    always_ff @(posedge clk_i) begin
      if (before_convert.valid) begin
        sum_q <= before_convert.of.load && !is_float ? 32'($signed(loaded[i])) : chosen[i];
      end
    end

    dtrans_float_convert u_convert (
        .clk_i,
        .valid_i   (valid_at_q[ConvertAt]),
        .is_float_i(is_float_q),
        .value_i   (sum_q),
        .result_o  (sum)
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
        .b_i     (has_gain ? gains_i[i] : input_scale_q),
        .result_o(scaled[i])
    );
    dtrans_float_add u_bias (
        .clk_i,
        .valid_i (valid_at_q[BiasAt]),
        .a_i     (scaled[i]),
        .b_i     (addends[i]),
        .result_o(outputs_o[i])
    );
  end
endmodule

// All that follows a matmul or an attention: scale, bias, RoPE or activation, residual, norm and
// quantising. It runs once for each output, not for each product, so all the lanes share it.
module dtrans_epilogue
  import dtrans_hardware_pkg::*;
  import dtrans_isa_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_float_pkg::*;
  import dtrans_lane_pkg::*;
  import dtrans_epilogue_pkg::*;
(
    input logic   clk_i,
    input logic   rst_i,
    input float_t inverse_width_i,
    input float_t epsilon_i,

    input  logic attend_i,
    input  logic push_i,
    input  job_t job_i,
    output logic has_page_o,
    output logic all_landed_o,
    output logic awaits_norm_o,
    output logic moves_o,

    input result_t results_i[Lanes],
    input side_t   sides_i  [Lanes],

    output logic      source_side_o,
    output row_t      source_row_o,
    input  exponent_t source_exponent_i,

    output row_t      sink_row_o,
    input  position_t sink_position_i,
    input  line_t     sink_cache_i,

    input  row_t   best_row_i,
    output token_t best_token_o,
    output float_t best_logit_o,

    output buffer_write_t buffer_o,
    output store_order_t  order_o,
    input  logic          store_room_i
);
  gather_read_t read;
  tag_t tag, at_result, at_gained, to_sinks;
  logic landed, has_factor, unused_fields;
  row_t factor_row;
  float_t factor, attend_scale;
  float_t factors[TileTokens];
  constants_t [EpilogueWidth-1:0] constants;
  logic [Lanes-1:0][31:0] gathered, merged;
  floats_t outputs, results, early_gains, gains, gained, floats;
  logic [EpilogueWidth-1:0][7:0] quantised;
  exponent_t exponent;

  assign moves_o = read.valid;
  assign unused_fields = ^at_result;

  dtrans_drain u_drain (
      .clk_i,
      .rst_i,
      .push_i,
      .job_i,
      .has_page_o,
      .landed_i    (landed),
      .all_landed_o,
      .store_room_i,
      .has_factor_i(has_factor),
      .awaits_norm_o,
      .read_o      (read),
      .tag_o       (tag)
  );

  dtrans_gather u_gather (
      .clk_i,
      .rst_i,
      .attend_i,
      .results_i,
      .sides_i,
      .landed_o   (landed),
      .read_i     (read),
      .constants_o(constants),
      .values_o   (gathered)
  );

  dtrans_merge u_merge (
      .clk_i,
      .read_i     (read),
      .constants_i(constants),
      .values_i   (gathered),
      .values_o   (merged),
      .scale_o    (attend_scale)
  );

  dtrans_output_scale u_scale (
      .clk_i,
      .tag_i         (tag),
      .constants_i   (constants),
      .sums_i        (merged),
      .attend_scale_i(attend_scale),
      .side_o        (source_side_o),
      .row_o         (source_row_o),
      .row_exponent_i(source_exponent_i),
      .norm_factor_i (factors[source_row_o]),
      .outputs_o     (outputs)
  );

  dtrans_output_elementwise u_elementwise (
      .clk_i,
      .tag_i    (tag),
      .outputs_i(outputs),
      .results_o(results)
  );

  dtrans_delay #($bits(tag), ResultAt) u_at_result (.clk_i, .data_i(tag), .data_o(at_result));
  dtrans_delay #($bits(tag), GainedAt - ResultAt) u_at_gained (
      .clk_i,
      .data_i(at_result),
      .data_o(at_gained)
  );

  dtrans_norm u_norm (
      .clk_i,
      .inverse_width_i,
      .epsilon_i,
      .valid_i   (at_result.valid && keeps_residual(at_result.of.epilogue, at_result.of.sink)),
      .word_i    (at_result.word),
      .row_i     (at_result.of.row),
      .restarts_i(at_result.of.block == '0),
      .closes_i  (at_result.of.closes),
      .values_i  (results),
      .valid_o   (has_factor),
      .row_o     (factor_row),
      .factor_o  (factor)
  );

  always_ff @(posedge clk_i) if (has_factor) factors[factor_row] <= factor;

  for (genvar i = 0; i < EpilogueWidth; i++) begin : gen_gain
    assign early_gains[i] = constants[i].gain;
  end
  dtrans_delay #($bits(gains), ResultAt - ConstantsAt) u_gains (
      .clk_i,
      .data_i(early_gains),
      .data_o(gains)
  );

  dtrans_output_gain u_gain (
      .clk_i,
      .valid_i   (at_result.valid),
      .epilogue_i(at_result.of.epilogue),
      .sink_i    (at_result.of.sink),
      .gains_i   (gains),
      .results_i (results),
      .gained_o  (gained)
  );

  dtrans_quantise u_quantise (
      .clk_i,
      .valid_i   (at_gained.valid && at_gained.of.sink inside {SinkBuffer, SinkKeys, SinkValues}),
      .rotates_i (at_gained.of.sink != SinkValues),
      .word_i    (at_gained.word),
      .values_i  (gained),
      .values_o  (quantised),
      .exponent_o(exponent)
  );

  dtrans_top_logits u_top (
      .clk_i,
      .rst_i,
      .tag_i   (at_gained),
      .values_i(gained),
      .store_room_i,
      .tag_o   (to_sinks),
      .values_o(floats),
      .best_row_i,
      .best_token_o,
      .best_logit_o
  );

  dtrans_sinks u_sinks (
      .clk_i,
      .tag_i     (to_sinks),
      .floats_i  (floats),
      .bytes_i   (quantised),
      .exponent_i(exponent),
      .row_o     (sink_row_o),
      .position_i(sink_position_i),
      .cache_i   (sink_cache_i),
      .buffer_o,
      .order_o
  );

`ifndef SYNTHESIS
  logic closes_norm, factor_is_due;

  assign closes_norm = tag.valid && tag.word == '0 && tag.of.closes &&
      keeps_residual(tag.of.epilogue, tag.of.sink);
  dtrans_delay #(1, NormFactorAt) u_factor_due (
      .clk_i,
      .data_i(closes_norm),
      .data_o(factor_is_due)
  );

  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      // Blocks are reduced, rotated and gated by fixed delays, so none may have a gap.
      BlockHasNoGap:
      assert ($past(tag.valid && !is_last_word(tag.word)) ->
              tag.valid && tag.word == $past(tag.word) + 1'b1)
      else $stop;
      OutputFollowsItsGate:
      assert ($past(tag.valid && tag.gate && is_last_word(tag.word)) -> tag.valid && !tag.gate)
      else $stop;

      // The sinks make one order a cycle, and a program must keep the two kinds of write apart.
      AppendsAndStoresKeepApart:
      assert (!(u_sinks.appends && to_sinks.valid && to_sinks.of.sink == SinkMemory))
      else $stop;

      NormFactorIsOnTime: assert (has_factor == factor_is_due) else $stop;

      RowsAreNotReadAsWritten:
      assert (!u_elementwise.u_residuals.collides && !u_elementwise.u_rope_table.collides)
      else $stop;
    end
  end
`endif
endmodule

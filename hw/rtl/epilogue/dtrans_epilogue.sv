// All that follows a matmul or an attention: scale, bias, RoPE or activation, residual, norm and
// quantising. It runs once for each output, not for each product, so all the lanes share it.
// The vector unit sends its blocks down the same pipeline, in the cycles that the lanes leave free.
module dtrans_epilogue
  import dtrans_hardware_pkg::*;
  import dtrans_isa_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_float_pkg::*;
  import dtrans_lane_pkg::*;
  import dtrans_epilogue_pkg::*;
  import dtrans_control_pkg::task_t;
(
    input logic            clk_i,
    input logic            rst_i,
    input norm_constants_t norms_i[Norms],

    input  logic   hands_over_i,       // `task_i` is handed to the vector unit.
    input  task_t  task_i,
    output logic   has_vector_room_o,
    input  count_t retired_i,
    output logic   has_vector_o,       // The vector unit has an instruction that has not retired.
    output count_t vector_index_o,     // That instruction's index.
    input  logic   vector_retires_i,

    input  row_t    route_row_i,  // With `route_rank_i`, selects `expert_o`.
    input  route_t  route_rank_i,
    output expert_t expert_o,

    input  logic transposes_i,
    input  logic push_i,
    input  job_t job_i,
    output logic has_page_o,
    output logic all_landed_o,
    output logic awaits_norm_o,
    output logic moves_o,

    input result_t results_i[Lanes],
    input dot_t    seconds_i[Lanes],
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
    output float_write_t  floats_o,
    output store_order_t  order_o,
    input  logic          store_room_i,

    output squares_t      squares_o,  // Valid with the exponent of a block for the ring.
    input  logic          ring_room_i,
    input  factor_write_t ring_factor_i
);
  gather_read_t read;
  tag_t drain_tag, vector_tag, tag, at_result, at_gained, to_sinks;
  logic landed, drains, vector_holds, vector_moves, gathers, has_factor, unused_fields;
  row_t factor_row;
  route_t rank;
  norm_label_t label, factor_label;
  float_t factor, attend_scale, group_factor, route_weight;
  float_t factors[TileTokens];
  constants_t [EpilogueWidth-1:0] constants;
  logic [Banks-1:0][31:0] gathered, merged;
  squares_t squares;
  floats_t outputs, results, early_gains, gains, gained, floats, operands, vector_gains;
  logic [EpilogueWidth-1:0][7:0] quantised;
  exponent_t exponent;

  assign moves_o = read.valid || vector_moves;
  assign tag = vector_tag.valid ? vector_tag : drain_tag;
  assign unused_fields = ^{at_result, factor_label};

  dtrans_drain u_drain (
      .clk_i,
      .rst_i,
      .push_i,
      .job_i,
      .has_page_o,
      .landed_i    (landed),
      .all_landed_o,
      .store_room_i,
      .ring_room_i,
      .yields_i    (vector_holds),
      .issues_o    (drains),
      .has_factor_i(has_factor && !factor_label.of_group && !factor_label.of_vector),
      .awaits_norm_o,
      .read_o      (read),
      .tag_o       (drain_tag)
  );

  assign floats_o = '{
          valid: at_gained.valid && !at_gained.gate,
          sink: at_gained.of.sink,
          block: at_gained.of.destination + block_t'(at_gained.of.block),
          row: at_gained.of.row,
          word: at_gained.word,
          values: gained
      };

  if (HasVector) begin : gen_vector
    dtrans_vector_unit u_vector (
        .clk_i,
        .rst_i,
        .push_i        (hands_over_i),
        .task_i,
        .has_room_o    (has_vector_room_o),
        .retired_i,
        .has_task_o    (has_vector_o),
        .index_o       (vector_index_o),
        .retires_i     (vector_retires_i),
        .may_start_i   (!drains && store_room_i),
        .ring_room_i,
        .holds_o       (vector_holds),
        .moves_o       (vector_moves),
        .tag_o         (vector_tag),
        .factor_o      (group_factor),
        .operands_o    (operands),
        .gains_o       (vector_gains),
        .write_i       (floats_o),
        .has_factor_i  (has_factor && factor_label.of_group),
        .factor_block_i(factor_label.block),
        .factor_row_i  (factor_row),
        .factor_i      (factor),
        .expert_row_i  (route_row_i),
        .expert_rank_i (route_rank_i),
        .expert_o,
        .weight_row_i  (source_row_o),
        .weight_rank_i (rank),
        .weight_o      (route_weight)
    );
  end else begin : gen_no_vector
    logic unused_inputs;
    assign unused_inputs = ^{
      hands_over_i, task_i, retired_i, vector_retires_i, route_row_i, route_rank_i, drains, rank
    };
    assign {has_vector_room_o, has_vector_o, vector_index_o, expert_o} = '0;
    assign {vector_holds, vector_moves, vector_tag} = '0;
    assign {group_factor, operands, vector_gains, route_weight} = '0;
  end

  dtrans_gather u_gather (
      .clk_i,
      .rst_i,
      .transposes_i,
      .results_i,
      .seconds_i,
      .landed_o(landed),
      .read_i  (read),
      .values_o(gathered)
  );

  dtrans_gather_constants u_constants (.clk_i, .rst_i, .sides_i, .read_i(read), .constants_o(constants));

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
      .rank_o        (rank),
      .route_weight_i(route_weight),
      .group_factor_i(group_factor),
      .operands_i    (operands),
      .gains_i       (vector_gains),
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

  assign gathers = HasVector && at_result.of.gathers && !at_result.gate;
  assign label = '{
          of_group: gathers,
          of_vector: at_result.of_vector,
          block: HasVector ? at_result.of.destination + block_t'(at_result.of.block) : '0,
          constants: at_result.of.norm_constants
      };

  dtrans_norm u_norm (
      .clk_i,
      .constants_i(norms_i),
      .valid_i    (at_result.valid &&
                   (gathers || keeps_residual(at_result.of.epilogue, at_result.of.sink))),
      .word_i     (at_result.word),
      .row_i      (at_result.of.row),
      .label_i    (label),
      .restarts_i (at_result.of.opens_group),
      .closes_i   (at_result.of.closes_group),
      .values_i   (results),
      .is_share_i (is_ring(at_result.of.sink)),
      .squares_o  (squares),
      .valid_o    (has_factor),
      .row_o      (factor_row),
      .label_o    (factor_label),
      .factor_o   (factor)
  );

  if (HasRing) begin : gen_ring
    dtrans_delay #($bits(squares), QuantisedAt + 1 - SquaresAt) u_squares (
        .clk_i,
        .data_i(squares),
        .data_o(squares_o)
    );
  end else begin : gen_no_ring
    logic unused_squares;
    assign unused_squares = ^squares;
    assign squares_o = '0;
  end

  factor_write_t own_factor, new_factor;

  assign own_factor = '{has_factor && !factor_label.of_group, factor_row, factor};
  assign new_factor = HasRing && ring_factor_i.valid ? ring_factor_i : own_factor;

  always_ff @(posedge clk_i) if (new_factor.valid) factors[new_factor.row] <= new_factor.value;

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
      .tag_i    (at_result),
      .gains_i  (gains),
      .results_i(results),
      .gained_o (gained)
  );

  dtrans_quantise u_quantise (
      .clk_i,
      .valid_i   (at_gained.valid && (at_gained.of.sink inside {SinkBuffer, SinkKeys, SinkValues} ||
                                      is_ring(at_gained.of.sink))),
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

  // Only the drain waits for a norm's factor. All else that needs one waits for the instruction to
  // retire, which takes five cycles more than its last word does.
  if (NormFactorAt >= BlockWords + QuantisedAt + 5) begin : gen_norm_check
    $error("an instruction could retire before its norm's factor is there");
  end

`ifndef SYNTHESIS
  logic closes_norm, factor_is_due;

  assign closes_norm = tag.valid && tag.word == '0 && tag.of.closes_group &&
      ((tag.of.gathers && !tag.gate) || makes_factor(tag.of.epilogue, tag.of.sink));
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
      AppendsAndStoresKeepApart: assert (!(u_sinks.appends && u_sinks.stores_floats)) else $stop;
      OneTagAtATime: assert (!(vector_tag.valid && $past(drains))) else $stop;

      OneFactorAtATime: assert (!(own_factor.valid && ring_factor_i.valid)) else $stop;
      NormFactorIsOnTime: assert (has_factor == factor_is_due) else $stop;

      RowsAreNotReadAsWritten:
      assert (!u_elementwise.u_residuals.collides && !u_elementwise.u_rope_table.collides)
      else $stop;
    end
  end
`endif
endmodule

// Runs a `route` or a `decay`, one value at a time, and leaves a block of results for the vector
// sequencer to send. It also keeps each row's routes, for the matmuls of its experts.
module dtrans_scalar_unit
  import dtrans_hardware_pkg::*;
  import dtrans_isa_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_float_pkg::*;
  import dtrans_epilogue_pkg::*;
  import dtrans_vector_pkg::*;
(
    input  logic         clk_i,
    input  logic         rst_i,
    input  logic         start_i,
    input  instruction_t instruction_i,  // Holds until its results have been sent.
    output logic         busy_o,
    output logic         ends_o,

    output vector_read_t read_o,
    input  floats_t      operands_i,
    input  floats_t      gains_i,
    input  word_t        word_i,      // Selects `results_o`.
    output floats_t      results_o,

    input  row_t    expert_row_i,   // With `expert_rank_i`, selects `expert_o`.
    input  route_t  expert_rank_i,
    output expert_t expert_o,
    input  row_t    weight_row_i,   // With `weight_rank_i`, selects `weight_o`.
    input  route_t  weight_rank_i,
    output float_t  weight_o
);
  localparam int Routes = TileTokens * 2 ** $bits(route_t);
  typedef logic [$clog2(EpilogueWidth)-1:0] column_t;
  typedef logic [10:0] index_t;

  typedef enum logic [2:0] {
    Idle,
    Clear,        // Clears the results.
    Scan,         // Scans all the scores for the best that is not chosen yet.
    AwaitScan,
    Feed,         // Feeds a batch to dtrans_series.
    AwaitSeries,
    Total,        // Adds the batch's powers, in order.
    Put           // Puts the batch's weights or decays among the results.
  } state_e;

  state_e state_d, state_q;
  instruction_t it;
  index_t count_q, last_q, last_d;  // Cycles in this state.
  index_t first_q, members_q;       // The batch's first member, and how many all batches have.
  logic [5:0] rank_q;
  logic decays, ends, totals_q, is_last_batch, is_last_rank, unused_fields;

  assign it = instruction_i;
  assign unused_fields = ^it;
  assign decays = HasDelta && (!HasExperts || it.opcode == OpcodeDecay);
  assign ends = count_q == last_q;
  assign is_last_batch = first_q + index_t'(Batch) >= members_q;
  assign is_last_rank = rank_q + 1'b1 == it.members;
  assign busy_o = state_q != Idle;
  assign ends_o = state_q == Put && ends && is_last_batch;

  always_comb begin
    unique case (state_q)
      Idle: state_d = Clear;
      Clear: state_d = decays ? Feed : Scan;
      Scan: state_d = AwaitScan;
      AwaitScan: state_d = is_last_rank ? Feed : Scan;
      Feed: state_d = AwaitSeries;
      AwaitSeries: state_d = totals_q ? Total : Put;
      Total: state_d = Feed;
      Put: state_d = is_last_batch ? Idle : Feed;
    endcase

    unique case (state_d)
      Clear: last_d = index_t'(Block - 1);
      Scan: last_d = it.experts - 1'b1;
      AwaitScan: last_d = index_t'(ScanCycles - 1);
      AwaitSeries: last_d = index_t'(ScalarAt + Batch * (decays ? DecaySteps : RouteSteps) - 1);
      Total: last_d = index_t'(Batch * SumLoop - 1);
      default: last_d = index_t'(Batch - 1);
    endcase
  end

  always_ff @(posedge clk_i) begin
    if (busy_o) count_q <= count_q + 1'b1;
    if (busy_o ? ends : start_i) {state_q, count_q, last_q} <= {state_d, index_t'(0), last_d};
    if (rst_i) state_q <= Idle;

    if (ends && state_q == AwaitScan) rank_q <= rank_q + 1'b1;
    if (ends && state_q inside {Total, Put}) first_q <= first_q + index_t'(Batch);
    if (ends && state_q == Total && is_last_batch) begin
      {first_q, totals_q, members_q} <= {index_t'(0), 1'b0, index_t'(it.members)};
    end
    if (start_i) begin
      {first_q, rank_q, totals_q} <= {index_t'(0), 6'd0, !decays};
      members_q <= decays ? index_t'(it.heads) : it.renormalises ? index_t'(it.members) : it.experts;
    end
  end

  // Reading.
  expert_t experts[Routes];
  logic [31:0] weights[Routes];
  index_t member, index;
  column_t operand_column, gain_column;
  expert_t scanned;
  logic scans, feeds;
  float_t early_q, operand, rate_q;

  assign member = first_q + index_t'(member_t'(state_q == Total ? int'(count_q) / SumLoop
                                                                 : int'(count_q)));
  assign index = state_q == Scan ? count_q
               : decays ? member + index_t'(it.heads)
               : totals_q && !it.renormalises ? member
               : index_t'(experts[{row_t'(it.first_row), route_t'(member)}]);
  assign expert_o = experts[{expert_row_i, expert_rank_i}];
  assign weight_o = weights[{weight_row_i, weight_rank_i}];

  always_ff @(posedge clk_i) begin
    read_o <= '0;
    {read_o.valid, read_o.limits} <= {state_q inside {Scan, Feed}, 1'b1};
    {read_o.row, read_o.gain} <= {row_t'(it.first_row), it.gain};
    read_o.block <= it.source + block_t'(int'(index) / Block);
    read_o.word <= word_t'(int'(index) / EpilogueWidth);
    read_o.gain_word <= word_t'(int'(member) / EpilogueWidth);

    early_q <= operands_i[operand_column];
    rate_q <= gains_i[gain_column];
  end

  dtrans_delay #($bits(column_t), 1 + MergedAt) u_operand_column (
      .clk_i,
      .data_i(column_t'(index)),
      .data_o(operand_column)
  );
  dtrans_delay #($bits(column_t), ScalarAt - 1) u_gain_column (
      .clk_i,
      .data_i(column_t'(member)),
      .data_o(gain_column)
  );
  dtrans_delay #($bits(float_t), InputScaleAt - MergedAt) u_operand (
      .clk_i,
      .data_i(early_q),
      .data_o(operand)
  );
  dtrans_delay #(2 + $bits(expert_t), ScalarAt) u_marks (
      .clk_i,
      .data_i({state_q == Scan, state_q == Feed, expert_t'(count_q)}),
      .data_o({scans, feeds, scanned})
  );

  // Choosing. Of equal scores the first ranks higher, so a scan needs only the last one's choice.
  rank_t offered, candidate_q, best_q, chosen_q;
  logic is_candidate_q, chooses;
  expert_t best;
  float_t maximum_q, number;

  assign offered = '{order: order_of(operand), lateness: ~token_t'(scanned)};
  assign best = ~expert_t'(best_q.lateness);
  assign chooses = state_q == AwaitScan && ends;

  always_ff @(posedge clk_i) begin
    if (is_candidate_q && outranks(candidate_q, best_q)) best_q <= candidate_q;
    is_candidate_q <= scans && outranks(chosen_q, offered);
    candidate_q <= offered;

    if (chooses) experts[{row_t'(it.first_row), route_t'(rank_q)}] <= best;
    if (chooses && rank_q == '0) maximum_q <= value_of(best_q.order);
    if (chooses || start_i) {best_q, chosen_q} <= {rank_t'(0), start_i ? rank_t'('1) : best_q};
  end

  dtrans_float_convert u_number (
      .clk_i,
      .valid_i   (chooses),
      .is_float_i(1'b0),
      .value_i   (32'(best)),
      .result_o  (number)
  );

  // The softmax. A member past the last adds zero.
  float_t power, power_q, total, reciprocal, product;
  logic adds_q, restarts_q, puts_q, has_number, has_product;
  logic [5:0] place;

  dtrans_series u_series (
      .clk_i,
      .rst_i,
      .decays_i   (decays),
      .valid_i    (feeds),
      .argument_i (operand),
      .parameter_i(decays ? rate_q : maximum_q),
      .member_i   (member_t'(member)),
      .result_o   (power)
  );

  always_ff @(posedge clk_i) begin
    power_q <= member < members_q ? power : '0;
    adds_q <= state_q == Total && int'(count_q) % SumLoop == 0;
    restarts_q <= member == '0;
    puts_q <= state_q == Put;
  end

  dtrans_float_add u_total (
      .clk_i,
      .valid_i (adds_q),
      .a_i     (restarts_q ? '0 : total),
      .b_i     (power_q),
      .result_o(total)
  );
  dtrans_float_inverse u_reciprocal (
      .clk_i,
      .valid_i (state_q == Feed),
      .x_i     (total),
      .shift_i ('0),
      .result_o(reciprocal)
  );
  dtrans_float_multiply u_weight (
      .clk_i,
      .valid_i (puts_q),
      .a_i     (power_q),
      .b_i     (decays ? One : reciprocal),
      .result_o(product)
  );

  // The results: decays, or as numerics::Routes has them.
  logic [5:0] number_place, product_place;

  dtrans_delay #(7, ConvertCycles) u_number_place (
      .clk_i,
      .data_i({chooses, rank_q}),
      .data_o({has_number, number_place})
  );
  dtrans_delay #(7, 1 + MultiplyCycles) u_product_place (
      .clk_i,
      .data_i({state_q == Put && member < members_q, 6'(member)}),
      .data_o({has_product, product_place})
  );

  assign place = has_number ? number_place
               : has_product ? product_place | (decays ? '0 : 6'(Block / 2)) : 6'(count_q);

  always_ff @(posedge clk_i) begin
    if (has_product && !decays) weights[{row_t'(it.first_row), route_t'(product_place)}] <= product;
  end

  for (genvar i = 0; i < EpilogueWidth; i++) begin : gen_column
    logic [31:0] words[BlockWords];

    always_ff @(posedge clk_i) begin
      if ((has_number || has_product || state_q == Clear) && int'(column_t'(place)) == i) begin
        words[word_t'(int'(place)/EpilogueWidth)] <= has_number ? number : has_product ? product : '0;
      end
    end
    assign results_o[i] = words[word_i];
  end

  if (SumLoop <= AddCycles || ScanCycles < ScalarAt + 2) begin : gen_depth_check
    $error("SumLoop or ScanCycles in hw/pipeline.toml is shorter than what it waits for");
  end
endmodule

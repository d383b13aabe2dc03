// The `best` and `top` sinks, which spare the host from reading every logit.
//
// Logits come a word a cycle, too fast to sort one by one. So they are cut into runs, and a heap
// keeps the BestRuns runs whose best logits are largest. A logit in any other run has that many
// better ones, so the runs that are kept hold the row's best 64. The time does not depend on the
// values.
module dtrans_top_logits
  import dtrans_hardware_pkg::*;
  import dtrans_isa_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_float_pkg::*;
  import dtrans_epilogue_pkg::*;
(
    input  logic    clk_i,
    input  logic    rst_i,
    input  tag_t    tag_i,         // At GainedAt.
    input  floats_t values_i,
    input  logic    store_room_i,
    output tag_t    tag_o,         // `tag_i`, or that of the candidates, which go to the `memory` sink.
    output floats_t values_o,
    input  row_t    best_row_i,    // Selects the two outputs below.
    output token_t  best_token_o,
    output float_t  best_logit_o
);
  run_t run;
  tag_t candidates_tag;
  floats_t candidates;
  logic unused_fields;

  assign unused_fields = ^run;

  dtrans_top_runs u_runs (.clk_i, .tag_i, .values_i, .run_o(run));

  if (HasTop) begin : gen_top
    run_slot_t slot;
    logic keeps;

    dtrans_top_heap u_heap (.clk_i, .run_i(run), .keeps_o(keeps), .slot_o(slot));

    dtrans_top_store u_store (
        .clk_i,
        .rst_i,
        .tag_i,
        .values_i,
        .keeps_i (keeps),
        .slot_i  (slot),
        .store_room_i,
        .tag_o   (candidates_tag),
        .values_o(candidates)
    );
  end else begin : gen_best_only
    logic unused_inputs;

    assign unused_inputs = rst_i ^ store_room_i;
    assign {candidates_tag, candidates} = '0;
  end

  // A `top` retires with the last of its candidates.
  always_comb begin
    tag_o = tag_i;
    tag_o.of.retires = tag_i.of.retires && tag_i.of.sink != SinkTop;
    if (candidates_tag.valid) tag_o = candidates_tag;
  end

  assign values_o = candidates_tag.valid ? candidates : values_i;

  logic [$bits(rank_t)-1:0] bests[TileTokens];
  rank_t so_far_q, newest_q, best;
  logic has_newest_q, restarts_q;
  row_t row_q;

  always_ff @(posedge clk_i) begin
    if (has_newest_q && (restarts_q || outranks(newest_q, so_far_q))) bests[row_q] <= newest_q;

    has_newest_q <= run.valid;
    if (run.valid) begin
      {so_far_q, newest_q, row_q} <= {bests[run.row], run.best, run.row};
      restarts_q <= run.is_early && run.index == '0;
    end
  end

  assign best = bests[best_row_i];
  assign best_token_o = ~best.lateness;
  assign best_logit_o = value_of(best.order);

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      CandidatesLeaveAlone: assert (!(candidates_tag.valid && tag_i.valid)) else $stop;
    end
  end
`endif
endmodule

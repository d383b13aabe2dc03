// Runs the tiles of an `attend` as three stages, so that one query's softmax and values overlap
// the next one's scores.
module attend_sequencer
  import hardware_pkg::*;
  import isa_pkg::*;
  import core_pkg::*;
  import lane_pkg::*;
  import finish_pkg::job_t;
  import control_pkg::*;
(
    input  logic           clk_i,
    input  logic           rst_i,
    input  logic           start_i,
    input  instruction_t   instruction_i,
    input  tile_t          tile_i,
    input  queue_pointer_t start_word_i,
    output logic           loading_o,
    output logic           loaded_o,
    output logic           busy_o,

    input  queue_pointer_t arrived_i,
    output logic           releases_o,
    output queue_pointer_t released_o,
    input  logic           scored_i,

    input  logic  has_page_i,
    input  page_t page_i,
    output logic  push_o,
    output job_t  job_o,

    output op_t                      op_o,
    output logic         [Lanes-1:0] visible_o,  // A cycle later.
    output weigh_t                   weigh_o,
    output buffer_read_t             read_o,
    output cause_e                   cause_o
);
  localparam int HeldQueries = 2;

  query_t loaded, to_score, to_weigh;
  logic is_loaded, can_score, ends_scores, can_weigh, none_scored, ends_weights;
  logic starves, reads_table, unused_full;
  logic [$clog2(HeldQueries):0] held;
  logic [$clog2(ScoreBanks):0] banks;

  attend_loader u_loader (
      .clk_i,
      .rst_i,
      .start_i,
      .instruction_i,
      .tile_i,
      .start_word_i,
      .busy_o    (loading_o),
      .ends_o    (loaded_o),
      .has_room_i(!held[$clog2(HeldQueries)]),
      .read_o,
      .push_o    (is_loaded),
      .query_o   (loaded)
  );

  fifo #($bits(query_t), HeldQueries) u_held (
      .clk_i,
      .rst_i,
      .push_i (is_loaded),
      .data_i (loaded),
      .pop_i  (ends_scores),
      .valid_o(can_score),
      .data_o (to_score),
      .count_o(held)
  );

  attend_scorer u_scorer (
      .clk_i,
      .rst_i,
      .valid_i     (can_score),
      .query_i     (to_score),
      .ends_o      (ends_scores),
      .arrived_i,
      .has_bank_i  (!banks[$clog2(ScoreBanks)]),
      .banks_free_i(banks == '0),
      .starves_o   (starves),
      .reads_table_o(reads_table),
      .op_o,
      .visible_o
  );

  fifo #($bits(query_t), ScoreBanks) u_banks (
      .clk_i,
      .rst_i,
      .push_i (ends_scores),
      .data_i (to_score),
      .pop_i  (ends_weights),
      .valid_o(can_weigh),
      .data_o (to_weigh),
      .count_o(banks)
  );

  tally #(ScoreBanks) u_scored (
      .clk_i,
      .rst_i,
      .up_i   (scored_i),
      .down_i (ends_weights),
      .empty_o(none_scored),
      .full_o (unused_full)
  );

  attend_weigher u_weigher (
      .clk_i,
      .rst_i,
      .valid_i (can_weigh && !none_scored),
      .query_i (to_weigh),
      .ends_o  (ends_weights),
      .yields_i(reads_table),
      .has_page_i,
      .page_i,
      .push_o,
      .job_o,
      .weigh_o
  );

  assign busy_o = loading_o || held != '0 || banks != '0;
  assign releases_o = ends_weights && to_weigh.closes_tile;
  assign released_o = to_weigh.start + to_weigh.words;

  always_comb begin
    if (op_o.step == StepScore || weigh_o.valid) cause_o = CauseAttend;
    else if (reads_table) cause_o = CauseSetup;
    else if (starves) cause_o = CauseMemory;
    else if (banks != '0) cause_o = none_scored ? CauseSoftmax : CauseEpilogue;
    else cause_o = CauseSetup;
  end
endmodule

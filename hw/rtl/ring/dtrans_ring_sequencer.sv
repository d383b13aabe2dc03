// Runs each `all_gather`: takes this card's blocks and the other cards' as they come, and passes on
// those that have further to go. One ends before the next starts, so every link carries them in
// order, and a block that comes early just waits in its queue.
module dtrans_ring_sequencer
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_ring_pkg::*;
(
    input  logic    clk_i,
    input  logic    rst_i,
    input  logic    valid_i,  // This and `gather_i` hold until it retires.
    input  gather_t gather_i,
    input  count_t  retired_i,
    input  logic    retires_i,
    output logic    starts_o,
    output logic    finishes_o,
    output logic    waits_o,

    input  logic        has_own_i,
    input  ring_block_t own_i,
    output logic        takes_own_o,
    input  logic        has_other_i,
    input  ring_block_t other_i,
    output logic        takes_other_o,

    input  logic        can_add_i,
    input  logic        can_forward_i,
    input  logic        is_writing_i,  // The last block is being written, from two cycles after it was taken.
    output logic        has_block_o,   // For one cycle, but the block stays until the next.
    output logic        sends_o,
    output ring_block_t block_o
);
  typedef enum logic [1:0] {
    Idle,
    Gather,
    Finished  // Waits here until it retires.
  } state_e;

  state_e state_d, state_q;
  logic [17:0] own_left_q, others_left_q;
  // Whether those are above 0. Comparing in the cycle itself would make too deep a path, since
  // `finishes_o` goes on through the supervisor.
  logic needs_own_q, needs_other_q;
  logic [$clog2(BlockSpacing)-1:0] cooling_q;
  logic is_free, wants_own, wants_other, forwards, unused_fields;

  assign unused_fields = ^gather_i;
  assign starts_o = state_q == Idle && valid_i && retired_i >= gather_i.needs;
  assign is_free = state_q == Gather && cooling_q == '0 && !is_writing_i;
  assign wants_own = needs_own_q && has_own_i;
  assign wants_other = needs_other_q && has_other_i;
  assign forwards = other_i.hops != '0;
  assign takes_other_o = is_free && wants_other && (can_forward_i || !forwards);
  assign takes_own_o = is_free && !wants_other && wants_own && can_add_i;
  assign finishes_o = is_free && !needs_own_q && !needs_other_q;
  assign waits_o = state_q == Gather && (!needs_own_q || has_own_i);

  always_comb begin
    state_d = state_q;
    unique case (state_q)
      Gather: if (finishes_o) state_d = Finished;
      Finished: if (retires_i) state_d = Idle;
      default: state_d = starts_o ? Gather : Idle;
    endcase
  end

  always_ff @(posedge clk_i) state_q <= rst_i ? Idle : state_d;

  always_ff @(posedge clk_i) begin
    has_block_o <= takes_own_o || takes_other_o;
    sends_o <= takes_own_o || (takes_other_o && forwards);
    if (cooling_q != '0) cooling_q <= cooling_q - 1'b1;
    if (takes_own_o || takes_other_o) begin
      cooling_q <= $bits(cooling_q)'(BlockSpacing - 1);
      block_o <= takes_own_o ? own_i : other_i;
      block_o.hops <= (takes_own_o ? gather_i.hops : other_i.hops) - 1'b1;
    end
    if (takes_own_o) {own_left_q, needs_own_q} <= {own_left_q - 1'b1, own_left_q != 1};
    if (takes_other_o) {others_left_q, needs_other_q} <= {others_left_q - 1'b1, others_left_q != 1};
    if (starts_o) begin
      own_left_q <= gather_i.rows * gather_i.own_blocks;
      others_left_q <= gather_i.rows * block_t'(gather_i.blocks - gather_i.own_blocks);
      needs_own_q <= gather_i.rows != '0 && gather_i.own_blocks != '0;
      needs_other_q <= gather_i.rows != '0 && gather_i.blocks != gather_i.own_blocks;
    end
  end
endmodule

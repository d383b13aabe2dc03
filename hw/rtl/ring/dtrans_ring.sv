// This card's place in a ring. It lies between the epilogue and the activation buffer: blocks for
// the `ring` sink wait here for their `all_gather`, and all others pass.
module dtrans_ring
  import dtrans_axi_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_epilogue_pkg::*;
  import dtrans_control_pkg::*;
  import dtrans_ring_pkg::*;
(
    input logic            clk_i,
    input logic            rst_i,
    input norm_constants_t norms_i[Norms],

    input  logic         push_i,
    input  task_t        task_i,
    output logic         has_room_o,
    input  count_t       retired_i,
    input  logic         retires_i,
    output ring_status_t status_o,

    input  buffer_write_t made_i,
    input  squares_t      squares_i,  // Comes with a block's exponent.
    output logic          takes_blocks_o,
    output buffer_write_t buffer_o,
    output factor_write_t factor_o,

    output ring_out_t ring_o,
    input  ring_in_t  ring_i
);
  gather_t handed, gather;
  logic [$clog2(RingTasks):0] tasks;
  logic unused_fields;

  assign unused_fields = ^task_i;
  assign handed = '{
          index: task_i.index,
          needs: task_i.needs,
          rows: task_i.instruction.rows,
          own_blocks: task_i.instruction.inputs,
          blocks: block_t'(task_i.instruction.outputs),
          destination: task_i.instruction.destination,
          norm: task_i.instruction.norm,
          norm_constants: task_i.instruction.norm_constants,
          hops: 5'(task_i.instruction.members - 1'b1)
      };
  assign has_room_o = !tasks[$clog2(RingTasks)];
  assign status_o.index = gather.index;

  dtrans_fifo #($bits(gather), RingTasks) u_tasks (
      .clk_i,
      .rst_i,
      .push_i,
      .data_i (handed),
      .pop_i  (retires_i),
      .valid_o(status_o.has_task),
      .data_o (gather),
      .count_o(tasks)
  );

  // This card's blocks, put together from their beats.
  ring_block_t made_q, own, other, block;
  buffer_write_t gathered;
  logic [$clog2(OwnBlocks):0] own_blocks;
  logic is_whole_q, passes, has_own, takes_own, has_other, takes_other;
  logic starts, can_add, can_forward, is_writing, has_block, sends;

  assign passes = (made_i.has_beat || made_i.has_exponent) && !made_i.is_for_ring;
  assign buffer_o = passes ? made_i : gathered;
  assign status_o.moves = has_block;

  always_ff @(posedge clk_i) begin
    takes_blocks_o <= int'(own_blocks) < OwnRoom;
    is_whole_q <= made_i.has_beat && made_i.is_for_ring && is_last_slice(made_i.slice);
    made_q.hops <= '0;
    if (made_i.has_beat) begin
      made_q.values <= $bits(made_q.values)'({made_i.beat, made_q.values} >> $bits(made_i.beat));
    end
    if (made_i.has_exponent) begin
      {made_q.row, made_q.index} <= {7'(made_i.row), block_t'(made_i.block)};
      {made_q.squares, made_q.exponent} <= {squares_i, made_i.exponent};
    end
  end

  dtrans_fifo #($bits(own), OwnBlocks) u_own (
      .clk_i,
      .rst_i,
      .push_i (is_whole_q),
      .data_i (made_q),
      .pop_i  (takes_own),
      .valid_o(has_own),
      .data_o (own),
      .count_o(own_blocks)
  );

  dtrans_ring_sequencer u_sequencer (
      .clk_i,
      .rst_i,
      .valid_i      (status_o.has_task),
      .gather_i     (gather),
      .retired_i,
      .retires_i,
      .starts_o     (starts),
      .finishes_o   (status_o.finishes),
      .waits_o      (status_o.waits),
      .has_own_i    (has_own),
      .own_i        (own),
      .takes_own_o  (takes_own),
      .has_other_i  (has_other),
      .other_i      (other),
      .takes_other_o(takes_other),
      .can_add_i    (can_add),
      .can_forward_i(can_forward),
      .is_writing_i (is_writing),
      .has_block_o  (has_block),
      .sends_o      (sends),
      .block_o      (block)
  );

  dtrans_ring_writer u_writer (
      .clk_i,
      .rst_i,
      .norms_i,
      .starts_i    (starts),
      .gather_i    (gather),
      .has_block_i (has_block),
      .block_i     (block),
      .is_writing_o(is_writing),
      .yields_i    (passes),
      .buffer_o    (gathered),
      .factor_o
  );

  dtrans_ring_links u_links (
      .clk_i,
      .rst_i,
      .sends_i        (sends),
      .block_i        (block),
      .can_forward_o  (can_forward),
      .can_add_o      (can_add),
      .has_block_o    (has_other),
      .block_o        (other),
      .pop_i          (takes_other),
      .bad_block_o    (status_o.bad_block),
      .bad_credits_o  (status_o.bad_credits),
      .next_link_o    (status_o.next_link),
      .previous_link_o(status_o.previous_link),
      .ring_o,
      .ring_i
  );

  if (OwnBlocks - OwnRoom <= QuantisedAt / BlockWords + 4) begin : gen_room_check
    $error("OwnRoom in hw/pipeline.toml leaves no room for the blocks that the epilogue holds");
  end
endmodule

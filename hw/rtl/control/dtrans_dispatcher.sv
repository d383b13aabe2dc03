// Starts each task in order, once the instructions that it needs have retired, and gives the
// lanes their ops. The buffer's operands follow the ops by OperandsAt.
module dtrans_dispatcher
  import dtrans_hardware_pkg::*;
  import dtrans_isa_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_lane_pkg::*;
  import dtrans_epilogue_pkg::job_t;
  import dtrans_control_pkg::*;
(
    input  logic   clk_i,
    input  logic   rst_i,
    input  logic   push_i,
    input  task_t  task_i,
    output logic   has_room_o,
    input  count_t retired_i,
    input  logic   all_planned_i,

    input  queue_pointer_t arrived_i,
    output queue_pointer_t released_o,
    input  logic           scored_i,

    input  logic has_page_i,
    input  logic all_landed_i,
    output logic attend_o,
    output logic push_o,
    output job_t job_o,

    output buffer_read_t             read_o,
    output op_t                      op_o,
    output logic         [Lanes-1:0] visible_o,
    output pv_op_t                   pv_o,
    output cause_e                   cause_o
);
  task_t next;
  logic [$clog2(Tasks):0] tasks;
  logic has_task, attends, is_due_q, may_start, starts, ends_matmul, ends_tile;
  logic multiplying, was_multiplying_q, loading, attending, releases_tile;
  logic push_matmul, push_attend, half_used;
  queue_pointer_t word_q, matmul_released, attend_released;
  page_t page_q;
  job_t matmul_job, attend_job;
  op_t matmul_op, attend_op;
  pv_op_t pv;
  buffer_read_t matmul_read, attend_read;
  cause_e matmul_cause, attend_cause;

  dtrans_fifo #($bits(task_t), Tasks) u_tasks (
      .clk_i,
      .rst_i,
      .push_i,
      .data_i (task_i),
      .pop_i  (ends_matmul || ends_tile),
      .valid_o(has_task),
      .data_o (next),
      .count_o(tasks)
  );
  assign has_room_o = !tasks[$clog2(Tasks)];

  // The two kinds of result share a bus but not a latency, so one drains before the other starts.
  assign attends = next.instruction.opcode == OpcodeAttend;
  assign may_start = attends == attend_o || (all_landed_i && !attending);
  assign starts = is_due_q && may_start && !multiplying && !loading;

  dtrans_matmul_sequencer u_matmul (
      .clk_i,
      .rst_i,
      .start_i      (starts && !attends),
      .instruction_i(next.instruction),
      .token_byte_i (next.token_byte),
      .start_word_i (word_q),
      .busy_o       (multiplying),
      .ends_o       (ends_matmul),
      .arrived_i,
      .released_o   (matmul_released),
      .half_used_o  (half_used),
      .has_page_i,
      .page_i       (page_q),
      .push_o       (push_matmul),
      .job_o        (matmul_job),
      .op_o         (matmul_op),
      .read_o       (matmul_read),
      .cause_o      (matmul_cause)
  );

  dtrans_attend_sequencer u_attend (
      .clk_i,
      .rst_i,
      .start_i      (starts && attends),
      .instruction_i(next.instruction),
      .tile_i       (next.tile),
      .start_word_i (word_q),
      .loading_o    (loading),
      .loaded_o     (ends_tile),
      .busy_o       (attending),
      .arrived_i,
      .releases_o   (releases_tile),
      .released_o   (attend_released),
      .scored_i,
      .has_page_i,
      .page_i       (page_q),
      .push_o       (push_attend),
      .job_o        (attend_job),
      .op_o         (attend_op),
      .visible_o,
      .pv_o         (pv),
      .read_o       (attend_read),
      .cause_o      (attend_cause)
  );

  assign push_o = push_matmul || push_attend;
  assign job_o  = attend_o ? attend_job : matmul_job;
  assign read_o = attend_o ? attend_read : matmul_read;

  // A stream may end within a line, and the rest of that line is padding.
  localparam queue_pointer_t InLine = queue_pointer_t'(LineWords - 1);
  queue_pointer_t next_line;
  assign next_line = (matmul_released + InLine + queue_pointer_t'(half_used)) & ~InLine;

  always_ff @(posedge clk_i) begin
    op_o <= attend_o ? attend_op : matmul_op;
    pv_o <= pv;

    is_due_q <= has_task && !ends_matmul && !ends_tile && retired_i >= next.needs;
    was_multiplying_q <= multiplying;
    page_q <= page_q + page_t'(push_o);
    if (starts) attend_o <= attends;
    if (starts && attends) word_q <= word_q + queue_pointer_t'(next.tile.lines * LineWords);
    if (multiplying) released_o <= matmul_released;
    else if (was_multiplying_q) {word_q, released_o} <= {2{next_line}};
    if (releases_tile) released_o <= attend_released;
    if (rst_i) {page_q, attend_o, word_q, released_o} <= '0;
  end

  always_comb begin
    if (multiplying) cause_o = matmul_cause;
    else if (attending) cause_o = attend_cause;
    else if (!has_task) cause_o = all_planned_i ? CauseEpilogue : CauseSetup;
    else if (retired_i < next.needs) cause_o = next.instruction.norm ? CauseNorm : CauseActivation;
    else cause_o = may_start ? CauseSetup : CauseEpilogue;
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      OneSequencerAtATime: assert (!(multiplying && attending)) else $stop;
      PageIsFree: assert (push_o -> has_page_i) else $stop;
      ResultsLandBeforeTheOtherKind:
      assert (starts && attends != attend_o -> all_landed_i)
      else $stop;
    end
  end
`endif
endmodule

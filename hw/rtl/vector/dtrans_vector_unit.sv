// Runs what no epilogue can, beside the array: QK norm, norms after a branch, gates, convolutions
// and routing. It takes its instructions in order, each once those that it needs have retired,
// while the dispatcher goes on to later ones. Its arithmetic is the epilogue's.
module dtrans_vector_unit
  import dtrans_isa_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_float_pkg::*;
  import dtrans_epilogue_pkg::*;
  import dtrans_control_pkg::task_t;
  import dtrans_vector_pkg::*;
(
    input  logic   clk_i,
    input  logic   rst_i,
    input  logic   push_i,
    input  task_t  task_i,
    output logic   has_room_o,
    input  count_t retired_i,
    output logic   has_task_o,  // It has a task that has not retired.
    output count_t index_o,     // The index of the first such task.
    input  logic   retires_i,

    input  logic    may_start_i,  // A block may start down the epilogue's pipeline.
    input  logic    ring_room_i,
    output logic    holds_o,
    output logic    moves_o,
    output tag_t    tag_o,
    output float_t  factor_o,     // At ConstantsAt.
    output floats_t operands_o,   // At MergedAt.
    output floats_t gains_o,      // At InputScaleAt.

    input float_write_t write_i,
    input logic         has_factor_i,
    input block_t       factor_block_i,
    input row_t         factor_row_i,
    input float_t       factor_i,

    input  row_t    expert_row_i,
    input  route_t  expert_rank_i,
    output expert_t expert_o,
    input  row_t    weight_row_i,
    input  route_t  weight_rank_i,
    output float_t  weight_o
);
  task_t next;
  logic [$clog2(VectorTasks):0] unretired, unused_count;
  logic has_next, starts_q, has_started_q, ends, has_ended_q, is_vector, has_scalars, scalar_busy, unused_fields;
  vector_read_t vector_read, scalar_read;
  word_t scalars_word;
  floats_t scalars;

  dtrans_fifo #($bits(task_t), VectorTasks) u_tasks (
      .clk_i,
      .rst_i,
      .push_i,
      .data_i (task_i),
      .pop_i  (has_ended_q),
      .valid_o(has_next),
      .data_o (next),
      .count_o(unused_count)
  );

  dtrans_fifo #($bits(count_t), VectorTasks) u_unretired (
      .clk_i,
      .rst_i,
      .push_i,
      .data_i (task_i.index),
      .pop_i  (retires_i),
      .valid_o(has_task_o),
      .data_o (index_o),
      .count_o(unretired)
  );

  assign has_room_o = !unretired[$clog2(VectorTasks)];
  assign is_vector = next.instruction.opcode == OpcodeVector;
  assign moves_o = tag_o.valid || scalar_busy;
  assign unused_fields = ^next;

  always_ff @(posedge clk_i) begin
    starts_q <= has_next && !has_started_q && !starts_q && retired_i >= next.needs;
    has_started_q <= !rst_i && !has_ended_q && (has_started_q || starts_q);
    has_ended_q <= ends;
  end

  dtrans_vector_sequencer u_sequencer (
      .clk_i,
      .rst_i,
      .start_i      ((starts_q && is_vector) || has_scalars),
      .instruction_i(next.instruction),
      .line_i       (next.line),
      .may_start_i  (may_start_i && (ring_room_i || !is_ring(next.instruction.sink))),
      .ends_o       (ends),
      .holds_o,
      .tag_o,
      .read_o       (vector_read)
  );

  if (HasExperts || HasDelta) begin : gen_scalar
    dtrans_scalar_unit u_scalar (
        .clk_i,
        .rst_i,
        .start_i      (starts_q && !is_vector),
        .instruction_i(next.instruction),
        .busy_o       (scalar_busy),
        .ends_o       (has_scalars),
        .read_o       (scalar_read),
        .operands_i   (operands_o),
        .gains_i      (gains_o),
        .word_i       (scalars_word),
        .results_o    (scalars),
        .expert_row_i,
        .expert_rank_i,
        .expert_o,
        .weight_row_i,
        .weight_rank_i,
        .weight_o
    );
  end else begin : gen_no_scalar
    logic unused_inputs;
    assign unused_inputs = ^{scalars_word, expert_row_i, expert_rank_i, weight_row_i, weight_rank_i};
    assign {scalar_busy, has_scalars, scalar_read, scalars, expert_o, weight_o} = '0;
  end

  dtrans_scratch u_scratch (
      .clk_i,
      .read_i        (scalar_read.valid ? scalar_read : vector_read),
      .factor_o,
      .scalars_word_o(scalars_word),
      .scalars_i     (scalars),
      .operands_o,
      .gains_o,
      .write_i,
      .has_factor_i,
      .factor_block_i,
      .factor_row_i,
      .factor_i
  );
endmodule

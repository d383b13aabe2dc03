// The accelerator. docs/hardware.md has its block diagram.
module dtrans_core
  import dtrans_hardware_pkg::*;
  import dtrans_axi_pkg::*;
  import dtrans_isa_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_float_pkg::float_t;
  import dtrans_lane_pkg::*;
  import dtrans_epilogue_pkg::*;
  import dtrans_control_pkg::*;
  import dtrans_ring_pkg::ring_status_t;
(
    input logic clk_i,
    input logic rst_ni,  // Synchronous. The memory ports fall silent within eight cycles of it.

    input  lite_request_t  control_i,
    output lite_response_t control_o,

    output read_request_t     read_o      [Lanes],
    input  read_response_t    read_i      [Lanes],
    input  beat_t [Lanes-1:0] read_data_i,
    output write_request_t    write_o     [Lanes],
    output beat_t [Lanes-1:0] write_data_o,
    input  write_response_t   write_i     [Lanes],

    output ring_out_t ring_o,  // This is 0 in a core without a ring.
    input  ring_in_t  ring_i   // Tie this to 0 in a core without a ring.
);
  logic rst, port_rst, stop, stopping, halt, reads_answered, writes_answered;

  dtrans_reset_stretcher u_reset (
      .clk_i,
      .rst_ni,
      .stop_i    (stop),
      .quiet_i   (halt && reads_answered && writes_answered),
      .stopping_o(stopping),
      .rst_o     (rst),
      .port_rst_o(port_rst)
  );

  logic start, bank, running, ends, scored;
  line_t program_line;
  count_t length, retired, planned, culprit;
  norm_constants_t norms[Norms];
  fault_e fault;
  logic [31:0] patience;
  logic [4:0] counter;
  cycles_t cycles, array_cycles, memory_cycles;
  row_t rows[2], best_row;
  token_t token, best_token;
  float_t best_logit;
  position_t positions[2];
  line_t caches[2];

  op_t op;
  pv_op_t pv;
  operands_t operands;
  delta_op_t delta;
  fetch_t fetch;
  store_t store;
  base_write_t base;
  logic [Lanes-1:0] operand_lanes, value_lanes, fetch_lanes, store_lanes, base_lanes;
  visible_t [Lanes-1:0] visible_lanes;
  select_t selects[Lanes];
  result_t results[Lanes];
  dot_t seconds[Lanes];
  side_t sides[Lanes];
  events_t events[Lanes];
  fragment_t fragment;
  ring_status_t ring;

  dtrans_registers u_registers (
      .clk_i,
      .rst_i          (rst),
      .port_rst_i     (port_rst),
      .axi_i          (control_i),
      .axi_o          (control_o),
      .start_o        (start),
      .bank_o         (bank),
      .stop_o         (stop),
      .program_o      (program_line),
      .length_o       (length),
      .norms_o        (norms),
      .patience_o     (patience),
      .base_o         (base),
      .base_lanes_o   (base_lanes),
      .rows_i         (rows),
      .positions_o    (positions),
      .caches_o       (caches),
      .token_o        (token),
      .best_row_o     (best_row),
      .best_token_i   (best_token),
      .best_logit_i   (best_logit),
      .running_i      (running),
      .ends_i         (ends),
      .stopping_i     (stopping),
      .retired_i      (retired),
      .fault_i        (fault),
      .culprit_i      (culprit),
      .next_link_i    (ring.next_link),
      .previous_link_i(ring.previous_link),
      .cycles_i       (cycles),
      .counter_o      (counter),
      .array_cycles_i (array_cycles),
      .memory_cycles_i(memory_cycles)
  );

  // Fetching.
  instruction_t instruction;
  request_t request;
  task_t planned_task;
  queue_pointer_t arrived, released;
  line_t wanted_line;
  route_t rank;
  expert_t expert;
  logic wants_program, granted, has_instruction, is_planned, illegal, planner_waits;
  logic all_planned_q;

  always_ff @(posedge clk_i) begin
    all_planned_q <= !start && (all_planned_q || (is_planned && planned + 1'b1 == length));
  end
  logic task_room, push_task, requests, taken, consumed, fetcher_idle, queue_full, reading, joins;

  dtrans_instruction_queue u_instructions (
      .clk_i,
      .rst_i        (rst),
      .start_i      (start),
      .program_i    (program_line),
      .length_i     (length),
      .wants_o      (wants_program),
      .line_o       (wanted_line),
      .granted_i    (granted),
      .fragment_i   (fragment),
      .valid_o      (has_instruction),
      .instruction_o(instruction),
      .pop_i        (is_planned)
  );

  dtrans_planner u_planner (
      .clk_i,
      .rst_i        (rst),
      .start_i      (start),
      .valid_i      (has_instruction),
      .instruction_i(instruction),
      .pop_o        (is_planned),
      .index_o      (planned),
      .illegal_o    (illegal),
      .retired_i    (retired),
      .waits_o      (planner_waits),
      .row_o        (rows[0]),
      .position_i   (positions[0]),
      .cache_i      (caches[0]),
      .token_i      (token),
      .rank_o       (rank),
      .expert_i     (expert),
      .task_room_i  (task_room),
      .push_o       (push_task),
      .task_o       (planned_task),
      .requests_o   (requests),
      .request_o    (request),
      .taken_i      (taken)
  );

  dtrans_fetcher u_fetcher (
      .clk_i,
      .rst_i          (rst),
      .halt_i         (halt),
      .requests_i     (requests),
      .request_i      (request),
      .taken_o        (taken),
      .wants_program_i(wants_program),
      .program_line_i (wanted_line),
      .granted_o      (granted),
      .fetch_o        (fetch),
      .lanes_o        (fetch_lanes),
      .events_i       (events),
      .released_i     (released),
      .arrived_o      (arrived),
      .consumed_o     (consumed),
      .idle_o         (fetcher_idle),
      .full_o         (queue_full),
      .reading_o      (reading),
      .answered_o     (reads_answered),
      .joins_o        (joins)
  );

  // Multiplying.
  job_t job;
  buffer_read_t buffer_read;
  buffer_write_t made, buffer_write;
  cause_e cause;
  row_t source_row;
  exponent_t source_exponent;
  task_t handed_task;
  float_write_t floats;
  state_order_t state_order;
  logic has_page, all_landed, transposes, push_job, source_side, steps;
  logic hands_over, vector_room, hands_to_ring, has_ring_room, lanes_have_room;

  dtrans_dispatcher u_dispatcher (
      .clk_i,
      .rst_i            (rst),
      .push_i           (push_task),
      .task_i           (planned_task),
      .has_room_o       (task_room),
      .retired_i        (retired),
      .all_planned_i    (all_planned_q),
      .hands_over_o     (hands_over),
      .task_o           (handed_task),
      .has_vector_room_i(vector_room),
      .hands_to_ring_o  (hands_to_ring),
      .has_ring_room_i  (has_ring_room),
      .arrived_i        (arrived),
      .released_o       (released),
      .scored_i         (scored),
      .has_page_i       (has_page),
      .all_landed_i     (all_landed),
      .transposes_o     (transposes),
      .push_o           (push_job),
      .job_o            (job),
      .read_o           (buffer_read),
      .op_o             (op),
      .visible_o        (visible_lanes),
      .pv_o             (pv),
      .floats_i         (floats),
      .delta_o          (delta),
      .value_lanes_o    (value_lanes),
      .lanes_have_room_i(lanes_have_room),
      .state_order_o    (state_order),
      .moves_o          (steps),
      .cause_o          (cause)
  );

  dtrans_activation_buffer u_buffer (
      .clk_i,
      .write_i       (buffer_write),
      .read_i        (buffer_read),
      .operands_o    (operands),
      .lanes_o       (operand_lanes),
      .side_i        (source_side),
      .row_i         (source_row),
      .row_exponent_o(source_exponent)
  );

  for (genvar i = 0; i < Lanes; i++) begin : gen_select
    assign selects[i] = '{
            operands: operand_lanes[i],
            visible: visible_lanes[i],
            value: value_lanes[i],
            fetch: fetch_lanes[i],
            store: store_lanes[i],
            base: base_lanes[i]
        };
  end

  dtrans_lanes u_lanes (
      .clk_i,
      .rst_i     (rst),
      .op_i      (op),
      .pv_i      (pv),
      .operands_i(operands),
      .delta_i   (delta),
      .fetch_i   (fetch),
      .store_i   (store),
      .base_i    (base),
      .select_i  (selects),
      .results_o (results),
      .seconds_o (seconds),
      .sides_o   (sides),
      .events_o  (events),
      .fragment_o(fragment),
      .scored_o  (scored),
      .read_o,
      .read_i,
      .read_data_i,
      .write_o,
      .write_data_o,
      .write_i
  );

  // The epilogue, and writing to memory.
  store_order_t order;
  count_t vector_index;
  squares_t squares;
  factor_write_t ring_factor;
  logic takes_blocks, gather_retires;
  logic awaits_norm, drains, store_room, stores, finishes, is_vector, has_vector, vector_retires;

  dtrans_epilogue u_epilogue (
      .clk_i,
      .rst_i            (rst),
      .norms_i          (norms),
      .hands_over_i     (hands_over),
      .task_i           (handed_task),
      .has_vector_room_o(vector_room),
      .retired_i        (retired),
      .has_vector_o     (has_vector),
      .vector_index_o   (vector_index),
      .vector_retires_i (vector_retires),
      .route_row_i      (rows[0]),
      .route_rank_i     (rank),
      .expert_o         (expert),
      .transposes_i     (transposes),
      .push_i           (push_job),
      .job_i            (job),
      .has_page_o       (has_page),
      .all_landed_o     (all_landed),
      .awaits_norm_o    (awaits_norm),
      .moves_o          (drains),
      .results_i        (results),
      .seconds_i        (seconds),
      .sides_i          (sides),
      .source_side_o    (source_side),
      .source_row_o     (source_row),
      .source_exponent_i(source_exponent),
      .sink_row_o       (rows[1]),
      .sink_position_i  (positions[1]),
      .sink_cache_i     (caches[1]),
      .best_row_i       (best_row),
      .best_token_o     (best_token),
      .best_logit_o     (best_logit),
      .buffer_o         (made),
      .floats_o         (floats),
      .order_o          (order),
      .store_room_i     (store_room),
      .squares_o        (squares),
      .ring_room_i      (takes_blocks),
      .ring_factor_i    (ring_factor)
  );

  if (HasRing) begin : gen_ring
    dtrans_ring u_ring (
        .clk_i,
        .rst_i         (rst),
        .norms_i       (norms),
        .push_i        (hands_to_ring),
        .task_i        (handed_task),
        .has_room_o    (has_ring_room),
        .retired_i     (retired),
        .retires_i     (gather_retires),
        .status_o      (ring),
        .made_i        (made),
        .squares_i     (squares),
        .takes_blocks_o(takes_blocks),
        .buffer_o      (buffer_write),
        .factor_o      (ring_factor),
        .ring_o,
        .ring_i
    );
  end else begin : gen_no_ring
    logic unused_inputs;
    assign unused_inputs = ^{hands_to_ring, gather_retires, squares, ring_i};
    assign {has_ring_room, takes_blocks, ring, ring_factor, ring_o} = '0;
    assign buffer_write = made;
  end

  dtrans_store_unit u_stores (
      .clk_i,
      .rst_i            (rst),
      .halt_i           (halt),
      .order_i          (order),
      .has_room_o       (store_room),
      .state_i          (state_order),
      .lanes_have_room_o(lanes_have_room),
      .store_o          (store),
      .lanes_o          (store_lanes),
      .events_i         (events),
      .moves_o          (stores),
      .answered_o       (writes_answered),
      .finishes_o       (finishes),
      .vector_o         (is_vector)
  );

  // Faults and counters.
  always_ff @(posedge clk_i) halt <= fault != FaultNone || stopping;

  dtrans_supervisor u_supervisor (
      .clk_i,
      .rst_i           (rst),
      .start_i         (start),
      .length_i        (length),
      .patience_i      (patience),
      .finishes_i      (finishes),
      .is_vector_i     (is_vector),
      .has_vector_i    (has_vector),
      .vector_index_i  (vector_index),
      .vector_retires_o(vector_retires),
      .ring_i          (ring),
      .gather_retires_o(gather_retires),
      .consumed_i      (consumed),
      .moves_i         (steps || joins || drains || stores || ring.moves),
      .illegal_i       (illegal),
      .planned_i       (planned),
      .events_i        (events),
      .running_o       (running),
      .ends_o          (ends),
      .retired_o       (retired),
      .fault_o         (fault),
      .culprit_o       (culprit)
  );

  dtrans_counters u_counters (
      .clk_i,
      .running_i      (running),
      .bank_i         (bank),
      .array_i        (cause),
      .awaits_norm_i  (awaits_norm),
      .awaits_append_i(planner_waits && fetcher_idle && instruction.opcode == OpcodeAttend),
      .awaits_array_i (queue_full || planner_waits),
      .reading_i      (reading),
      .beat_i         (events[0].beat),
      .cycles_o       (cycles),
      .index_i        (counter),
      .array_cycles_o (array_cycles),
      .memory_cycles_o(memory_cycles)
  );

`ifndef SYNTHESIS
  // The timing model takes each of these paths in one step. It counts from a sequencer's step,
  // which is a cycle before `op` and `pv`.
  logic sum_is_due, pv_is_due, line_is_due, delta_is_due, scores_are_due, operands_are_due;

  dtrans_delay #(1, SumLanded - 1) u_sum_due (
      .clk_i,
      .data_i(op.step == StepMatmul && op.last && op.tag.ends_page),
      .data_o(sum_is_due)
  );
  dtrans_delay #(1, PvLanded - 1) u_pv_due (
      .clk_i,
      .data_i(pv.valid && pv.last && pv.tag.ends_page),
      .data_o(pv_is_due)
  );
  dtrans_delay #(1, LineLanded - 1) u_line_due (
      .clk_i,
      .data_i(op.step == StepSend && op.tag.ends_page),
      .data_o(line_is_due)
  );

  logic delta_answers;

  dtrans_delay #(1, AnswerAt - DeltaAt) u_answers (
      .clk_i,
      .data_i(delta.step.sends),
      .data_o(delta_answers)
  );
  dtrans_delay #(1, DeltaLanded - 1 - AnswerAt) u_delta_due (
      .clk_i,
      .data_i(delta_answers && delta.tag.ends_page),
      .data_o(delta_is_due)
  );
  dtrans_delay #(1, Scored - 1) u_scores_due (
      .clk_i,
      .data_i(op.step == StepScore && op.ends_query),
      .data_o(scores_are_due)
  );
  dtrans_delay #(1, OperandsAt + 1) u_operands_due (
      .clk_i,
      .data_i(buffer_read.valid),
      .data_o(operands_are_due)
  );

  always_ff @(posedge clk_i) begin
    if (!rst) begin
      PagesLandOnTime:
      assert (u_epilogue.landed == (sum_is_due || pv_is_due || line_is_due || delta_is_due))
      else $stop;
      ScoresAreOnTime: assert (scored == scores_are_due) else $stop;
      OperandsAreOnTime: assert (operands.valid == operands_are_due) else $stop;
    end
  end
`endif
endmodule

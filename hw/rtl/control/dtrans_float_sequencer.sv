// Runs the instructions whose streams are f32 values: a `load` of lines, and `delta_rule`.
module dtrans_float_sequencer
  import dtrans_hardware_pkg::*;
  import dtrans_isa_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_lane_pkg::*;
  import dtrans_epilogue_pkg::*;
  import dtrans_control_pkg::*;
(
    input  logic           clk_i,
    input  logic           rst_i,
    input  logic           start_i,
    input  task_t          task_i,        // Holds until `ends_o`.
    input  queue_pointer_t start_word_i,
    output logic           busy_o,
    output logic           ends_o,
    output logic           moves_o,

    input  queue_pointer_t arrived_i,
    output queue_pointer_t released_o,

    input  logic  has_page_i,
    input  page_t page_i,
    output logic  push_o,
    output job_t  job_o,

    output op_t                      op_o,
    input  float_write_t             write_i,
    output delta_op_t                delta_o,
    output logic         [Lanes-1:0] value_lanes_o,
    input  logic                     lanes_have_room_i,
    output state_order_t             order_o,
    output cause_e                   cause_o
);
  logic is_delta, has_float, starves, unused_fields;
  logic loading, ends_load, sends, push_line;
  logic stepping, ends_delta, delta_moves, wants, wants_next, takes, awaits_page, push_delta;
  logic [5:0] position;
  job_t line_job, delta_job;
  op_t op;
  result_tag_t tag;

  assign is_delta = HasDelta && task_i.instruction.opcode == OpcodeDeltaRule;
  assign unused_fields = ^task_i;

  dtrans_float_stream u_stream (
      .clk_i,
      .start_i,
      .start_word_i,
      .arrived_i,
      .word_o      (released_o),
      .wants_i     (loading || wants),
      .wants_next_i(wants_next),
      .has_float_o (has_float),
      .starves_o   (starves),
      .takes_i     (sends || takes),
      .position_o  (position),
      .op_o        (op)
  );

  dtrans_line_sequencer u_lines (
      .clk_i,
      .rst_i,
      .start_i      (start_i && !is_delta),
      .instruction_i(task_i.instruction),
      .busy_o       (loading),
      .ends_o       (ends_load),
      .has_float_i  (has_float),
      .position_i   (position),
      .takes_o      (sends),
      .has_page_i,
      .page_i,
      .push_o       (push_line),
      .job_o        (line_job),
      .tag_o        (tag)
  );

  if (HasDelta) begin : gen_delta
    dtrans_delta_sequencer u_delta (
        .clk_i,
        .rst_i,
        .start_i      (start_i && is_delta),
        .instruction_i(task_i.instruction),
        .line_i       (task_i.line),
        .busy_o       (stepping),
        .ends_o       (ends_delta),
        .moves_o      (delta_moves),
        .wants_o      (wants),
        .wants_next_o (wants_next),
        .has_float_i  (has_float),
        .takes_o      (takes),
        .has_page_i,
        .page_i,
        .awaits_page_o(awaits_page),
        .push_o       (push_delta),
        .job_o        (delta_job),
        .write_i,
        .op_o         (delta_o),
        .value_lanes_o,
        .lanes_have_room_i,
        .order_o
    );
  end else begin : gen_no_delta
    logic unused_inputs;
    assign unused_inputs = ^{write_i, lanes_have_room_i};
    assign {stepping, ends_delta, delta_moves, wants, wants_next, takes, awaits_page, push_delta} = '0;
    assign {delta_job, delta_o, value_lanes_o, order_o} = '0;
  end

  assign busy_o = loading || stepping;
  assign ends_o = ends_load || ends_delta;
  assign moves_o = sends || delta_moves;
  assign push_o = push_line || push_delta;
  assign job_o = stepping ? delta_job : line_job;

  always_comb begin
    op_o = op;
    {op_o.clears, op_o.tag} = {task_i.clears, tag};
    if (sends) op_o.step = StepSend;

    if (starves) cause_o = CauseMemory;
    else if (awaits_page || (loading && has_float && !sends)) cause_o = CauseEpilogue;
    else cause_o = stepping ? CauseAttend : CauseSetup;
  end
endmodule

// Runs a `delta_rule`. Column c of the state is in lane c mod LargestTeam, so those lanes are always
// in the same head, and share its key and query. Any others' results are written over. Each phase
// recalls one group of columns as it streams in, and updates the group before. dtrans_lane_delta
// has the formulas.
module dtrans_delta_sequencer
  import dtrans_hardware_pkg::*;
  import dtrans_isa_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_lane_pkg::*;
  import dtrans_epilogue_pkg::*;
  import dtrans_control_pkg::*;
(
    input  logic         clk_i,
    input  logic         rst_i,
    input  logic         start_i,
    input  instruction_t instruction_i,  // This and `line_i` hold until `ends_o`.
    input  line_t        line_i,
    output logic         busy_o,
    output logic         ends_o,
    output logic         moves_o,

    output logic wants_o,
    output logic wants_next_o,
    input  logic has_float_i,
    output logic takes_o,

    input  logic  has_page_i,
    input  page_t page_i,
    output logic  awaits_page_o,
    output logic  push_o,
    output job_t  job_o,

    input  float_write_t             write_i,
    output delta_op_t                op_o,
    output logic         [Lanes-1:0] value_lanes_o,
    input  logic                     lanes_have_room_i,
    output state_order_t             order_o
);
  localparam int BeatFloats = BeatBytes / 4, LaneOutputs = Block / LargestTeam;
  typedef logic [$clog2(LaneOutputs)-1:0] lane_output_t;

  typedef enum logic [2:0] {
    Idle,
    Step,     // Steps through every element of the group's columns.
    Send,     // Sends the outputs of the group that was updated.
    Correct,  // Computes the deltas of the group that was recalled.
    Rest      // Waits for those deltas to leave the pipeline.
  } state_e;

  state_e state_d, state_q;
  instruction_t it;
  element_t element_q, last_element_q;  // Its low bits are the chain, in every state.
  logic [$clog2(RestCycles)-1:0] rest_q;
  logic [14:0] column_q, columns_q;  // The group's first column in a lane, and how many a lane has.
  logic recalls_q, updates_q, bank_q, has_outputs_q, unused_fields;
  lane_output_t output_q;
  beat_address_t address_q;

  logic steps, sends, ends_beat, ends_turn, ends_step;
  output_t of;
  block_t unused_group_left;

  assign it = instruction_i;
  assign unused_fields = ^it;
  assign busy_o = state_q != Idle;
  assign wants_o = state_q == Step && recalls_q;
  assign ends_beat = updates_q && int'(element_q) % BeatFloats == BeatFloats - 1;
  assign steps = state_q == Step && (has_float_i || !recalls_q) && (lanes_have_room_i || !ends_beat);
  assign takes_o = steps && recalls_q;
  assign ends_step = steps && element_q == last_element_q;

  assign awaits_page_o = state_q == Send && has_outputs_q && output_q == '0 && !has_page_i;
  assign moves_o = steps || (state_q inside {Send, Correct} && !awaits_page_o);
  assign sends = state_q == Send && has_outputs_q && !awaits_page_o;
  assign push_o = sends && output_q == '0;

  dtrans_block_walker u_walker (
      .clk_i,
      .start_i,
      .instruction_i,
      .line_i,
      .next_i      (sends && &output_q),
      .output_o    (of),
      .group_left_o(unused_group_left)
  );

  // The last chain never opens a page, so nothing holds it up.
  assign ends_turn = &chain_t'(element_q);
  assign ends_o = state_q == Send && ends_turn && !recalls_q;

  always_comb begin
    state_d = state_q;
    unique case (state_q)
      Step: if (ends_step) state_d = Send;
      Send: if (ends_turn) state_d = recalls_q ? Correct : Idle;
      Correct: if (ends_turn) state_d = Rest;
      Rest: if (int'(rest_q) == RestCycles - 1) state_d = Step;
      default: state_d = start_i ? Step : Idle;
    endcase
  end

  always_ff @(posedge clk_i) state_q <= rst_i ? Idle : state_d;

  always_ff @(posedge clk_i) begin
    wants_next_o <= wants_o && int'(element_q) / Block != int'(last_element_q) / Block;
    if (moves_o) element_q <= ends_step ? '0 : element_q + 1'b1;
    if (steps && ends_beat) address_q <= address_q + 1'b1;
    if (ends_step) has_outputs_q <= updates_q;
    if (sends) output_q <= output_q + 1'b1;
    if (sends && &output_q) has_outputs_q <= !of.closes;

    rest_q <= state_q == Rest ? rest_q + 1'b1 : '0;
    if (state_q == Correct && ends_turn) column_q <= column_q + 15'(Chains);
    if (state_q == Rest) {element_q, recalls_q} <= {element_t'(0), column_q < columns_q};
    if (state_q == Rest && rest_q == '0) {updates_q, bank_q} <= {1'b1, !bank_q};

    if (start_i) begin
      {element_q, column_q, updates_q, bank_q, output_q} <= '0;
      recalls_q <= 1'b1;
      last_element_q <= element_t'(it.inputs * Block * Chains - 1);
      columns_q <= 15'(it.outputs * LaneOutputs);
      address_q <= beat_address_t'(line_i * LineBeats);
    end
  end

  delta_step_t step;
  result_tag_t tag;
  
  assign tag = '{
          ends_page: &output_q,
          page: output_q == '0 ? page_i : page_i - 1'b1,
          gated: 1'b0,
          first: 8'(output_q * LargestTeam),
          row: row_t'(it.first_row)
      };
  assign step = '{
          recalls: takes_o,
          updates: steps && updates_q,
          corrects: state_q == Correct,
          sends: sends,
          first: steps && int'(element_q) < Chains,
          bank: bank_q,
          chain: chain_t'(element_q)
      };

  always_comb begin
    job_o = '0;
    job_o.first = of;
    {job_o.first.load, job_o.first.floats} = '1;
  end

  dtrans_delta_operands u_operands (
      .clk_i,
      .start_i,
      .instruction_i,
      .write_i,
      .step_i       (step),
      .moves_i      (moves_o),
      .takes_decay_i(state_q == Send),
      .element_i    (element_q),
      .column_i     (column_q),
      .tag_i        (tag),
      .op_o,
      .value_lanes_o
  );

  assign order_o.reserves = steps && ends_beat;

  dtrans_delay #(1 + $bits(address_q), StateStored) u_order (
      .clk_i,
      .data_i({order_o.reserves, address_q}),
      .data_o({order_o.valid, order_o.address})
  );
endmodule

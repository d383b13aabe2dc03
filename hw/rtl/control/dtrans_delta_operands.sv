// Holds one row's queries, keys, values, betas and decays, and gives the lanes those of each step.
module dtrans_delta_operands
  import dtrans_hardware_pkg::*;
  import dtrans_isa_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_float_pkg::*;
  import dtrans_lane_pkg::*;
  import dtrans_epilogue_pkg::*;
(
    input logic         clk_i,
    input logic         start_i,
    input instruction_t instruction_i,
    input float_write_t write_i,

    input delta_step_t step_i,
    input logic        moves_i,        // The sequencer moves on to the next chain.
    input logic        takes_decay_i,
    input element_t    element_i,
    input logic [14:0] column_i,
    input result_tag_t tag_i,

    output delta_op_t             op_o,
    output logic      [Lanes-1:0] value_lanes_o
);
  localparam int Words = WidthBlocks * BlockWords, Betas = (WidthBlocks - 2) * Block;
  localparam int ReadCycles = RamCycles + 1, LaneOutputs = Block / LargestTeam;
  typedef logic [$clog2(Words*EpilogueWidth)-1:0] index_t;
  typedef logic [$clog2(EpilogueWidth)-1:0] column_t;

  typedef struct packed {
    logic [5:0] value_head;
    logic [7:0] first_key;   // In blocks.
  } head_t;

  // A chain's head is worked out at its first element. It then circulates in `heads_q`, in step
  // with the chains.
  head_t next_q, head;
  head_t [Chains-1:0] heads_q;
  logic [$clog2(LaneOutputs)+2:0] in_head_q;
  logic [7:0] in_group_q;
  logic ends_head, ends_group, unused_fields;

  assign unused_fields = ^{instruction_i, write_i.row};
  assign head = step_i.first ? next_q : heads_q[Chains-1];
  assign ends_head = int'(in_head_q) + 1 == instruction_i.value_blocks * LaneOutputs;
  assign ends_group = in_group_q + 1'b1 == instruction_i.group;

  always_ff @(posedge clk_i) begin
    if (moves_i) heads_q <= {heads_q[Chains-2:0], head};
    if (step_i.first) in_head_q <= ends_head ? '0 : in_head_q + 1'b1;
    if (step_i.first && ends_head) begin
      next_q.value_head <= next_q.value_head + 1'b1;
      in_group_q <= ends_group ? '0 : in_group_q + 1'b1;
      if (ends_group) next_q.first_key <= next_q.first_key + 8'(instruction_i.inputs);
    end
    if (start_i) {in_head_q, in_group_q} <= '0;
    if (start_i) next_q <= '{value_head: 6'(instruction_i.skip), first_key: '0};
  end

  // While the lanes take element i of their keys, lane i takes its value.
  int place;
  index_t indices[3];
  float_t floats_q[3];

  assign place = int'(element_i) / Chains;
  assign indices[0] = index_t'(head.first_key * Block + place);
  assign indices[1] = index_t'(head.first_key * Block + place);
  assign indices[2] = index_t'(
      takes_decay_i ? Betas + Block + int'(head.value_head)
      : step_i.corrects ? Betas + int'(head.value_head)
      : (int'(column_i) | int'(step_i.chain)) * LargestTeam + place % LargestTeam);

  for (genvar i = 0; i < 3; i++) begin : gen_memory
    typedef logic [$clog2(Words)-1:0] address_t;
    floats_t word;
    column_t column;

    dtrans_ram #($bits(floats_t), Words) u_floats (
        .clk_i,
        .write_i(write_i.valid && write_i.sink == SinkDelta && int'(write_i.block) / DeltaRegion == i),
        .write_address_i(address_t'({8'(write_i.block), write_i.word})),
        .data_i(write_i.values),
        .read_i(moves_i),
        .read_address_i(address_t'(int'(indices[i]) / EpilogueWidth)),
        .data_o(word)
    );

    dtrans_delay #($bits(column), RamCycles) u_column (
        .clk_i,
        .data_i(column_t'(indices[i])),
        .data_o(column)
    );
    always_ff @(posedge clk_i) floats_q[i] <= word[column];
  end

  // An update needs the query and the key that were read for its group's recall.
  delta_step_t early_q, step;
  element_t early_element_q, element;
  float_t query, key, old_query, old_key, value;
  logic takes_decay;
  logic [31:0] decays[Chains];

  assign {query, key, value} = {floats_q[0], floats_q[1], floats_q[2]};

  always_ff @(posedge clk_i) begin
    {early_q, early_element_q} <= {step_i, element_i};
    if (takes_decay) decays[step.chain] <= value;
  end

  dtrans_delay #($bits(step) + $bits(element), RamCycles) u_step (
      .clk_i,
      .data_i({early_q, early_element_q}),
      .data_o({step, element})
  );
  dtrans_delay #(1, ReadCycles) u_decay (
      .clk_i,
      .data_i(takes_decay_i && moves_i),
      .data_o(takes_decay)
  );

  dtrans_ram #(2 * $bits(float_t), GroupFloats) u_group (
      .clk_i,
      .write_i        (step.recalls),
      .write_address_i(element),
      .data_i         ({query, key}),
      .read_i         (early_q.updates),
      .read_address_i (early_element_q),
      .data_o         ({old_query, old_key})
  );

  // The stages count from the cycle after a step, in which its op leaves for the lanes.
  dtrans_delay #($bits(step) + $bits(element), 1 + DeltaAt - ReadCycles) u_to_delta (
      .clk_i,
      .data_i({step, element}),
      .data_o({op_o.step, op_o.element})
  );
  dtrans_delay #(3 * $bits(float_t), 1 + FloatAt - ReadCycles) u_to_float (
      .clk_i,
      .data_i({
        key, step.corrects ? One : old_key, decays[step.chain] ^ (step.corrects ? MinusZero : '0)
      }),
      .data_o({op_o.key, op_o.update_key, op_o.decay})
  );
  dtrans_delay #($bits(float_t), 1 + UpdatedAt - ReadCycles) u_to_updated (
      .clk_i,
      .data_i(step.corrects ? value : old_query),
      .data_o(op_o.query)
  );
  dtrans_delay #($bits(float_t), 1 + AnswerAt - ReadCycles) u_value (
      .clk_i,
      .data_i(value),
      .data_o(op_o.value)
  );
  dtrans_delay #($bits(tag_i), 1 + AnswerAt) u_tag (.clk_i, .data_i(tag_i), .data_o(op_o.tag));

  lane_t value_lane;
  logic has_value;

  dtrans_delay #(1 + $bits(lane_t), AnswerAt) u_value_lane (
      .clk_i,
      .data_i({step_i.recalls && place < LargestTeam, lane_t'(place)}),
      .data_o({has_value, value_lane})
  );
  always_ff @(posedge clk_i) value_lanes_o <= Lanes'(has_value) << value_lane;
endmodule

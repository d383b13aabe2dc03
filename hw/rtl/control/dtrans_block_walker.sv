// Goes through an instruction's blocks of outputs, and says what becomes of each in the first row.
module dtrans_block_walker
  import dtrans_hardware_pkg::Lanes;
  import dtrans_isa_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_epilogue_pkg::*;
  import dtrans_control_pkg::*;
(
    input  logic         clk_i,
    input  logic         start_i,
    input  instruction_t instruction_i,
    input  line_t        line_i,
    input  logic         next_i,
    output output_t      output_o,
    output block_t       group_left_o   // The blocks of the norm's group that follow this one.
);
  instruction_t it;
  logic [12:0] block_q, last_block_q;
  part_t part_q;
  lane_t lane_q;
  line_t line_q;
  logic ends_head, next_head, is_last_team, has_groups, opens_group_q, closes_group, closes, unused_fields;

  assign it = instruction_i;
  assign unused_fields = ^it;
  assign closes = block_q == last_block_q;
  assign has_groups = HasVector && it.norm_blocks != '0;
  assign closes_group = has_groups ? group_left_o == '0 : closes;

  // Each KV head goes to the next team, and after the last team to the first one's next place.
  // The `state` sink's blocks go round the lanes in the same way.
  assign ends_head = part_q == last_part_of(it.last_part);
  assign next_head = it.sink inside {SinkKeys, SinkValues, SinkState} && ends_head;
  assign is_last_team = 9'(lane_q) + (9'd2 << it.team) > 9'(Lanes);

  always_ff @(posedge clk_i) begin
    if (next_i) begin
      block_q <= block_q + 1'b1;
      part_q <= ends_head ? '0 : part_q + 1'b1;
      opens_group_q <= closes_group;
      group_left_o <= (closes_group ? it.norm_blocks : group_left_o) - 1'b1;
      if (next_head) lane_q <= is_last_team ? '0 : lane_q + (lane_t'(1) << it.team);
      if (next_head && is_last_team) begin
        line_q <= line_q + (HasVector && it.sink == SinkState ? line_t'(1) : line_t'(it.stride));
      end
    end

    if (start_i) begin
      {block_q, part_q} <= '0;
      last_block_q <= it.outputs - 1'b1;
      opens_group_q <= 1'b1;
      group_left_o <= it.norm_blocks - 1'b1;
      {lane_q, line_q} <= {lane_t'(it.lane), line_i};
    end
  end

  assign output_o = '{
          attend: 1'b0,
          load: it.opcode == OpcodeLoad,
          token: it.lookup == LookupToken,
          floats: 1'b0,
          norm: it.norm,
          weighted: HasExperts && it.weighted,
          rank: HasExperts ? route_t'(it.rank) : '0,
          source_side: it.source != '0,
          epilogue: it.epilogue,
          sink: it.sink,
          last_part: last_part_of(it.last_part),
          part: part_q,
          angles: rope_block_t'(it.angles) + rope_block_t'(part_q),
          ring_mask: ring_mask(it.ring),
          team: it.team,
          lane: lane_q,
          line: line_q,
          destination: it.destination,
          block: block_q,
          row: row_t'(it.first_row),
          gathers: HasVector && it.gathers,
          opens_group: opens_group_q,
          closes_group: closes_group,
          norm_constants: HasVector ? norm_index_t'(it.norm_constants) : '0,
          closes: closes,
          retires: closes
      };
endmodule

// Runs ahead of the array: turns each instruction into reads from memory and tasks for later.
// Weights depend on no result, so only an expert's reads wait for one.
module dtrans_planner
  import dtrans_hardware_pkg::*;
  import dtrans_isa_pkg::*;
  import dtrans_pipeline_pkg::Spills;
  import dtrans_pipeline_pkg::TableTokens;
  import dtrans_core_pkg::*;
  import dtrans_control_pkg::*;
(
    input  logic         clk_i,
    input  logic         rst_i,
    input  logic         start_i,
    input  logic         valid_i,
    input  instruction_t instruction_i,
    output logic         pop_o,
    output count_t       index_o,
    output logic         illegal_o,
    input  count_t       retired_i,
    output logic         waits_o,

    output row_t      row_o,
    input  position_t position_i,
    input  line_t     cache_i,
    input  token_t    token_i,
    output route_t    rank_o,
    input  expert_t   expert_i,

    input  logic     task_room_i,
    output logic     push_o,
    output task_t    task_o,
    output logic     requests_o,
    output request_t request_o,
    input  logic     taken_i
);
  typedef enum logic [2:0] {
    Idle,
    Decode,   // The legality check's two cycles.
    Check,    // It also waits here for an expert to be chosen.
    Measure,  // Finds the size of the stream, or of the next tile.
    Push,     // Hands the task to the dispatcher.
    Request,  // Asks the fetcher for the lines.
    Illegal   // Stays here until a reset.
  } state_e;

  state_e state_d, state_q;
  instruction_t it;
  logic legal, attends, reads, routed, has_history, may_fetch_q;
  count_t needs_q, fetch_needs_q;

  assign it = instruction_i;
  assign attends = it.opcode == OpcodeAttend;
  assign reads = !is_for_vector_unit(it.opcode) && !is_for_ring(it.opcode);
  assign routed = HasExperts && it.lookup == LookupExpert;
  assign has_history = HasVector && it.lookup == LookupHistory;
  assign rank_o = route_t'(it.rank);
  assign row_o = row_t'(it.first_row);

  dtrans_legality u_legality (.clk_i, .instruction_i, .legal_o(legal));

  // An `attend` takes its KV heads as many at a time as there are teams, and for those goes
  // through the positions in rounds of a block for each member, from the first that its window shows.
  position_t position_q;
  line_t cache_q, first_line_q;
  logic [5:0] last_place_q;
  round_t round_q, first_round_q, first_round, last_round_q;
  logic signed [17:0] window_start_q, hidden_q, first_hidden_q, first_hidden, round_positions;
  logic [7:0] heads_left_q;
  buffer_block_t block_q, teams_blocks_q;
  lane_count_t teams_q;
  lane_t last_member_q;
  tile_t tile_q;
  part_t last_part;
  logic is_last_round, is_last_heads, has_slid;
  logic [9:0] cut_blocks_q;

  assign is_last_round = round_q == last_round_q;
  assign is_last_heads = heads_left_q <= 8'(teams_q);
  assign last_part = last_part_of(it.last_part);
  assign round_positions = 18'd64 << it.team;
  assign has_slid = HasWindows && window_start_q > 0;
  assign first_round = has_slid ? window_start_q[15:6] >> it.team : '0;
  assign first_hidden = has_slid ? window_start_q & (round_positions - 1'b1) : window_start_q;

  // A table, an expert, a place in a ring and a tile all lie an index times a stride from the first.
  logic [15:0] index_q, index;
  logic [19:0] stride_q;
  logic [3:0] token_byte_q;
  logic clears_q;
  line_t offset_q, next_offset_q, line, line_q, written_line;

  assign index = attends ? 16'(round_t'(round_q & ring_mask(it.ring))) : index_q;
  assign line = first_line_q + offset_q;
  assign written_line = HasDelta && it.opcode == OpcodeDeltaRule ? first_line_q + next_offset_q : line;

  always_ff @(posedge clk_i) begin
    line_q <= line;
    offset_q <= line_t'(index) * line_t'(stride_q);
    next_offset_q <= index_q == 16'(ring_mask(it.ring)) ? '0 : offset_q + line_t'(stride_q);
    stride_q <= attends ? 20'(tile_lines(last_part))
              : routed || has_history ? it.stride : 20'(it.bytes[17:8]);
    token_byte_q <= 4'(int'(token_i) % TableTokens);
    clears_q <= has_history && position_q < position_t'(it.lag);

    if (it.lookup == LookupToken) index_q <= 16'(int'(token_i) / TableTokens);
    else if (it.lookup == LookupPosition) index_q <= position_q;
    else if (routed) index_q <= 16'(expert_i);
    else if (has_history) index_q <= (position_q - 16'(it.lag)) & 16'(ring_mask(it.ring));
    else index_q <= '0;
  end

  always_ff @(posedge clk_i) begin
    needs_q <= all_but(index_o, it.ahead);
    fetch_needs_q <= all_but(index_o, it.fetch_ahead);
    may_fetch_q <= retired_i >= fetch_needs_q;

    last_round_q <= position_q[15:6] >> it.team;
    last_member_q <= member_of(lane_t'(position_q[15:6]), it.team);
    last_place_q <= position_q[5:0] + 6'(it.rows - 1'b1);
    cut_blocks_q <= (10'(last_place_q) + 1'b1) * (10'(last_part) + 1'b1);
    window_start_q <= it.window == '0 ? -18'sd65536 : 18'(position_q) + 18'd1 - 18'(it.window);
    teams_q <= lane_count_t'(Lanes) >> it.team;
    teams_blocks_q <= Spills > 0 ? buffer_block_t'(it.group * teams_q)
                                 : buffer_block_t'(it.group) << (3'($clog2(Lanes)) - it.team);
    position_q <= position_i;
    cache_q <= cache_i;

    if (state_q == Check) begin
      {round_q, first_round_q} <= {2{first_round}};
      {hidden_q, first_hidden_q} <= {2{first_hidden}};
      heads_left_q <= it.heads;
      block_q <= buffer_block_t'(it.skip);
      first_line_q <= it.address + (attends || has_history ? cache_q : '0);
    end

    if (state_q == Measure) begin
      tile_q.lane_set.team <= attends ? it.team : '0;
      tile_q.lane_set.more_heads <=
          attends ? lane_t'((is_last_heads ? heads_left_q : 8'(teams_q)) - 1'b1)
                  : it.lookup == LookupDense ? '0 : '1;
      tile_q.lane_set.more_members <=
          !attends ? '0 : is_last_round ? last_member_q : member_of('1, it.team);
      tile_q.lines <= is_last_round && last_member_q == '0 ?
          exponent_lines(last_part) + tile_lines_t'((cut_blocks_q + 1'b1) >> 1) : tile_lines(last_part);
      tile_q.hidden <= hidden_q;
      tile_q.place <= position_q[5:0];
      tile_q.block <= block_q;
      tile_q.first_round <= round_q == first_round_q;
      tile_q.last_round <= is_last_round;
      tile_q.last <= !attends || (is_last_round && is_last_heads);
    end

    if (taken_i && tile_q.last_round) begin
      {round_q, hidden_q} <= {first_round_q, first_hidden_q};
      heads_left_q <= heads_left_q - 8'(teams_q);
      block_q <= block_q + teams_blocks_q;
      first_line_q <= first_line_q + line_t'(it.stride);
    end else if (taken_i) begin
      round_q  <= round_q + 1'b1;
      hidden_q <= hidden_q - round_positions;
    end

    index_o <= start_i ? '0 : index_o + count_t'(pop_o);
  end

  assign push_o = state_q == Push && task_room_i;
  assign task_o = '{
          instruction: it,
          index: index_o,
          needs: needs_q,
          tile: tile_q,
          token_byte: token_byte_q,
          line: has_history ? written_line : it.target,
          clears: clears_q
      };
  assign requests_o = state_q == Request && may_fetch_q;
  assign waits_o = (state_q == Request || (state_q == Check && routed)) && !may_fetch_q;
  assign request_o = '{tile_q.lane_set, line_q, attends ? line_t'(tile_q.lines) : it.bytes[31:8]};
  assign pop_o = (taken_i && tile_q.last) || (push_o && !reads);
  assign illegal_o = state_q == Illegal;

  always_comb begin
    state_d = state_q;
    unique case (state_q)
      Idle: if (valid_i) state_d = Decode;
      Decode: state_d = Check;
      Check: state_d = !legal ? Illegal : routed && !may_fetch_q ? Check : Measure;
      Measure: state_d = Push;
      Push: if (task_room_i) state_d = reads ? Request : Idle;
      Request: if (taken_i) state_d = tile_q.last ? Idle : Measure;
      default: state_d = Illegal;
    endcase
  end

  always_ff @(posedge clk_i) state_q <= rst_i ? Idle : state_d;
endmodule

// Runs ahead of the array: turns each instruction into reads from memory and tasks for later.
// Weights depend on no result, so their reads never wait for one.
module dtrans_planner
  import dtrans_hardware_pkg::*;
  import dtrans_isa_pkg::*;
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
    Check,
    Measure,  // The size of the stream, or of the next tile.
    Push,     // Its task, to the dispatcher.
    Request,  // Its lines, from the fetcher.
    Illegal   // Until a reset.
  } state_e;

  state_e state_d, state_q;
  instruction_t it;
  logic legal, attends, may_fetch_q;
  count_t needs_q, fetch_needs_q;

  assign it = instruction_i;
  assign attends = it.opcode == OpcodeAttend;
  assign row_o = row_t'(it.first_row);

  dtrans_legality u_legality (.clk_i, .instruction_i, .legal_o(legal));

  // A `load` finds its table while its legality is checked.
  logic [15:0] table_q;
  logic [3:0] token_byte_q;
  line_t table_lines_q;

  always_ff @(posedge clk_i) begin
    table_lines_q <= line_t'(table_q * it.bytes[17:8]);
    token_byte_q <= 4'(int'(token_i) % TableTokens);
    unique case (it.lookup)
      LookupToken: table_q <= 16'(int'(token_i) / TableTokens);
      LookupPosition: table_q <= position_i;
      default: table_q <= '0;
    endcase
  end

  // An `attend` takes its KV heads as many at a time as there are teams, and for those goes
  // through the positions in rounds of a block for each member.
  position_t position_q;
  line_t cache_q, heads_line_q, line_q;
  logic [5:0] last_place_q;
  logic [9:0] round_q, last_round_q;
  logic [7:0] heads_left_q;
  buffer_block_t block_q;
  lane_count_t teams_q;
  lane_t last_member_q;
  tile_t tile_q;
  logic is_last_round, is_last_heads;
  logic [6:0] whole_lines, cut_lines;

  assign is_last_round = round_q == last_round_q;
  assign is_last_heads = heads_left_q <= 8'(teams_q);
  assign whole_lines = it.wide_head ? 7'd65 : 7'd33;
  assign cut_lines = 7'd2 + (7'(last_place_q) >> !it.wide_head);

  always_ff @(posedge clk_i) begin
    needs_q <= all_but(index_o, it.ahead);
    fetch_needs_q <= all_but(index_o, it.fetch_ahead);
    may_fetch_q <= retired_i >= fetch_needs_q;

    last_round_q <= position_q[15:6] >> it.team;
    last_member_q <= member_of(lane_t'(position_q[15:6]), it.team);
    last_place_q <= position_q[5:0] + 6'(it.rows - 1'b1);
    teams_q <= lane_count_t'(Lanes) >> it.team;
    position_q <= position_i;
    cache_q <= cache_i;

    if (state_q == Check) begin
      round_q <= '0;
      heads_left_q <= it.heads;
      block_q <= buffer_block_t'(it.skip);
      line_q <= it.address + (attends ? cache_q : table_lines_q);
      heads_line_q <= it.address + cache_q;
    end

    if (state_q == Measure) begin
      tile_q.lane_set.team <= attends ? it.team : '0;
      tile_q.lane_set.more_heads <=
          attends ? lane_t'((is_last_heads ? heads_left_q : 8'(teams_q)) - 1'b1)
                  : it.lookup == LookupDense ? '0 : '1;
      tile_q.lane_set.more_members <=
          !attends ? '0 : is_last_round ? last_member_q : member_of('1, it.team);
      tile_q.lines <= is_last_round && last_member_q == '0 ? cut_lines : whole_lines;
      tile_q.place <= position_q[5:0];
      tile_q.block <= block_q;
      tile_q.first_round <= round_q == '0;
      tile_q.last_round <= is_last_round;
      tile_q.last <= !attends || (is_last_round && is_last_heads);
    end

    if (taken_i && tile_q.last_round) begin
      round_q <= '0;
      heads_left_q <= heads_left_q - 8'(teams_q);
      block_q <= block_q + (buffer_block_t'(it.group) << (3'($clog2(Lanes)) - it.team));
      line_q <= heads_line_q + line_t'(it.head_stride);
      heads_line_q <= heads_line_q + line_t'(it.head_stride);
    end else if (taken_i) begin
      round_q <= round_q + 1'b1;
      line_q  <= line_q + line_t'(whole_lines);
    end

    index_o <= start_i ? '0 : index_o + count_t'(pop_o);
  end

  assign push_o = state_q == Push && task_room_i;
  assign task_o = '{instruction: it, needs: needs_q, tile: tile_q, token_byte: token_byte_q};
  assign requests_o = state_q == Request && may_fetch_q;
  assign waits_o = state_q == Request && !may_fetch_q;
  assign request_o = '{tile_q.lane_set, line_q, attends ? line_t'(tile_q.lines) : it.bytes[31:8]};
  assign pop_o = taken_i && tile_q.last;
  assign illegal_o = state_q == Illegal;

  always_comb begin
    state_d = state_q;
    unique case (state_q)
      Idle: if (valid_i) state_d = Decode;
      Decode: state_d = Check;
      Check: state_d = legal ? Measure : Illegal;
      Measure: state_d = Push;
      Push: if (task_room_i) state_d = Request;
      Request: if (taken_i) state_d = tile_q.last ? Idle : Measure;
      default: state_d = Illegal;
    endcase
  end

  always_ff @(posedge clk_i) state_q <= rst_i ? Idle : state_d;
endmodule

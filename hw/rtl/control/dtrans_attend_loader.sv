// The first stage of `attend`: hands every team its query, for each row of a tile and each query
// head of the GQA group. A lane weighs two blocks of values for each query, so a wider head's query
// is handed over, and scored, once for each such pair. With DoubleAttention, the rows go two at a
// time, as the two tokens that share each multiplier.
module dtrans_attend_loader
  import dtrans_isa_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_epilogue_pkg::*;
  import dtrans_control_pkg::*;
(
    input  logic           clk_i,
    input  logic           rst_i,
    input  logic           start_i,
    input  instruction_t   instruction_i,  // This and `tile_i` hold until `ends_o`.
    input  tile_t          tile_i,
    input  queue_pointer_t start_word_i,
    output logic           busy_o,
    output logic           ends_o,
    input  logic           has_room_i,     // The lanes can hold another query.
    output buffer_read_t   read_o,
    output logic           push_o,
    output query_t         query_o
);
  typedef enum logic {
    Idle,
    Load   // A beat of a query in each cycle that the lanes have room.
  } state_e;

  state_e state_d, state_q;
  instruction_t it;
  logic unused_fields;

  assign it = instruction_i;
  assign unused_fields = ^it;

  // The loops, from the innermost: slice, part, team, pair, member, row.
  slice_t slice_q;
  part_t part_q, last_part;
  logic bank_q;
  lane_t head_q;
  head_pair_t pair_q;
  logic [5:0] member_q;
  row_t row_q;

  slot_t slot_q;
  buffer_block_t member_block_q, head_blocks_q;
  queue_pointer_t start_q;
  line_t line_q;
  logic loads, ends_head, ends_member, ends_row, ends_tile;
  logic has_second;
  logic [7:0] rows_left_q;  // Includes the current row.
  view_t [AttendRows-1:0] views;

  assign busy_o = state_q == Load;
  assign loads = busy_o && has_room_i;
  assign last_part = last_part_of(it.last_part);
  assign ends_head = is_last_slice(slice_q) && part_q == last_part;
  assign push_o = loads && ends_head && head_q == tile_i.lane_set.more_heads;
  assign ends_member = Pairs == 1 || int'(pair_q) == int'(last_part) / 2;
  assign ends_row = ends_member && member_q + 1'b1 == it.members;
  assign ends_tile = ends_row && int'(rows_left_q) <= AttendRows;
  assign ends_o = push_o && ends_tile;
  assign has_second = AttendRows > 1 && rows_left_q != 8'd1;

  for (genvar row = 0; row < AttendRows; row++) begin : gen_view
    logic signed [17:0] hidden;

    // The first of two rows is even.
    assign hidden = tile_i.hidden + $signed(18'(row_q) | 18'(row));
    assign views[row].hidden = HasWindows && hidden > 0 ? 12'(hidden) : '0;
    assign views[row].place = tile_i.place + (6'(row_q) | 6'(row == 1 && has_second));
  end

  always_comb begin
    state_d = state_q;
    unique case (state_q)
      Idle: if (start_i) state_d = Load;
      Load: if (ends_o) state_d = Idle;
    endcase
  end

  always_ff @(posedge clk_i) state_q <= rst_i ? Idle : state_d;

  always_ff @(posedge clk_i) begin
    if (loads) begin
      slice_q <= next_slice(slice_q);
      if (is_last_slice(slice_q)) part_q <= ends_head ? '0 : part_q + 1'b1;
      if (ends_head) begin
        head_q <= push_o ? '0 : head_q + 1'b1;
        head_blocks_q <= push_o ? '0 : head_blocks_q + buffer_block_t'(it.group);
      end
    end

    if (push_o) begin
      bank_q <= !bank_q;
      slot_q <= slot_q + (slot_t'(QuerySlots) << has_second);
      pair_q <= ends_member ? '0 : pair_q + 1'b1;
      if (ends_member) begin
        member_q <= ends_row ? '0 : member_q + 1'b1;
        member_block_q <=
            ends_row ? tile_i.block : member_block_q + buffer_block_t'(last_part) + 1'b1;
      end
      if (ends_row) begin
        row_q <= row_q + row_t'(AttendRows);
        rows_left_q <= rows_left_q - 8'(AttendRows);
        line_q <= line_q + line_t'(int'(it.row_stride) * AttendRows);
      end
    end

    if (start_i) begin
      {slice_q, part_q, head_q, pair_q, member_q, row_q, slot_q, head_blocks_q} <= '0;
      member_block_q <= tile_i.block;
      rows_left_q <= it.rows;
      start_q <= start_word_i;
      line_q <= it.target;
    end

    if (rst_i) bank_q <= 1'b0;
  end

  always_comb begin
    read_o = '{
        valid: loads,
        query: 1'b1,
        both: 1'b0,
        side: 1'b0,
        row: row_t'(it.first_row) + row_q,
        block: buffer_block_t'(it.source) + member_block_q + head_blocks_q +
            buffer_block_t'(part_q),
        slice: slice_q,
        held: held_index(bank_q, part_q, slice_q),
        team: tile_i.lane_set.team,
        head: head_q
    };

    query_o = '0;
    query_o.start = start_q;
    query_o.words = queue_pointer_t'(tile_i.lines * LineWords);
    query_o.first_key = queue_address_t'(int'(start_q) + exponent_lines(last_part) * LineWords);
    query_o.pair = Pairs > 1 ? pair_q : '0;
    query_o.two_parts = !ends_member || last_part[0];
    query_o.views = views;
    query_o.last_position =
        tile_i.last_round && tile_i.lane_set.more_members == '0 ? views[AttendRows-1].place : '1;
    query_o.one_position = query_o.last_position == '0;
    query_o.serial = it.serial;
    query_o.closes_tile = ends_tile;

    query_o.job.first.attend = 1'b1;
    query_o.job.first.last_part = last_part;
    query_o.job.first.team = tile_i.lane_set.team;
    query_o.job.first.destination = it.destination;
    query_o.job.first.block = 13'(member_block_q) + 13'({query_o.pair, 1'b0});
    query_o.job.first.sink = it.sink;
    query_o.job.first.lane = lane_t'(it.lane);
    query_o.job.first.line = line_q;
    query_o.job.first.row = read_o.row;
    query_o.job.first.retires = tile_i.last && ends_tile;
    query_o.job.more_rows = row_t'(has_second);
    query_o.job.row_stride = it.row_stride;
    query_o.job.transposed = 1'b1;
    query_o.job.more_heads = tile_i.lane_set.more_heads;
    query_o.job.more_members = tile_i.lane_set.more_members;
    query_o.job.head_stride = buffer_block_t'(it.group);
    query_o.job.slot = slot_q;
    query_o.job.first_round = tile_i.first_round;
    query_o.job.last_round = tile_i.last_round;
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      StartsWhenIdle: assert (start_i -> state_q == Idle) else $stop;
      TileHolds: assert (busy_o -> $stable(instruction_i) && $stable(tile_i)) else $stop;
    end
  end
`endif
endmodule

// The QK stage of `attend`: multiplies each query by a tile's keys, on the even half of the array.
// A tile is its lines of exponents, and then a key's beat and a value's beat in each word.
module dtrans_attend_qk
  import dtrans_hardware_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_lane_pkg::*;
  import dtrans_control_pkg::*;
(
    input  logic                       clk_i,
    input  logic                       rst_i,
    input  logic                       valid_i,
    input  query_t                     query_i,
    output logic                       ends_o,
    input  queue_pointer_t             arrived_i,
    input  logic                       has_bank_i,
    input  logic                       banks_free_i,
    output logic                       starves_o,
    output logic                       reads_table_o,
    output op_t                        op_o,
    output visible_t       [Lanes-1:0] visible_o      // A cycle later.
);
  typedef enum logic [1:0] {
    AwaitTile,      // Waits for a tile's first query, and for all its lines to arrive.
    ReadExponents,  // The lanes copy its first lines into their tables.
    Score           // Scores each of its queries, once a bank is free for the scores.
  } state_e;

  state_e state_d, state_q;
  slice_t slice_q;
  part_t part_q, last_part;
  logic held_bank_q, has_tile, scores, ends_position, ends_table;
  logic [5:0] position_q;
  logic [$clog2(LineWords)-1:0] table_word_q;
  head_pair_t table_line_q, pair;
  queue_address_t offset_q;
  bank_t bank_q;
  logic unused_fields;

  assign unused_fields = ^query_i;
  assign has_tile = queue_pointer_t'(arrived_i - query_i.start) >= query_i.words;
  assign starves_o = valid_i && state_q == AwaitTile;
  assign reads_table_o = state_q == ReadExponents;
  assign scores = valid_i && state_q == Score && (query_i.serial ? banks_free_i : has_bank_i);
  assign last_part = query_i.job.first.last_part;
  assign pair = head_pair_t'(part_q >> 1);
  assign ends_table = &table_word_q && table_line_q == head_pair_t'(last_part >> 1);
  assign ends_position = is_last_slice(slice_q) && part_q == last_part;
  assign ends_o = scores && ends_position && position_q == query_i.last_position;

  always_comb begin
    state_d = state_q;
    unique case (state_q)
      AwaitTile: if (valid_i && has_tile) state_d = ReadExponents;
      ReadExponents: if (ends_table) state_d = Score;
      Score: if (ends_o && query_i.closes_tile) state_d = AwaitTile;
      default: state_d = AwaitTile;
    endcase
  end

  always_ff @(posedge clk_i) state_q <= rst_i ? AwaitTile : state_d;

  always_ff @(posedge clk_i) begin
    if (reads_table_o) table_word_q <= table_word_q + 1'b1;
    if (reads_table_o && &table_word_q) table_line_q <= ends_table ? '0 : table_line_q + 1'b1;
    if (scores) begin
      slice_q  <= next_slice(slice_q);
      offset_q <= offset_q + 1'b1;
      if (is_last_slice(slice_q)) part_q <= ends_position ? '0 : part_q + 1'b1;
      if (ends_position) position_q <= position_q + 1'b1;

      // Only the last member of a team can hold the query's own block.
      for (int i = 0; i < Lanes; i++) begin
        automatic lane_t member = member_of(lane_t'(i), query_i.job.first.team);
        for (int row = 0; row < AttendRows; row++) begin
          visible_o[i][row] <= 12'({member, position_q}) >= query_i.views[row].hidden &&
              (!query_i.job.last_round || position_q <= query_i.views[row].place ||
               member != query_i.job.more_members);
        end
      end
    end

    if (ends_o) begin
      held_bank_q <= !held_bank_q;
      bank_q <= bank_q + 1'b1;
    end
    if (ends_o || rst_i) {position_q, offset_q} <= '0;
    if (rst_i) {slice_q, part_q, table_word_q, table_line_q, held_bank_q, bank_q} <= '0;
  end

  assign op_o = '{
          step: reads_table_o ? StepTable : scores ? StepScore : StepIdle,
          word: state_q == Score ? query_i.first_key + offset_q
              : queue_address_t'(query_i.start) + queue_address_t'({table_line_q, table_word_q}),
          half: '0,
          entry: {state_q == Score ? pair : table_line_q, position_q[5:2]},
          sends_entry: 1'b0,
          value_byte: '0,
          dense: 1'b0,
          ends_entries: 1'b0,
          first_slice: slice_q == '0,
          last_slice: is_last_slice(slice_q),
          first: part_q == '0,
          last: ends_position,
          held: held_index(held_bank_q, part_q, slice_q),
          part: part_q[0],
          takes_values: pair == query_i.pair,
          takes_float: 1'b0,
          clears: 1'b0,
          position: position_q,
          bank: bank_q,
          ends_query: ends_o,
          tag: '0
      };

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      TileHasArrived: assert (scores || reads_table_o -> valid_i && has_tile) else $stop;
    end
  end
`endif
endmodule

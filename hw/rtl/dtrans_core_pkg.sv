// The small types and functions that every unit shares.
package dtrans_core_pkg;
  import dtrans_hardware_pkg::*;
  import dtrans_pipeline_pkg::*;

  function automatic int index_bits(int count);
    return larger(1, $clog2(count));
  endfunction

  localparam bit HasVector = VectorUnits > 0, HasWindows = Windows > 0;
  localparam bit HasExperts = Chosen > 0, HasDelta = DeltaHead > 0, HasDouble = DoubleInt4 > 0;
  localparam bit HasTop = TopSink > 0, HasRing = Ring > 0;
  localparam int WordEntries = TableEntries / LineWords;

  typedef logic [23:0] line_t;
  typedef logic [15:0] count_t;  // A count of instructions, or an index among them.
  typedef logic [15:0] position_t;
  typedef logic [18:0] token_t;
  typedef logic [47:0] cycles_t;
  typedef logic [index_bits(Lanes)-1:0] lane_t;
  typedef logic [index_bits(Lanes):0] lane_count_t;
  typedef logic [$clog2(Banks)-1:0] gather_bank_t;
  typedef logic [index_bits(TileTokens)-1:0] row_t;
  typedef logic [index_bits(Slices)-1:0] slice_t;
  typedef logic [$clog2(BlockWords)-1:0] word_t;
  typedef logic [$clog2(BufferBlocks)-1:0] buffer_block_t;
  typedef logic [9:0] block_t;  // A block of any on-chip buffer.
  typedef logic [index_bits(Parts)-1:0] part_t;
  typedef logic [index_bits(Pairs)-1:0] head_pair_t;
  typedef logic [9:0] round_t;  // A round of `attend`: one block of positions in each lane of a team.
  typedef logic [8:0] tile_lines_t;
  typedef logic [9:0] expert_t;
  typedef logic [index_bits(Chosen)-1:0] route_t;  // Which of a row's chosen experts.
  typedef logic [$clog2(Pages)-1:0] page_t;
  typedef logic [$clog2(Pages*PageWords)-1:0] gather_address_t;
  typedef logic [$clog2(QueueWords)-1:0] queue_address_t;
  typedef logic [$clog2(QueueWords):0] queue_pointer_t;  // The top bit tells full from empty.
  typedef logic signed [6:0] exponent_t;  // A block's exponent.
  typedef logic signed [(Parts > 4 ? 23 : 22):0] power_t;  // The integer part of a score.
  typedef logic signed [$bits(power_t):0] gap_t;  // The difference of two powers.

  typedef enum {
    JoinSum,
    JoinOr,
    JoinLargest
  } join_e;

  // The sum of a block's squares, which is a term of its norm.
  typedef struct packed {
    logic [35:0] sum;
    logic [5:0]  octaves;  // The block's exponent, above the least.
  } squares_t;

  // The array takes rows in groups of Tokens. Narrow operands keep a division by 3 small.
  function automatic int group_of(row_t row);
    return int'(8'(8'(row) / 8'(Tokens)));
  endfunction

  function automatic int token_of(row_t row);
    return int'(8'(8'(row) % 8'(Tokens)));
  endfunction

  // The index into a memory that has a place for each block of each row.
  function automatic logic [17:0] place_of(block_t block, row_t row);
    return TileTokens == 2 ** $bits(row) ? 18'({block, row}) : 18'(block) * 18'(TileTokens) + 18'(row);
  endfunction

  // `value / 2^shift` with one more bit, which `round_halves` rounds away.
  function automatic logic signed [32:0] to_halves(logic signed [31:0] value, logic [4:0] shift);
    return $signed({value, 1'b0}) >>> shift;
  endfunction

  function automatic logic signed [31:0] round_halves(logic signed [32:0] halves);
    return halves[32:1] + 32'(halves[0]);
  endfunction

  function automatic logic [4:0] clamp_shift(gap_t shift);
    return shift < 0 ? 5'd0 : shift > 31 ? 5'd31 : shift[4:0];
  endfunction

  // A tile of the KV cache starts with a line of exponents for each pair of a head's blocks.
  function automatic tile_lines_t exponent_lines(part_t last_part);
    return tile_lines_t'(int'(last_part) / 2 + 1);
  endfunction

  function automatic tile_lines_t tile_lines(part_t last_part);
    return exponent_lines(last_part) + tile_lines_t'(32 * (int'(last_part) + 1));
  endfunction

  // A `ring` of 0 gives all ones.
  function automatic round_t ring_mask(round_t ring);
    return HasWindows || HasVector ? ring - 1'b1 : '1;
  endfunction
endpackage

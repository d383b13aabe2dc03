// The quantised inputs of the next instruction, for every row of the tile, with a bank for each
// token of the array. An instruction reads one end of it and writes the other: its two sides.
// With DoubleInt4, a row's odd blocks lie in the next bank, so that a row can give two at once.
module dtrans_activation_buffer
  import dtrans_hardware_pkg::*;
  import dtrans_axi_pkg::beat_t;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_lane_pkg::*;
  import dtrans_epilogue_pkg::buffer_write_t;
  import dtrans_control_pkg::*;
(
    input  logic                      clk_i,
    input  buffer_write_t             write_i,
    input  buffer_read_t              read_i,
    output operands_t                 operands_o,     // Three cycles later.
    output logic          [Lanes-1:0] lanes_o,
    input  logic                      side_i,         // With `row_i`, selects `row_exponent_o`.
    input  row_t                      row_i,
    output exponent_t                 row_exponent_o
);
  localparam int Blocks = BufferBlocks * Groups;
  typedef logic [$clog2(Blocks)-1:0] block_address_t;
  typedef logic [$clog2(Blocks*Slices)-1:0] beat_index_t;

  function automatic block_address_t block_of(buffer_block_t block, row_t row);
    return block_address_t'(int'(block) * Groups + group_of(row));
  endfunction

  function automatic beat_index_t beat_of(buffer_block_t block, row_t row, slice_t slice);
    return beat_index_t'(block_of(block, row) * Slices + int'(slice));
  endfunction

  function automatic int bank_of(row_t row, buffer_block_t block);
    return !HasDouble || int'(block) % 2 == 0 ? token_of(row)
         : token_of(row) == Tokens - 1 ? 0 : token_of(row) + 1;
  endfunction

  buffer_read_t early_q, read;
  logic unused_fields;

  assign unused_fields = ^{read, write_i.is_for_ring};

  always_ff @(posedge clk_i) {read, early_q} <= {early_q, read_i};

  // The largest exponent of each row.
  exponent_t largest[2][TileTokens];
  assign row_exponent_o = largest[side_i][row_i];

  // Blocks come at least four cycles apart, so the update can take two cycles.
  exponent_t so_far_q, newest_q;
  logic has_newest_q, restarts_q, side_q;
  row_t row_q;

  always_ff @(posedge clk_i) begin
    if (has_newest_q && (restarts_q || newest_q > so_far_q)) largest[side_q][row_q] <= newest_q;

    so_far_q <= largest[write_i.side][write_i.row];
    newest_q <= write_i.exponent;
    {has_newest_q, restarts_q} <= {write_i.has_exponent, write_i.restarts};
    {side_q, row_q} <= {write_i.side, write_i.row};
  end

  beat_t beats[Tokens];
  exponent_t exponents[Tokens], largest_q[Tokens];

  for (genvar token = 0; token < Tokens; token++) begin : gen_bank
    logic is_mine;
    // The block being read lies in another bank, so this one is free to give the next block, or the
    // next row.
    logic is_other;
    buffer_block_t block;
    row_t row;

    assign is_mine = bank_of(write_i.row, write_i.block) == token;
    assign is_other = bank_of(read_i.row, read_i.block) != token;
    assign block = read_i.block + buffer_block_t'(read_i.both && is_other);
    assign row = read_i.row + row_t'(AttendRows > 1 && read_i.query && is_other);

    dtrans_ram #($bits(beat_t), Blocks * Slices) u_values (
        .clk_i,
        .write_i        (write_i.has_beat && is_mine),
        .write_address_i(beat_of(write_i.block, write_i.row, write_i.slice)),
        .data_i         (write_i.beat),
        .read_i         (read_i.valid),
        .read_address_i (beat_of(block, row, read_i.slice)),
        .data_o         (beats[token])
    );

    dtrans_ram #($bits(exponent_t), Blocks) u_exponents (
        .clk_i,
        .write_i        (write_i.has_exponent && is_mine),
        .write_address_i(block_of(write_i.block, write_i.row)),
        .data_i         (write_i.exponent),
        .read_i         (read_i.valid),
        .read_address_i (block_of(block, row)),
        .data_o         (exponents[token])
    );

    always_ff @(posedge clk_i) begin
      largest_q[token] <= largest[early_q.side][early_q.both ? early_q.row : early_q.row+row_t'(token)];
    end
  end

  beat_t values[Tokens];
  exponent_t scales[Tokens];

  for (genvar token = 0; token < Tokens; token++) begin : gen_token
    logic [$clog2(larger(Tokens, 2))-1:0] bank;
    logic follows_row;  // This token takes the row being read, not its own row of the group.
    int first, second;

    // The next row's bank is the one after this row's.
    assign first = bank_of(read.row, read.block);
    assign second = !read.query ? bank_of(read.row, read.block + 1'b1)
                                : first == Tokens - 1 ? 0 : first + 1;
    assign follows_row = read.query ? token < AttendRows : HasDouble && read.both && token < 2;
    assign bank = $bits(bank)'(
        !follows_row ? bank_of(row_t'(token), read.block) : token == 0 ? first : second);
    assign {values[token], scales[token]} = {beats[int'(bank)], exponents[int'(bank)]};
  end

  operands_t operands_q;
  total_t [1:0] totals;

  always_ff @(posedge clk_i) begin
    operands_q.valid  <= read.valid;
    operands_q.totals <= totals;
    if (read.valid) begin
      operands_q.held <= read.held;
      for (int token = 0; token < Tokens; token++) begin
        operands_q.scales[token] <= read.query && token < AttendRows ? scales[token]
            : 7'(clamp_shift(gap_t'(largest_q[token]) - gap_t'(scales[token])));
        for (int i = 0; i < BeatBytes; i++) begin
          operands_q.values[token][i] <=
              values[token][i] - 8'(token % 2 == 1 && !read.both && values[token&~1][i][7]);
        end
      end
      for (int i = 0; i < Lanes; i++) begin
        lanes_o[i] <= !read.query || lane_t'(i) >> read.team == read.head;
      end
    end
  end

  assign operands_o = operands_q;

  for (genvar token = 0; token < 2; token++) begin : gen_total
    if (HasDouble) begin : gen_double
      total_t terms[BeatBytes], total;

      for (genvar i = 0; i < BeatBytes; i++) begin : gen_term
        assign terms[i] = total_t'($signed(operands_q.values[token][i]));
      end
      dtrans_reduce_tree #(BeatBytes, total_t) u_sum (.clk_i, .values_i(terms), .result_o(total));
      dtrans_delay #($bits(total), TotalsLate - 1 - tree_cycles(BeatBytes)) u_late (
          .clk_i,
          .data_i(total),
          .data_o(totals[token])
      );
    end else begin : gen_single
      assign totals[token] = '0;
    end
  end

  if (BlockWords < 2) begin : gen_rate_check
    $error("a row's largest exponent takes two cycles to update");
  end
endmodule

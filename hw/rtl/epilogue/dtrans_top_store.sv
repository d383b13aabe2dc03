// Holds the runs that the heap keeps. After a `top`'s last output it sends them on, a row at a
// time: RunBlocks of logits by slot, and then a block with each slot's first token.
module dtrans_top_store
  import dtrans_hardware_pkg::*;
  import dtrans_isa_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_epilogue_pkg::*;
(
    input  logic      clk_i,
    input  logic      rst_i,
    input  tag_t      tag_i,
    input  floats_t   values_i,
    input  logic      keeps_i,       // This and `slot_i` come RankCycles after a run's first word.
    input  run_slot_t slot_i,
    input  logic      store_room_i,
    output tag_t      tag_o,
    output floats_t   values_o
);
  localparam int RunValues = RunWords * EpilogueWidth;
  typedef logic [$bits(token_t)-$clog2(RunValues)-1:0] run_index_t;
  typedef logic [$clog2(CandidateWords)-1:0] address_t;
  typedef logic [$clog2(TileTokens*BlockWords)-1:0] index_address_t;

  typedef enum logic [1:0] {
    Idle,
    Collect,
    Send      // A word in each cycle, but a block starts only when the store unit has room.
  } state_e;

  state_e state_d, state_q;
  tag_t tag, sent;
  floats_t values, logits;
  logic takes, writes, unused_fields;

  dtrans_delay #($bits(tag), RankCycles) u_tag (.clk_i, .data_i(tag_i), .data_o(tag));
  dtrans_delay #($bits(values), RankCycles) u_values (.clk_i, .data_i(values_i), .data_o(values));

  assign takes = tag.valid && tag.of.sink == SinkTop;
  assign writes = takes && keeps_i;
  assign unused_fields = ^tag;

  // The loops, from the innermost.
  word_t word_q;
  logic [$clog2(RunBlocks):0] block_q;
  row_t row_q, last_row_q;

  line_t line_q;
  lane_t lane_q;
  logic sends, is_last_block, ends_row, has_tokens;

  assign sends = state_q == Send && (word_q != '0 || store_room_i);
  assign is_last_block = block_q[$clog2(RunBlocks)];
  assign ends_row = sends && is_last_block && is_last_word(word_q);

  always_comb begin
    state_d = state_q;
    unique case (state_q)
      Idle: if (takes) state_d = Collect;
      Collect: if (takes && tag.of.retires && is_last_word(tag.word)) state_d = Send;
      Send: if (ends_row && row_q == last_row_q) state_d = Idle;
      default: state_d = Idle;
    endcase
  end

  always_ff @(posedge clk_i) state_q <= rst_i ? Idle : state_d;

  always_ff @(posedge clk_i) begin
    if (takes) last_row_q <= tag.of.row;
    if (takes && state_q == Idle) begin
      {word_q, block_q} <= '0;
      {row_q, line_q, lane_q} <= {tag.of.row, tag.of.line, tag.of.lane};
    end

    if (sends) word_q <= word_q + 1'b1;
    if (sends && is_last_word(word_q)) begin
      block_q <= is_last_block ? '0 : block_q + 1'b1;
      line_q  <= line_q + 1'b1;
    end
    if (ends_row) row_q <= row_q + 1'b1;
  end

  always_comb begin
    sent = '0;
    {sent.valid, sent.word} = {sends, word_q};
    {sent.of.lane, sent.of.line} = {lane_q, line_q};
    sent.of.sink = SinkMemory;
    sent.of.retires = is_last_block && row_q == last_row_q;
  end

  dtrans_delay #(1 + $bits(sent), RamCycles) u_sent (
      .clk_i,
      .data_i({is_last_block, sent}),
      .data_o({has_tokens, tag_o})
  );

  dtrans_ram #($bits(floats_t), CandidateWords) u_logits (
      .clk_i,
      .write_i        (writes),
      .write_address_i(address_t'({tag.of.row, slot_i, tag.word[$clog2(RunWords)-1:0]})),
      .data_i         (values),
      .read_i         (sends),
      .read_address_i (address_t'({row_q, block_q[$clog2(RunBlocks)-1:0], word_q})),
      .data_o         (logits)
  );

  for (genvar i = 0; i < EpilogueWidth; i++) begin : gen_value
    run_index_t index;

    dtrans_ram #($bits(run_index_t), TileTokens * BlockWords) u_indices (
        .clk_i,
        .write_i        (writes && int'(slot_i) % EpilogueWidth == i),
        .write_address_i(index_address_t'({tag.of.row, word_t'(int'(slot_i) / EpilogueWidth)})),
        .data_i         (run_index_t'({tag.of.block, tag.word} >> $clog2(RunWords))),
        .read_i         (sends),
        .read_address_i (index_address_t'({row_q, word_q})),
        .data_o         (index)
    );

    assign values_o[i] = has_tokens ? 32'(index) * RunValues : logits[i];
  end

  if (BestRuns != Block) begin : gen_size_check
    $error("the runs' first tokens must fill one block");
  end
endmodule

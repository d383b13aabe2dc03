// Runs a `matmul` or a `load`. Each lane's stream is a table of constants for every 16 outputs,
// and their weights a pair at a time. A pair stays in the queue while every group of rows passes
// it, so one loop is both dataflows: with many rows the weights stay, and with few they stream.
// In int4 a word lasts two steps, unless a single row can take both halves at once.
// A `load` has only the tables, and a step for each two entries.
module dtrans_matmul_sequencer
  import dtrans_hardware_pkg::*;
  import dtrans_isa_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_lane_pkg::*;
  import dtrans_epilogue_pkg::*;
  import dtrans_control_pkg::*;
(
    input  logic           clk_i,
    input  logic           rst_i,
    input  logic           start_i,
    input  instruction_t   instruction_i,  // This and the next two hold until `ends_o`.
    input  logic [3:0]     token_byte_i,
    input  line_t          line_i,
    input  queue_pointer_t start_word_i,
    output logic           busy_o,
    output logic           ends_o,

    input  queue_pointer_t arrived_i,
    output queue_pointer_t released_o,   // Valid while busy, and a cycle longer.
    output logic           half_used_o,  // In that last cycle: half of the word at `released_o` was used.

    input  logic  has_page_i,
    input  page_t page_i,
    output logic  push_o,
    output job_t  job_o,

    output op_t          op_o,
    output buffer_read_t read_o,
    output cause_e       cause_o
);
  localparam int TablePairs = TableEntries / 2;
  localparam int DensePairs = Block / 4;  // The pairs of entries in a page, where an entry holds two outputs.
  
  // Outputs are counted in units that divide both a block and the 2 * Lanes outputs that the lanes
  // make together. Those outputs are Stride units. Stride is 1 if Lanes is a power of two;
  // otherwise they can straddle two pages.
  localparam int Unit = 2 * (Lanes & -Lanes), Stride = 2 * Lanes / Unit, BlockUnits = Block / Unit;
  localparam int DenseUnits = DensePairs * Stride;
  typedef logic [$clog2(larger(2*BlockUnits, DenseUnits))-1:0] unit_t;  // A gate takes a block too.
  typedef logic [17+$clog2(Stride):0] units_t;

  typedef enum logic [1:0] {
    Idle,
    ReadTable,  // The lanes copy the next line of constants from their queues.
    Multiply    // Multiplies the pairs that this table covers.
  } state_e;

  // A table's entries go to the epilogue one a cycle, while the array multiplies.
  typedef enum logic {
    EntriesSent,
    SendEntries
  } entries_e;

  state_e state_d, state_q;
  entries_e entries_d, entries_q;
  instruction_t it;
  logic loads, dense, gated, narrow, doubles, doubles_q, unused_fields;

  assign it = instruction_i;
  assign loads = it.opcode == OpcodeLoad;
  assign dense = it.lookup == LookupDense;
  assign gated = is_gated(it.epilogue);
  assign narrow = it.format == FormatInt4;
  assign doubles = HasDouble && narrow && it.rows == 8'd1 && !it.inputs[0];
  assign unused_fields = ^it;

  // The loops, from the innermost: slice, block of inputs, group of rows, pair, block of outputs.
  slice_t slice_q;
  // The loops' ends are found a step ahead, since everything here waits on them.
  buffer_block_t block_q, before_last_block_q;
  row_t row_q, first_row, last_row, last_row_q;
  logic is_last_block_q, has_one_block_q, last_group_q, has_one_group_q;
  unit_t pair_q, last_pair_q;  // Where the pair starts in its page, and from where one ends it.
  logic in_scale_q;  // In the block that holds a token's scale, before its outputs.
  output_t of;

  typedef struct packed {
    queue_pointer_t word;
    logic           high;
  } place_t;

  place_t place_q, pair_place_q, next_place;
  units_t untabled_q;  // The outputs that no table has covered yet.
  logic [$clog2(TablePairs)-1:0] table_pair_q;
  logic [$clog2(LineWords)-1:0] table_word_q;
  logic [3:0] entry_q, value_byte_q;
  logic dense_q;
  logic [$clog2(TokenRows)-1:0] cooling_q;
  logic opens_sum_q, opens_page_q;

  logic has_word, reads_table, ends_table, multiplies, ends_block, ends_sum, ends_pair;
  logic in_table, sends_entry, ends_entries, is_last_entry, ends_page, is_last_output, waits_for_epilogue;

  assign busy_o = state_q != Idle;
  assign in_table = state_q == ReadTable;
  assign sends_entry = entries_q == SendEntries;
  assign ends_entries = entry_q[0] && (Stride == 1 ? untabled_q == 1 : int'(untabled_q) <= Stride);
  assign is_last_entry = &entry_q || ends_entries;

  assign first_row = row_t'(group_of(row_t'(it.first_row)) * Tokens);
  assign last_row = row_t'(8'(it.first_row) + it.rows - 1'b1);
  assign has_word = place_q.word != arrived_i;
  assign next_place = place_q + place_t'(narrow && !doubles_q && !in_table ? 1 : 2);
  assign reads_table = in_table && has_word && !sends_entry;
  assign ends_table = reads_table && &table_word_q;

  assign ends_block = is_last_slice(slice_q);
  assign ends_sum = loads || (ends_block && is_last_block_q);
  assign ends_pair = ends_sum && last_group_q;
  assign ends_page = ends_pair && (Stride == 1 ? pair_q == last_pair_q : pair_q >= last_pair_q);
  assign is_last_output = of.closes && !in_scale_q;

  assign waits_for_epilogue = (opens_page_q && !has_page_i) || (ends_sum && cooling_q != '0);
  assign multiplies = state_q == Multiply && (loads || has_word) && !waits_for_epilogue;
  assign push_o = multiplies && opens_page_q;
  assign ends_o = multiplies && ends_page && is_last_output;
  assign released_o = last_group_q ? place_q.word : pair_place_q.word;
  assign half_used_o = place_q.high;

  always_comb begin
    state_d = state_q;
    unique case (state_q)
      Idle: if (start_i) state_d = ReadTable;
      ReadTable: if (ends_table) state_d = Multiply;
      Multiply: begin
        if (ends_o) state_d = Idle;
        else if (multiplies && ends_pair && &table_pair_q) state_d = ReadTable;
      end
      default: state_d = Idle;
    endcase
  end

  always_ff @(posedge clk_i) state_q <= rst_i ? Idle : state_d;

  always_comb begin
    entries_d = entries_q;
    unique case (entries_q)
      EntriesSent: if (ends_table) entries_d = SendEntries;
      SendEntries: if (is_last_entry) entries_d = EntriesSent;
    endcase
  end

  always_ff @(posedge clk_i) entries_q <= rst_i ? EntriesSent : entries_d;

  logic [13:0] blocks;
  assign blocks = 14'(it.outputs) + 14'(it.lookup == LookupToken);

  block_t unused_group_left;

  dtrans_block_walker u_walker (
      .clk_i,
      .start_i,
      .instruction_i,
      .line_i,
      .next_i      (multiplies && ends_page && !in_scale_q),
      .output_o    (of),
      .group_left_o(unused_group_left)
  );

  always_ff @(posedge clk_i) begin
    if (cooling_q != '0) cooling_q <= cooling_q - 1'b1;

    if (reads_table) begin
      table_word_q <= table_word_q + 1'b1;
      {place_q, pair_place_q} <= {2{next_place}};
    end
    if (ends_table) {entry_q, value_byte_q, dense_q} <= {4'd0, token_byte_i, dense};

    if (sends_entry) begin
      entry_q <= entry_q + 1'b1;
      if (entry_q[0]) untabled_q <= untabled_q - units_t'(Stride);
    end

    if (multiplies) begin
      opens_sum_q <= ends_sum || (opens_sum_q && !ends_block);
      opens_page_q <= ends_page;
      if (!loads) begin
        slice_q <= next_slice(slice_q);
        place_q <= ends_sum && !last_group_q ? pair_place_q : next_place;
        if (ends_pair) pair_place_q <= next_place;
        if (ends_block) begin
          block_q <= ends_sum ? buffer_block_t'(it.source) : block_q + (doubles_q ? 2 : 1);
          is_last_block_q <= ends_sum ? has_one_block_q : block_q == before_last_block_q;
        end
      end
      if (ends_sum) begin
        cooling_q <= $bits(cooling_q)'(TokenRows - 1);
        row_q <= last_group_q ? first_row : row_q + row_t'(Tokens);
        last_group_q <= last_group_q ? has_one_group_q
                                     : group_of(row_q) + 1 == group_of(last_row_q);
      end
      if (ends_pair) begin
        pair_q <= !ends_page ? pair_q + unit_t'(Stride) : Stride == 1 ? '0 : pair_q - last_pair_q;
        table_pair_q <= table_pair_q + 1'b1;
      end
      if (ends_page) in_scale_q <= 1'b0;
    end

    if (start_i) begin
      {slice_q, pair_q, table_pair_q, table_word_q} <= '0;
      {opens_sum_q, opens_page_q} <= '1;
      {place_q, pair_place_q} <= {2{start_word_i, 1'b0}};
      block_q <= buffer_block_t'(it.source);
      before_last_block_q <= buffer_block_t'(it.source + it.inputs - (doubles ? 10'd4 : 10'd2));
      {is_last_block_q, has_one_block_q} <= {2{it.inputs == (doubles ? 10'd2 : 10'd1)}};
      doubles_q <= doubles;
      row_q <= first_row;
      last_row_q <= last_row;
      {last_group_q, has_one_group_q} <= {2{group_of(first_row) == group_of(last_row)}};
      in_scale_q <= it.lookup == LookupToken;
      last_pair_q <= unit_t'((dense ? DenseUnits : BlockUnits << gated) - Stride);
      untabled_q <= dense ? units_t'(it.outputs * DenseUnits) : units_t'(blocks * BlockUnits) << gated;
    end

    if (rst_i) cooling_q <= '0;
  end

  always_comb begin
    op_o = '0;
    op_o.step = reads_table ? StepTable : multiplies ? StepMatmul : StepIdle;
    op_o.word = queue_address_t'(place_q.word);
    op_o.half = '{narrow: narrow && !in_table, low: !place_q.high, both: doubles_q && !in_table};
    op_o.entry.index = entry_q;
    op_o.sends_entry = sends_entry;
    op_o.value_byte = value_byte_q;
    op_o.dense = dense_q;
    op_o.ends_entries = ends_entries;
    op_o.first_slice = slice_q == '0;
    op_o.last_slice = ends_block;
    op_o.first = opens_sum_q;
    op_o.last = ends_sum;
    op_o.tag = '{
        ends_page: ends_page,
        page: opens_page_q ? page_i : page_i - 1'b1,
        gated: gated,
        first: loads ? '0 : 8'(pair_q * Unit),  // A `load` has no use for sums, but they must stay in its page.
        row: row_q
    };

    read_o = '0;
    read_o.valid = multiplies && !loads;
    read_o.side = it.source != '0;
    read_o.both = doubles_q;
    read_o.row = doubles_q ? last_row_q : row_q;
    read_o.block = block_q;
    read_o.slice = slice_q;

    job_o = '0;
    job_o.first = of;
    job_o.first.retires = is_last_output;
    job_o.more_rows = row_t'(it.rows - 1'b1);
    job_o.row_stride = it.row_stride;
    job_o.spread = it.spread;
    job_o.holds_scale = in_scale_q;

    if (multiplies && !loads) cause_o = CauseMatmul;
    else if (multiplies || (in_table && has_word)) cause_o = CauseSetup;
    else if (!in_table && waits_for_epilogue) cause_o = CauseEpilogue;
    else cause_o = CauseMemory;
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      StartsWhenIdle: assert (start_i -> state_q == Idle) else $stop;
      InstructionHolds: assert (busy_o -> $stable(instruction_i)) else $stop;
      // A pair takes two cycles or more, so the sending of its two entries is never behind it.
      EntriesKeepUp:
      assert (multiplies && ends_pair && sends_entry -> entry_q[3:1] >= table_pair_q)
      else $stop;
    end
  end
`endif
endmodule

// Chooses which runs to keep: a min-heap of BestRuns entries for each row, which says in which slot
// of the store each run lies. It takes a run every four cycles, and has a stage for each level, so
// that several runs sink at once.
//
// Node 0 holds the least, and its one child is node 1. Any other node n has children 2n and 2n + 1.
// A row's first runs fill the nodes from the last one back, as in Floyd's construction, so the heap
// is never cleared. A later run that beats node 0 takes its place and its slot.
module dtrans_top_heap
  import dtrans_hardware_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_epilogue_pkg::*;
(
    input  logic      clk_i,
    input  run_t      run_i,
    output logic      keeps_o,  // This and `slot_o` hold from two cycles after a run until the next run's.
    output run_slot_t slot_o
);
  localparam int Levels = $clog2(BestRuns);  // The levels below node 0.

  typedef struct packed {
    rank_t     rank;
    run_slot_t slot;
  } entry_t;

  // An entry that belongs at `node` or below it.
  typedef struct packed {
    logic      valid;
    row_t      row;
    run_slot_t node;
    entry_t    entry;
  } sinking_t;

  // What a stage puts at a node of its level.
  typedef sinking_t write_t;

  sinking_t sinking[Levels+1];
  write_t writes[Levels+1];

  logic [$bits(entry_t)-1:0] least_entries[TileTokens];
  entry_t least_q;
  run_t run_q;
  sinking_t admitted_q;
  logic unused_fields;

  assign unused_fields = ^writes[0];
  assign sinking[0] = admitted_q;
  assign slot_o = admitted_q.entry.slot;

  always_ff @(posedge clk_i) begin
    admitted_q.valid <= 1'b0;
    if (run_q.valid) begin
      {admitted_q.valid, keeps_o} <= {2{run_q.is_early || outranks(run_q.best, least_q.rank)}};
      admitted_q.row <= run_q.row;
      admitted_q.node <= run_q.is_early ? ~run_q.index : '0;
      admitted_q.entry <= '{rank: run_q.best, slot: run_q.is_early ? run_q.index : least_q.slot};
    end

    run_q.valid <= 1'b0;
    if (run_i.valid) {run_q, least_q} <= {run_i, least_entries[run_i.row]};
    if (writes[0].valid) least_entries[writes[0].row] <= writes[0].entry;
  end

  // A stage reads a node's children in its first cycle. In its second, it fills the node with the
  // least of the three. The next run reads that node two cycles after this stage's second.
  for (genvar level = 0; level < Levels; level++) begin : gen_level
    localparam int Nodes = level == 0 ? 1 : 2 ** (level - 1);
    typedef logic [index_bits(TileTokens*Nodes)-1:0] address_t;

    sinking_t from, it_q, next_q;
    write_t below;
    entry_t left_q, right_q;
    address_t read_address, write_address;
    logic is_here_q, goes_left, sinks, unused_write;

    assign {from, below} = {sinking[level], writes[level+1]};
    assign unused_write = ^below;
    assign read_address = address_t'(int'(from.row) * Nodes + int'(from.node) % Nodes);
    assign write_address = address_t'(int'(below.row) * Nodes + int'(below.node) / 2 % Nodes);

    // These must answer within a cycle, with time left to compare.
    (* ram_style = "distributed" *) logic [$bits(entry_t)-1:0] rights[TileTokens*Nodes];

    always_ff @(posedge clk_i) begin
      if (from.valid) right_q <= rights[read_address];
      if (below.valid && below.node[0]) rights[write_address] <= below.entry;
    end

    if (level == 0) begin : gen_one_child
      assign left_q = right_q;
    end else begin : gen_two_children
      (* ram_style = "distributed" *) logic [$bits(entry_t)-1:0] lefts[TileTokens*Nodes];

      always_ff @(posedge clk_i) begin
        if (from.valid) left_q <= lefts[read_address];
        if (below.valid && !below.node[0]) lefts[write_address] <= below.entry;
      end
    end

    assign goes_left = level > 0 && outranks(right_q.rank, left_q.rank);
    assign sinks = outranks(it_q.entry.rank, left_q.rank) || outranks(it_q.entry.rank, right_q.rank);
    assign sinking[level+1] = next_q;
    assign writes[level] = '{
            valid: it_q.valid && is_here_q,
            row: it_q.row,
            node: it_q.node,
            entry: !sinks ? it_q.entry : goes_left ? left_q : right_q
        };

    always_ff @(posedge clk_i) begin
      next_q.valid <= it_q.valid && (sinks || !is_here_q);
      if (it_q.valid) begin
        {next_q.row, next_q.entry} <= {it_q.row, it_q.entry};
        next_q.node <= is_here_q ? run_slot_t'({it_q.node, !goes_left}) : it_q.node;
      end

      it_q.valid <= 1'b0;
      if (from.valid) {it_q, is_here_q} <= {from, int'(from.node) < 2 ** level};
    end
  end

  assign writes[Levels] = sinking[Levels];

  if (RunWords < 4) begin : gen_rate_check
    $error("a run must take as long as two stages of the heap");
  end
endmodule

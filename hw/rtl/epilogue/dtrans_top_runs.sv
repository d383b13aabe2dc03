// Finds the best logit of each run of RunWords words.
module dtrans_top_runs
  import dtrans_hardware_pkg::*;
  import dtrans_isa_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_epilogue_pkg::*;
(
    input  logic    clk_i,
    input  tag_t    tag_i,
    input  floats_t values_i,
    output run_t    run_o      // Valid for one cycle, two before RankCycles.
);
  localparam int Levels = $clog2(EpilogueWidth);

  typedef struct packed {
    logic [31:0]       order;
    logic [Levels-1:0] lateness;
  } word_rank_t;

  logic [$bits(word_rank_t)-1:0] ranks_q[EpilogueWidth];
  word_rank_t of_word;
  logic takes, valid, opens, unused_fields;
  row_t row;
  logic [$bits(token_t)-Levels-1:0] word;  // Its index among the row's words.

  assign takes = tag_i.valid && tag_i.of.sink inside {SinkBest, SinkTop};
  assign unused_fields = ^tag_i;

  // The two zeros are equal, so both rank as the positive one.
  for (genvar i = 0; i < EpilogueWidth; i++) begin : gen_value
    always_ff @(posedge clk_i) begin
      if (takes) ranks_q[i] <= {order_of(values_i[i]), ~Levels'(i)};
    end
  end

  dtrans_reduce_tree #(
      .Count         (EpilogueWidth),
      .value_t       (logic [$bits(word_rank_t)-1:0]),
      .Join          (JoinLargest),
      .LevelsPerCycle(1)
  ) u_word (
      .clk_i,
      .values_i(ranks_q),
      .result_o(of_word)
  );

  dtrans_delay #(1 + $bits(row) + $bits(word), 1 + Levels) u_marks (
      .clk_i,
      .data_i({takes, tag_i.of.row, tag_i.of.block, tag_i.word}),
      .data_o({valid, row, word})
  );

  assign opens = int'(word) % RunWords == 0;

  always_ff @(posedge clk_i) begin
    run_o.valid <= valid && int'(word) % RunWords == RunWords - 1;
    if (valid && (opens || of_word.order > run_o.best.order)) begin
      run_o.best <= '{order: of_word.order, lateness: {~word, of_word.lateness}};
    end
    if (valid) begin
      run_o.is_early <= int'(word) < BestRuns * RunWords;
      run_o.index <= run_slot_t'(int'(word) / RunWords);
      run_o.row <= row;
    end
  end

  if (RankCycles != 1 + Levels + RunWords + 2) begin : gen_depth_check
    $error("RankCycles in hw/pipeline.toml is not this unit's depth and the heap's");
  end
endmodule

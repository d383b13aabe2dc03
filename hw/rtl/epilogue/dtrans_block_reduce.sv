// Joins the 64 values of a block. The result is there from ReduceCycles after the block's first
// word, for as many cycles as a block has words.
module dtrans_block_reduce
  import dtrans_hardware_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
#(
    parameter int    Width = 8,
    parameter join_e Join  = JoinSum
) (
    input  logic             clk_i,
    input  logic             valid_i,
    input  word_t            word_i,
    input  logic [Width-1:0] values_i[EpilogueWidth],
    output logic [Width-1:0] result_o
);
  logic [Width-1:0] of_word, so_far_d, so_far_q;
  logic valid;
  word_t word;

  dtrans_reduce_tree #(EpilogueWidth, logic [Width-1:0], Join) u_word (
      .clk_i,
      .values_i,
      .result_o(of_word)
  );

  dtrans_delay #(1 + $bits(word), tree_cycles(EpilogueWidth)) u_marks (
      .clk_i,
      .data_i({valid_i, word_i}),
      .data_o({valid, word})
  );

  assign so_far_d = Join == JoinSum ? so_far_q + of_word
                  : Join == JoinOr ? so_far_q | of_word : so_far_q > of_word ? so_far_q : of_word;

  always_ff @(posedge clk_i) begin
    so_far_q <= word == '0 ? of_word : so_far_d;
    if (valid && dtrans_epilogue_pkg::is_last_word(word)) result_o <= so_far_d;
  end

  if (ReduceCycles != tree_cycles(EpilogueWidth) + BlockWords) begin : gen_depth_check
    $error("ReduceCycles in hw/pipeline.toml is not this unit's depth");
  end
endmodule

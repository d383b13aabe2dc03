// One line of the stream, kept as 16 entries: the constants of the next 16 outputs, or a tile's
// exponents. It is written a word at a time, and read an entry at a time while the array works.
module dtrans_lane_table
  import dtrans_axi_pkg::beat_t;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_lane_pkg::*;
(
    input  logic          clk_i,
    input  op_t           op_i,    // All at MultiplyAt.
    input  beat_t         even_i,
    input  beat_t         odd_i,
    output logic  [127:0] entry_o  // A cycle later.
);
  typedef logic [$clog2(LineWords)-1:0] line_word_t;

  logic [128*WordEntries-1:0] words[LineWords];
  logic unused_fields;

  assign unused_fields = ^op_i;

  always_ff @(posedge clk_i) begin
    if (op_i.sends_entry || op_i.step == StepScore) begin
      entry_o <= words[int'(op_i.entry)/WordEntries][128*(int'(op_i.entry)%WordEntries)+:128];
    end
    if (op_i.step == StepTable) words[line_word_t'(op_i.word)] <= {odd_i, even_i};
  end
endmodule

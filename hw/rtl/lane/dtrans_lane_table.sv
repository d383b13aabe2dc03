// Lines of the stream, each kept as 16 entries: the constants of the next 16 outputs, a tile's
// exponents, or floats. It is written a word at a time, and read an entry at a time while the array
// works.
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
  typedef logic [$clog2(Pairs*LineWords)-1:0] address_t;

  logic [128*WordEntries-1:0] words[Pairs*LineWords];
  address_t read_address, write_address;
  logic unused_fields;

  assign unused_fields = ^op_i;
  assign read_address = address_t'(int'(op_i.entry) / WordEntries);
  assign write_address = address_t'({op_i.entry.line, line_word_t'(op_i.word)});

  always_ff @(posedge clk_i) begin
    if (op_i.sends_entry || op_i.takes_float || op_i.step == StepScore) begin
      entry_o <= words[read_address][128*(int'(op_i.entry)%WordEntries)+:128];
    end
    if (op_i.step == StepTable) words[write_address] <= {odd_i, even_i};
  end
endmodule

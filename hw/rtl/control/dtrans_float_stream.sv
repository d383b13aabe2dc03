// Has the lanes go through lines of f32 values: each is copied from the queue into the table, and
// then taken from there a value a cycle. The next line can be copied in behind the last values.
module dtrans_float_stream
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_lane_pkg::*;
(
    input  logic           clk_i,
    input  logic           start_i,
    input  queue_pointer_t start_word_i,
    input  queue_pointer_t arrived_i,
    output queue_pointer_t word_o,        // The words before this one are used up.
    input  logic           wants_i,
    input  logic           wants_next_i,  // Another line is wanted straight after this one.
    output logic           has_float_o,
    output logic           starves_o,
    input  logic           takes_i,
    output logic [5:0]     position_o,
    output op_t            op_o
);
  typedef logic [$clog2(LineWords)-1:0] line_word_t;

  line_word_t word;
  logic follows, reads;

  // A word replaces one whose values have been taken, and the last comes with the last value.
  assign word = line_word_t'(word_o);
  assign follows = HasDelta && wants_next_i && &position_o[5:$bits(word)] &&
      word <= line_word_t'(position_o) && (takes_i || !(&word));
  assign starves_o = wants_i && !has_float_o && word_o == arrived_i;
  assign reads = wants_i && (!has_float_o || follows) && word_o != arrived_i;

  always_ff @(posedge clk_i) begin
    if (takes_i) position_o <= position_o + 1'b1;
    if (takes_i && &position_o) has_float_o <= 1'b0;
    if (reads) word_o <= word_o + 1'b1;
    if (reads && &word) has_float_o <= 1'b1;
    if (start_i) {word_o, has_float_o, position_o} <= {start_word_i, 7'd0};
  end

  always_comb begin
    op_o = '0;
    op_o.step = reads ? StepTable : StepIdle;
    op_o.takes_float = takes_i;
    op_o.word = queue_address_t'(word_o);
    op_o.entry.index = position_o[5:2];
    op_o.position = position_o;
  end
endmodule

// Has the lanes go through lines of f32 values: each is copied from the queue into the table, and
// then taken from there a value a cycle.
module dtrans_float_stream
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_lane_pkg::*;
(
    input  logic           clk_i,
    input  logic           start_i,
    input  queue_pointer_t start_word_i,
    input  queue_pointer_t arrived_i,
    output queue_pointer_t word_o,        // All before it are used up.
    input  logic           wants_i,
    output logic           has_float_o,
    output logic           starves_o,
    input  logic           takes_i,
    output logic [5:0]     position_o,
    output op_t            op_o
);
  logic reads;

  assign starves_o = wants_i && !has_float_o && word_o == arrived_i;
  assign reads = wants_i && !has_float_o && word_o != arrived_i;

  always_ff @(posedge clk_i) begin
    if (reads) word_o <= word_o + 1'b1;
    if (reads && &word_o[$clog2(LineWords)-1:0]) has_float_o <= 1'b1;
    if (takes_i) position_o <= position_o + 1'b1;
    if (takes_i && &position_o) has_float_o <= 1'b0;
    if (start_i) {word_o, has_float_o, position_o} <= {start_word_i, 7'd0};
  end

  always_comb begin
    op_o = '0;
    op_o.step = reads ? StepTable : takes_i ? StepFloat : StepIdle;
    op_o.word = queue_address_t'(word_o);
    op_o.entry.index = position_o[5:2];
    op_o.position = position_o;
  end
endmodule

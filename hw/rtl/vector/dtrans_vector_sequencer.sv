// Sends a `vector`'s blocks down the epilogue's pipeline. A second operand goes as a block of its
// own, just before the one that it joins, as a SwiGLU's gate does. So the scratch buffer needs only
// one read port, and the pipeline no more arithmetic than it has.
module dtrans_vector_sequencer
  import dtrans_isa_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_epilogue_pkg::*;
  import dtrans_vector_pkg::*;
(
    input  logic         clk_i,
    input  logic         rst_i,
    input  logic         start_i,
    input  instruction_t instruction_i,  // This and `line_i` hold until its last word has been sent.
    input  line_t        line_i,
    input  logic         may_start_i,    // A block may start.
    output logic         ends_o,
    output logic         holds_o,        // It keeps the pipeline until the end of a block.
    output tag_t         tag_o,
    output vector_read_t read_o
);
  typedef enum logic [1:0] {
    Idle,
    Wait,  // Waits for the pipeline to be free.
    Send   // Sends the rest of a block, after that of its second operand.
  } state_e;

  state_e state_d, state_q;
  instruction_t it;
  output_t of;
  block_t group_left;

  // The loops, from the innermost: word, second operand or first, row, block.
  word_t word_q;
  logic second_done_q;
  row_t row_q, last_row_q;
  line_t row_lines_q;

  logic issues, is_second, ends_block, is_last_row, unused_fields;

  assign it = instruction_i;
  assign unused_fields = ^it;
  assign holds_o = state_q == Send;
  assign issues = holds_o || (state_q == Wait && may_start_i);
  assign is_second = it.combine != CombineNone && !second_done_q;
  assign ends_block = holds_o && is_last_word(word_q) && !is_second;
  assign is_last_row = row_q == last_row_q;
  assign ends_o = ends_block && is_last_row && of.closes;

  dtrans_block_walker u_walker (
      .clk_i,
      .start_i,
      .instruction_i,
      .line_i,
      .next_i      (ends_block && is_last_row),
      .output_o    (of),
      .group_left_o(group_left)
  );

  always_comb begin
    state_d = state_q;
    unique case (state_q)
      Wait: if (may_start_i) state_d = Send;
      Send: if (ends_block) state_d = ends_o ? Idle : Wait;
      default: state_d = start_i ? Wait : Idle;
    endcase
  end

  always_ff @(posedge clk_i) state_q <= rst_i ? Idle : state_d;

  always_ff @(posedge clk_i) begin
    if (issues) word_q <= word_q + 1'b1;
    if (holds_o && is_last_word(word_q)) second_done_q <= is_second;
    if (ends_block) begin
      row_q <= is_last_row ? of.row : row_q + 1'b1;
      row_lines_q <= is_last_row ? '0 : row_lines_q + line_t'(it.row_stride);
    end
    if (start_i) begin
      {word_q, second_done_q, row_lines_q} <= '0;
      row_q <= of.row;
      last_row_q <= row_t'(8'(it.first_row) + it.rows - 1'b1);
    end
  end

  block_t block;
  assign block = block_t'(of.block);

  always_ff @(posedge clk_i) begin
    tag_o <= '{
        valid: issues,
        scale: 1'b0,
        gate: is_second,
        adds: !is_second && it.combine == CombineAdd,
        multiplies: !is_second && it.combine > CombineAdd,
        of_vector: 1'b1,
        has_gain: is_second ? it.combine == CombineGain : it.has_gain,
        limits: !is_second && it.limits_sum,
        word: word_q,
        of: of
    };
    {tag_o.of.load, tag_o.of.floats, tag_o.of.norm} <= 3'b110;
    tag_o.of.row <= row_q;
    tag_o.of.line <= of.line + row_lines_q;
    tag_o.of.retires <= of.closes && is_last_row;
    if (is_second) begin
      tag_o.of.epilogue <= it.combine == CombineSiluGate ? EpilogueSilu
                         : it.combine == CombineSigmoidGate ? EpilogueSigmoid : EpilogueNone;
    end

    read_o <= '{
        valid: issues,
        operand: !is_second ? it.operand : it.combine == CombineGain ? OperandOne : OperandScratch,
        of_scalars: it.opcode != OpcodeVector,
        limits: is_second ? it.limits_second : it.limits_operand,
        row: is_second ? row_q : row_q - row_t'(it.lag),
        block: (is_second ? it.second : it.source) + block,
        word: word_q,
        norm: !is_second && it.norm,
        group_end: it.source + block + group_left,
        gain: (is_second ? it.second : it.gain) + block,
        gain_word: word_q
    };
  end
endmodule

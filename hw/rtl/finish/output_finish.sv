// Every `finish` as one formula, y * a + b, with the residual stream and the rotary rows beside it.
//
//   finish     a           b
//   rotary     cos         the pair's other y, times sin or -sin
//   activation sigmoid     nothing
//   residual   1           the residual stream
module output_finish
  import hardware_pkg::*;
  import isa_pkg::*;
  import core_pkg::*;
  import float_pkg::*;
  import finish_pkg::*;
(
    input  logic    clk_i,
    input  tag_t    tag_i,
    input  floats_t outputs_i,  // At OutputAt.
    output floats_t results_o   // At ResultAt.
);
  localparam int RamCycles = 2;
  localparam int TurnWords = Parts * TileTokens * BlockWords;
  localparam int ResidualWords = WidthBlocks * TileTokens * BlockWords;

  tag_t at_output, turn_read, before_turn, residual_read, before_residual, at_result;
  logic unused_fields;

  assign unused_fields = ^{at_output, turn_read, before_turn, residual_read, before_residual, at_result};

  delay #($bits(tag_t), OutputAt) u_output (.clk_i, .data_i(tag_i), .data_o(at_output));
  delay #($bits(tag_t), TurnAt - 1 - RamCycles) u_turn_read (.clk_i, .data_i(tag_i), .data_o(turn_read));
  delay #($bits(tag_t), RamCycles) u_turn (.clk_i, .data_i(turn_read), .data_o(before_turn));
  delay #($bits(tag_t), ResidualAt - 1 - RamCycles) u_residual_read (
      .clk_i,
      .data_i(tag_i),
      .data_o(residual_read)
  );
  delay #($bits(tag_t), RamCycles) u_residual (.clk_i, .data_i(residual_read), .data_o(before_residual));
  delay #($bits(tag_t), ResultAt) u_result (.clk_i, .data_i(tag_i), .data_o(at_result));

  function automatic int word_of(int block, row_t row, word_t word);
    return (block * TileTokens + int'(row)) * BlockWords + int'(word);
  endfunction

  floats_t turns, residuals, outputs;

  ram #($bits(floats_t), TurnWords) u_turns (
      .clk_i,
      .write_i(at_result.valid && at_result.of.sink == SinkTurns),
      .write_address_i($clog2(TurnWords)'(word_of(int'(at_result.of.block[0]), at_result.of.row, at_result.word))),
      .data_i(results_o),
      .read_i(turn_read.valid && turn_read.of.finish == FinishRotary),
      .read_address_i($clog2(TurnWords)'(word_of(
          int'(turn_read.of.two_parts && turn_read.of.block[0]), turn_read.of.row, turn_read.word))),
      .data_o(turns)
  );

  ram #($bits(floats_t), ResidualWords) u_residuals (
      .clk_i,
      .write_i(at_result.valid && keeps_residual(at_result.of.finish, at_result.of.sink)),
      .write_address_i($clog2(ResidualWords)'(word_of(int'(at_result.of.block), at_result.of.row, at_result.word))),
      .data_i(results_o),
      .read_i(residual_read.valid && residual_read.of.finish == FinishAddResidual),
      .read_address_i($clog2(ResidualWords)'(word_of(
          int'(residual_read.of.block), residual_read.of.row, residual_read.word))),
      .data_o(residuals)
  );

  delay #($bits(floats_t), GateCycles + 1) u_outputs (.clk_i, .data_i(outputs_i), .data_o(outputs));

  logic rotates, activates;
  assign rotates   = before_turn.of.finish == FinishRotary;
  assign activates = before_turn.of.finish == FinishGelu || before_turn.gate;

  for (genvar i = 0; i < FinishWidth; i++) begin : gen_value
    float_t gate, factor_q, sine_q, own, other, own_q, other_q;

    activation_gate u_gate (.clk_i, .silu_i(at_output.gate), .x_i(outputs_i[i]), .gate_o(gate));

    always_ff @(posedge clk_i) begin
      factor_q <= rotates ? turns[i&~1] : activates ? gate : One;
      sine_q   <= turns[i|1] ^ (i % 2 == 0 ? MinusZero : '0);
    end

    float_multiply u_own (.clk_i, .a_i(outputs[i]), .b_i(factor_q), .result_o(own));
    float_multiply u_other (.clk_i, .a_i(outputs[i^1]), .b_i(sine_q), .result_o(other));

    always_ff @(posedge clk_i) begin
      own_q <= own;
      other_q <= before_residual.of.finish == FinishRotary ? other
               : before_residual.of.finish == FinishAddResidual ? residuals[i] : MinusZero;
    end

    float_add u_add (.clk_i, .a_i(own_q), .b_i(other_q), .result_o(results_o[i]));
  end
endmodule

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
  localparam int TurnWords = Parts * TileTokens * BlockWords;
  localparam int ResidualWords = WidthBlocks * TileTokens * BlockWords;

  tag_t at_output, turn_read, before_turn, residual_read, before_residual, at_result;

  delay #($bits(tag_t), OutputAt) u_output (.clk_i, .data_i(tag_i), .data_o(at_output));
  delay #($bits(tag_t), TurnAt - 1 - RamCycles) u_turn_read (
      .clk_i,
      .data_i(tag_i),
      .data_o(turn_read)
  );
  delay #($bits(tag_t), RamCycles) u_turn (.clk_i, .data_i(turn_read), .data_o(before_turn));
  delay #($bits(tag_t), ResidualAt - 1 - RamCycles) u_residual_read (
      .clk_i,
      .data_i(tag_i),
      .data_o(residual_read)
  );
  delay #($bits(tag_t), RamCycles) u_residual (
      .clk_i,
      .data_i(residual_read),
      .data_o(before_residual)
  );
  delay #($bits(tag_t), ResultAt) u_result (.clk_i, .data_i(tag_i), .data_o(at_result));

  typedef logic [$clog2(TurnWords)-1:0] turn_address_t;
  typedef logic [$clog2(ResidualWords)-1:0] residual_address_t;

  function automatic turn_address_t turn_of(logic part, row_t row, word_t word);
    return turn_address_t'({part, row, word});
  endfunction

  function automatic residual_address_t residual_of(logic [12:0] block, row_t row, word_t word);
    return residual_address_t'({block, row, word});
  endfunction

  floats_t turns, residuals, outputs;
  output_t turning, adding, done;
  logic unused_fields;

  assign unused_fields = ^{
    at_output, turn_read, before_turn, residual_read, before_residual, at_result,
    turning, adding, done
  };
  assign {turning, adding, done} = {turn_read.of, residual_read.of, at_result.of};

  ram #($bits(floats_t), TurnWords) u_turns (
      .clk_i,
      .write_i        (at_result.valid && done.sink == SinkRopeTable),
      .write_address_i(turn_of(done.block[0], done.row, at_result.word)),
      .data_i         (results_o),
      .read_i         (turn_read.valid && turning.epilogue == EpilogueRope),
      .read_address_i (turn_of(turning.wide_head && turning.block[0], turning.row, turn_read.word)),
      .data_o         (turns)
  );

  ram #($bits(floats_t), ResidualWords) u_residuals (
      .clk_i,
      .write_i        (at_result.valid && keeps_residual(done.epilogue, done.sink)),
      .write_address_i(residual_of(done.block, done.row, at_result.word)),
      .data_i         (results_o),
      .read_i         (residual_read.valid && adding.epilogue == EpilogueAddResidual),
      .read_address_i (residual_of(adding.block, adding.row, residual_read.word)),
      .data_o         (residuals)
  );

  delay #($bits(floats_t), GateCycles + 1) u_outputs (.clk_i, .data_i(outputs_i), .data_o(outputs));

  logic rotates, activates;
  assign rotates   = before_turn.of.epilogue == EpilogueRope;
  assign activates = before_turn.of.epilogue == EpilogueGelu || before_turn.gate;

  for (genvar i = 0; i < EpilogueWidth; i++) begin : gen_value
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
      other_q <= before_residual.of.epilogue == EpilogueRope ? other
               : before_residual.of.epilogue == EpilogueAddResidual ? residuals[i] : MinusZero;
    end

    float_add u_add (.clk_i, .a_i(own_q), .b_i(other_q), .result_o(results_o[i]));
  end
endmodule

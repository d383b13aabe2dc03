// Every `epilogue` as one formula, y * a + b. The residual stream and RoPE's table are here too.
//
//   epilogue              a         b
//   RoPE                  cos       the pair's other y, times sin or -sin
//   GELU, SwiGLU's gate   sigmoid   nothing
//   residual              1         the residual stream
module dtrans_output_elementwise
  import dtrans_hardware_pkg::*;
  import dtrans_isa_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_float_pkg::*;
  import dtrans_epilogue_pkg::*;
(
    input  logic    clk_i,
    input  tag_t    tag_i,
    input  floats_t outputs_i,  // At OutputAt.
    output floats_t results_o   // At ResultAt.
);
  tag_t at_output, rope_read, before_rope, residual_read, before_residual, at_result;

  dtrans_delay #($bits(tag_t), OutputAt) u_output (.clk_i, .data_i(tag_i), .data_o(at_output));
  dtrans_delay #($bits(tag_t), RopeAt - 1 - RamCycles) u_rope_read (
      .clk_i,
      .data_i(tag_i),
      .data_o(rope_read)
  );
  dtrans_delay #($bits(tag_t), RamCycles) u_rope (.clk_i, .data_i(rope_read), .data_o(before_rope));
  dtrans_delay #($bits(tag_t), ResidualAt - 1 - RamCycles) u_residual_read (
      .clk_i,
      .data_i(tag_i),
      .data_o(residual_read)
  );
  dtrans_delay #($bits(tag_t), RamCycles) u_residual (
      .clk_i,
      .data_i(residual_read),
      .data_o(before_residual)
  );
  dtrans_delay #($bits(tag_t), ResultAt) u_result (.clk_i, .data_i(tag_i), .data_o(at_result));

  typedef logic [$clog2(RopeWords)-1:0] rope_address_t;
  typedef logic [$clog2(ResidualWords)-1:0] residual_address_t;

  function automatic rope_address_t rope_of(logic part, row_t row, word_t word);
    return rope_address_t'({part, row, word});
  endfunction

  function automatic residual_address_t residual_of(logic [12:0] block, row_t row, word_t word);
    return residual_address_t'({block, row, word});
  endfunction

  floats_t cos_sin, residuals, outputs;
  output_t rope, adding, done;
  logic unused_fields;

  assign unused_fields = ^{
    at_output, rope_read, before_rope, residual_read, before_residual, at_result,
    rope, adding, done
  };
  assign {rope, adding, done} = {rope_read.of, residual_read.of, at_result.of};

  dtrans_ram #($bits(floats_t), RopeWords) u_rope_table (
      .clk_i,
      .write_i        (at_result.valid && done.sink == SinkRopeTable),
      .write_address_i(rope_of(done.block[0], done.row, at_result.word)),
      .data_i         (results_o),
      .read_i         (rope_read.valid && rope.epilogue == EpilogueRope),
      .read_address_i (rope_of(rope.wide_head && rope.block[0], rope.row, rope_read.word)),
      .data_o         (cos_sin)
  );

  dtrans_ram #($bits(floats_t), ResidualWords) u_residuals (
      .clk_i,
      .write_i        (at_result.valid && keeps_residual(done.epilogue, done.sink)),
      .write_address_i(residual_of(done.block, done.row, at_result.word)),
      .data_i         (results_o),
      .read_i         (residual_read.valid && adding.epilogue == EpilogueAddResidual),
      .read_address_i (residual_of(adding.block, adding.row, residual_read.word)),
      .data_o         (residuals)
  );

  dtrans_delay #($bits(floats_t), GateCycles + 1) u_outputs (
      .clk_i,
      .data_i(outputs_i),
      .data_o(outputs)
  );

  logic rotates, activates, multiplies_q, rotates_q, adds_q;
  assign rotates   = before_rope.of.epilogue == EpilogueRope;
  assign activates = before_rope.of.epilogue == EpilogueGelu || before_rope.gate;

  always_ff @(posedge clk_i) begin
    {multiplies_q, rotates_q} <= {before_rope.valid, before_rope.valid && rotates};
    adds_q <= before_residual.valid;
  end

  for (genvar i = 0; i < EpilogueWidth; i++) begin : gen_value
    float_t gate, factor_q, sine_q, own, other, own_q, other_q;

    dtrans_activation_gate u_gate (
        .clk_i,
        .valid_i(at_output.valid && (at_output.of.epilogue == EpilogueGelu || at_output.gate)),
        .silu_i (at_output.gate),
        .x_i    (outputs_i[i]),
        .gate_o (gate)
    );

    always_ff @(posedge clk_i) begin
      if (before_rope.valid) begin
        factor_q <= rotates ? cos_sin[i&~1] : activates ? gate : One;
        sine_q   <= cos_sin[i|1] ^ (i % 2 == 0 ? MinusZero : '0);
      end
    end

    dtrans_float_multiply u_own (
        .clk_i,
        .valid_i (multiplies_q),
        .a_i     (outputs[i]),
        .b_i     (factor_q),
        .result_o(own)
    );
    dtrans_float_multiply u_other (
        .clk_i,
        .valid_i (rotates_q),
        .a_i     (outputs[i^1]),
        .b_i     (sine_q),
        .result_o(other)
    );

    always_ff @(posedge clk_i) begin
      if (before_residual.valid) begin
        own_q <= own;
        other_q <= before_residual.of.epilogue == EpilogueRope ? other
                 : before_residual.of.epilogue == EpilogueAddResidual ? residuals[i] : MinusZero;
      end
    end

    dtrans_float_add u_add (
        .clk_i,
        .valid_i (adds_q),
        .a_i     (own_q),
        .b_i     (other_q),
        .result_o(results_o[i])
    );
  end
endmodule

// The last multiplication: by the next norm's gain, or by SwiGLU's gate, the block before.
module dtrans_output_gain
  import dtrans_hardware_pkg::*;
  import dtrans_isa_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_float_pkg::*;
  import dtrans_epilogue_pkg::*;
(
    input  logic      clk_i,
    input  logic      valid_i,     // All at ResultAt.
    input  epilogue_e epilogue_i,
    input  sink_e     sink_i,
    input  floats_t   gains_i,
    input  floats_t   results_i,
    output floats_t   gained_o     // At GainedAt.
);
  floats_t gates, results_q, factors_q;
  logic valid_q;

  dtrans_delay #($bits(floats_t), BlockWords) u_gates (.clk_i, .data_i(results_i), .data_o(gates));

  always_ff @(posedge clk_i) begin
    valid_q <= valid_i;
    if (valid_i) begin
      results_q <= results_i;
      if (keeps_residual(epilogue_i, sink_i)) factors_q <= gains_i;
      else if (epilogue_i == EpilogueSwiglu) factors_q <= gates;
      else factors_q <= {EpilogueWidth{One}};
    end
  end

  for (genvar i = 0; i < EpilogueWidth; i++) begin : gen_value
    dtrans_float_multiply u_gain (
        .clk_i,
        .valid_i (valid_q),
        .a_i     (results_q[i]),
        .b_i     (factors_q[i]),
        .result_o(gained_o[i])
    );
  end
endmodule

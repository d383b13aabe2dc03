// The last multiplication: by the next norm's gain, by a soft cap, or by a gate, which is the block before.
module dtrans_output_gain
  import dtrans_hardware_pkg::*;
  import dtrans_isa_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::HasVector;
  import dtrans_float_pkg::*;
  import dtrans_epilogue_pkg::*;
(
    input  logic    clk_i,
    input  tag_t    tag_i,      // All at ResultAt.
    input  floats_t gains_i,
    input  floats_t results_i,
    output floats_t gained_o    // At GainedAt.
);
  floats_t gates, results_q, factors_q;
  logic valid_q, has_gains, unused_fields;

  assign unused_fields = ^tag_i;
  assign has_gains = !tag_i.of_vector && (keeps_residual(tag_i.of.epilogue, tag_i.of.sink) ||
      (HasVector && tag_i.of.epilogue == EpilogueSoftCap));

  dtrans_delay #($bits(floats_t), BlockWords) u_gates (.clk_i, .data_i(results_i), .data_o(gates));

  always_ff @(posedge clk_i) begin
    valid_q <= tag_i.valid;
    if (tag_i.valid) begin
      results_q <= results_i;
      if (has_gains) factors_q <= gains_i;
      else if (tag_i.multiplies) factors_q <= gates;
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

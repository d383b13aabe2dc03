// Every float unit on the same operands, with their results lined up under `valid_o`.
module float_bench
  import dtrans_pipeline_pkg::*;
  import dtrans_float_pkg::*;
(
    input  logic        clk_i,
    input  logic        valid_i,
    input  logic [31:0] a_i,
    input  logic [31:0] b_i,
    output logic        valid_o,
    output logic [31:0] results_o[7]
);
  localparam int Longest = GateCycles;
  localparam int Cycles[7] = '{
      ConvertCycles, MultiplyCycles, AddCycles, InverseCycles, InverseCycles, GateCycles, GateCycles
  };

  float_t results[7];

  dtrans_float_convert u_convert (.*, .is_float_i(1'b0), .value_i(a_i), .result_o(results[0]));
  dtrans_float_multiply u_multiply (.*, .result_o(results[1]));
  dtrans_float_add u_add (.*, .result_o(results[2]));
  dtrans_float_inverse u_reciprocal (.*, .x_i(a_i), .shift_i('0), .result_o(results[3]));
  dtrans_float_inverse #(.Root(1'b1)) u_root (.*, .x_i(a_i), .shift_i('0), .result_o(results[4]));
  dtrans_activation_gate u_gelu (.*, .kind_i(GateGelu), .x_i(a_i), .gate_o(results[5]));
  dtrans_activation_gate u_silu (.*, .kind_i(GateSilu), .x_i(a_i), .gate_o(results[6]));

  dtrans_delay #(1, Longest) u_valid (.clk_i, .data_i(valid_i), .data_o(valid_o));
  for (genvar i = 0; i < 7; i++) begin : gen_result
    dtrans_delay #(32, Longest - Cycles[i]) u_delay (
        .clk_i,
        .data_i(results[i]),
        .data_o(results_o[i])
    );
  end
endmodule

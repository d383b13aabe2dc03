// The datapaths of `vector` and `delta_rule`, for one value a cycle, from the core's float cells. They
// exist only to be synthesised, which shows what that arithmetic costs. They have no control or memory.

// numerics::limited, or without saturation numerics::flushed.
module trial_limit
  import dtrans_float_pkg::*;
#(
    parameter bit Saturates = 1'b1
) (
    input  logic   clk_i,
    input  float_t x_i,
    output float_t y_o
);
  always_ff @(posedge clk_i) begin
    if (x_i.exponent < 8'(Bias - 50)) y_o <= '0;
    else if (Saturates && x_i.exponent > 8'(Bias + 30)) y_o <= {x_i.sign, 8'(Bias + 30), {23{1'b1}}};
    else y_o <= x_i;
  end
endmodule

// The norm's factor and RoPE are left out: the epilogue has those units already.
module trial_vector
  import dtrans_float_pkg::*;
(
    input  logic   clk_i,
    input  logic   valid_i,
    input  logic   gates_i,
    input  logic   is_silu_i,
    input  float_t term_i,
    input  float_t sum_i,
    input  float_t factor_i,
    input  float_t gain_i,
    input  float_t second_i,
    input  float_t addend_i,
    input  float_t scale_i,
    output float_t sum_o,
    output float_t result_o
);
  float_t term, sum, normed, gained, value, second, addend, sigmoid, silu, product, combined, scaled;
  float_t multiplier_q;

  trial_limit u_term (.clk_i, .x_i(term_i), .y_o(term));
  dtrans_float_add u_sum (.*, .a_i(sum_i), .b_i(term), .result_o(sum));
  trial_limit u_limit_sum (.clk_i, .x_i(sum), .y_o(sum_o));
  dtrans_float_multiply u_norm (.*, .a_i(sum_o), .b_i(factor_i), .result_o(normed));
  dtrans_float_multiply u_gain (.*, .a_i(normed), .b_i(gain_i), .result_o(gained));
  trial_limit u_value (.clk_i, .x_i(gained), .y_o(value));

  trial_limit u_second (.clk_i, .x_i(second_i), .y_o(second));
  trial_limit u_addend (.clk_i, .x_i(addend_i), .y_o(addend));
  dtrans_activation_gate u_gate (.*, .silu_i(1'b1), .x_i(second), .gate_o(sigmoid));
  dtrans_float_multiply u_silu (.*, .a_i(second), .b_i(sigmoid), .result_o(silu));
  always_ff @(posedge clk_i) multiplier_q <= !gates_i ? second : is_silu_i ? silu : sigmoid;

  dtrans_float_multiply u_product (.*, .a_i(value), .b_i(multiplier_q), .result_o(product));
  dtrans_float_add u_combine (.*, .a_i(product), .b_i(addend), .result_o(combined));
  dtrans_float_multiply u_scale (.*, .a_i(combined), .b_i(scale_i), .result_o(scaled));
  trial_limit u_result (.clk_i, .x_i(scaled), .y_o(result_o));
endmodule

// Both passes over one element of the state. Columns take turns, which hides the adders' latency.
module trial_delta_rule
  import dtrans_float_pkg::*;
(
    input  logic   clk_i,
    input  logic   valid_i,
    input  float_t first_state_i,
    input  float_t first_key_i,
    input  float_t recalled_i,
    input  float_t state_i,
    input  float_t key_i,
    input  float_t query_i,
    input  float_t decay_i,
    input  float_t delta_i,
    input  float_t output_i,
    output float_t recalled_o,
    output float_t state_o,
    output float_t output_o
);
  float_t read, decayed, written, updated, answer;

  dtrans_float_multiply u_read (.*, .a_i(first_state_i), .b_i(first_key_i), .result_o(read));
  dtrans_float_add u_recall (.*, .a_i(recalled_i), .b_i(read), .result_o(recalled_o));

  dtrans_float_multiply u_decay (.*, .a_i(state_i), .b_i(decay_i), .result_o(decayed));
  dtrans_float_multiply u_write (.*, .a_i(key_i), .b_i(delta_i), .result_o(written));
  dtrans_float_add u_update (.*, .a_i(decayed), .b_i(written), .result_o(updated));
  trial_limit #(1'b0) u_flush (.clk_i, .x_i(updated), .y_o(state_o));
  dtrans_float_multiply u_answer (.*, .a_i(state_o), .b_i(query_i), .result_o(answer));
  dtrans_float_add u_output (.*, .a_i(output_i), .b_i(answer), .result_o(output_o));
endmodule

// numerics::norm_factor, gathered as the residual stream is written. The next matrix need not
// wait for it: the factor is applied to that matrix's outputs. A group's norm is gathered likewise,
// as the scratch buffer is written.
module dtrans_norm
  import dtrans_hardware_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_float_pkg::*;
  import dtrans_epilogue_pkg::*;
(
    input  logic            clk_i,
    input  norm_constants_t constants_i[Norms],
    input  logic            valid_i,
    input  word_t           word_i,
    input  row_t            row_i,
    input  norm_label_t     label_i,
    input  logic            restarts_i,
    input  logic            closes_i,
    input  floats_t         values_i,
    output logic            valid_o,
    output row_t            row_o,
    output norm_label_t     label_o,
    output float_t          factor_o
);
  localparam int LeastExponent = -24;

  logic [EpilogueWidth-1:0][15:0] aligned;
  logic [35:0] squares_q[EpilogueWidth];
  logic [35:0] block_squares;
  exponent_t exponent;
  logic [5:0] octaves;
  logic aligned_valid, squared_valid, summed, restarts, closes, has_sum;
  word_t squared_word;
  row_t summed_row, sum_row;
  float_t sum, mean, variance;

  dtrans_block_align #(LeastExponent) u_align (
      .clk_i,
      .valid_i,
      .word_i,
      .values_i,
      .values_o  (aligned),
      .exponent_o(exponent)
  );

  dtrans_delay #(1, AlignCycles) u_aligned (.clk_i, .data_i(valid_i), .data_o(aligned_valid));

  for (genvar i = 0; i < EpilogueWidth; i++) begin : gen_square
    always_ff @(posedge clk_i) begin
      if (aligned_valid) squares_q[i] <= $signed(aligned[i]) * $signed(aligned[i]);
    end
  end

  dtrans_delay #(1 + $bits(word_t), AlignCycles + 1) u_squared (
      .clk_i,
      .data_i({valid_i, word_i}),
      .data_o({squared_valid, squared_word})
  );

  dtrans_block_reduce #(36, JoinSum) u_block (
      .clk_i,
      .valid_i (squared_valid),
      .word_i  (squared_word),
      .values_i(squares_q),
      .result_o(block_squares)
  );

  dtrans_delay #(6, 1 + ReduceCycles) u_octaves (
      .clk_i,
      .data_i(6'(exponent - exponent_t'(LeastExponent))),
      .data_o(octaves)
  );

  dtrans_delay #(3 + $bits(row_t), AlignCycles + 1 + ReduceCycles) u_summed (
      .clk_i,
      .data_i({valid_i && word_i == '0, restarts_i, closes_i, row_i}),
      .data_o({summed, restarts, closes, summed_row})
  );

  dtrans_norm_squares u_squares (
      .clk_i,
      .valid_i   (summed),
      .restarts_i(restarts),
      .closes_i  (closes),
      .row_i     (summed_row),
      .squares_i (block_squares),
      .octaves_i (octaves),
      .valid_o   (has_sum),
      .row_o     (sum_row),
      .sum_o     (sum)
  );

  localparam int SumCycles = SumOfSquaresAt - ResultAt;

  logic has_mean, has_variance;
  norm_label_t before_sum;
  norm_constants_t constants_q;

  dtrans_delay #($bits(label_i), SumCycles - 1) u_before_sum (
      .clk_i,
      .data_i(label_i),
      .data_o(before_sum)
  );
  dtrans_delay #($bits(label_i), NormFactorAt - SumOfSquaresAt + 1) u_label (
      .clk_i,
      .data_i(before_sum),
      .data_o(label_o)
  );

  // The next sum is a block later at least, so its epsilon lasts until the mean is there.
  float_t epsilon_q;

  always_ff @(posedge clk_i) begin
    constants_q <= constants_i[Norms>1?before_sum.constants : '0];
    if (has_sum) epsilon_q <= constants_q.epsilon;
  end

  dtrans_delay #(1, MultiplyCycles) u_has_mean (.clk_i, .data_i(has_sum), .data_o(has_mean));
  dtrans_delay #(1, AddCycles) u_has_variance (.clk_i, .data_i(has_mean), .data_o(has_variance));

  dtrans_float_multiply u_mean (
      .clk_i,
      .valid_i (has_sum),
      .a_i     (sum),
      .b_i     (constants_q.inverse_width),
      .result_o(mean)
  );
  dtrans_float_add u_epsilon (
      .clk_i,
      .valid_i (has_mean),
      .a_i     (mean),
      .b_i     (epsilon_q),
      .result_o(variance)
  );
  dtrans_float_inverse #(.Root(1'b1)) u_root (
      .clk_i,
      .valid_i (has_variance),
      .x_i     (variance),
      .shift_i ('0),
      .result_o(factor_o)
  );

  dtrans_delay #(1 + $bits(row_t), MultiplyCycles + AddCycles + InverseCycles) u_marks (
      .clk_i,
      .data_i({has_sum, sum_row}),
      .data_o({valid_o, row_o})
  );

  if (BlockWords < MultiplyCycles) begin : gen_rate_check
    $error("a norm's epsilon would be replaced before it is added");
  end
endmodule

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
    // It is a card's share, so the ring makes the factor from `squares_o`.
    input  logic            is_share_i,
    output squares_t        squares_o,   // At SquaresAt.
    output logic            valid_o,
    output row_t            row_o,
    output norm_label_t     label_o,
    output float_t          factor_o
);
  localparam int LeastExponent = -24;

  logic [EpilogueWidth-1:0][15:0] aligned;
  logic [35:0] squares_q[EpilogueWidth];
  exponent_t exponent;
  norm_label_t label;
  logic aligned_valid, squared_valid, summed, restarts, closes;
  word_t squared_word;
  row_t summed_row;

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
      .result_o(squares_o.sum)
  );

  dtrans_delay #(6, 1 + ReduceCycles) u_octaves (
      .clk_i,
      .data_i(6'(exponent - exponent_t'(LeastExponent))),
      .data_o(squares_o.octaves)
  );

  dtrans_delay #(3 + $bits(row_t) + $bits(label), SquaresAt - ResultAt) u_summed (
      .clk_i,
      .data_i({valid_i && word_i == '0 && !is_share_i, restarts_i, closes_i, row_i, label_i}),
      .data_o({summed, restarts, closes, summed_row, label})
  );

  dtrans_norm_factor u_factor (
      .clk_i,
      .constants_i,
      .valid_i   (summed),
      .row_i     (summed_row),
      .label_i   (label),
      .restarts_i(restarts),
      .closes_i  (closes),
      .squares_i (squares_o),
      .valid_o,
      .row_o,
      .label_o,
      .factor_o
  );
endmodule

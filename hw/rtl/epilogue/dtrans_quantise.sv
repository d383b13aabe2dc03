// numerics::quantise of a stream of blocks, from GainedAt to QuantisedAt.
module dtrans_quantise
  import dtrans_hardware_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_epilogue_pkg::*;
(
    input  logic                          clk_i,
    input  logic                          valid_i,
    input  logic                          rotates_i,
    input  word_t                         word_i,
    input  floats_t                       values_i,
    output logic [EpilogueWidth-1:0][7:0] values_o,
    output exponent_t                     exponent_o
);
  logic [EpilogueWidth-1:0][15:0] aligned;
  logic [EpilogueWidth-1:0][21:0] rotated;
  exponent_t aligned_exponent, rotated_exponent;
  logic aligned_valid, aligned_rotates, rotated_valid;
  word_t aligned_word, rotated_word;

  dtrans_block_align u_align (
      .clk_i,
      .valid_i,
      .word_i,
      .values_i,
      .values_o  (aligned),
      .exponent_o(aligned_exponent)
  );

  dtrans_delay #(2 + $bits(word_t), AlignCycles) u_aligned (
      .clk_i,
      .data_i({valid_i, valid_i && rotates_i, word_i}),
      .data_o({aligned_valid, aligned_rotates, aligned_word})
  );

  dtrans_block_hadamard u_hadamard (
      .clk_i,
      .valid_i  (aligned_valid),
      .rotates_i(aligned_rotates),
      .word_i   (aligned_word),
      .values_i (aligned),
      .values_o (rotated)
  );

  dtrans_delay #(1 + $bits(word_t) + $bits(exponent_t), HadamardCycles) u_rotated (
      .clk_i,
      .data_i({aligned_valid, aligned_word, aligned_exponent}),
      .data_o({rotated_valid, rotated_word, rotated_exponent})
  );

  dtrans_block_narrow u_narrow (
      .clk_i,
      .valid_i   (rotated_valid),
      .word_i    (rotated_word),
      .values_i  (rotated),
      .exponent_i(rotated_exponent),
      .values_o,
      .exponent_o
  );
endmodule

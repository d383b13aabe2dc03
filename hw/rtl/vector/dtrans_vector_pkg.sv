// What passes between the parts of the vector unit.
package dtrans_vector_pkg;
  import dtrans_isa_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;

  typedef logic [$clog2(Batch)-1:0] member_t;  // An index into a batch of dtrans_series.

  // Asks for a word of operands, with its gains and its norm factor.
  typedef struct packed {
    logic     valid;
    operand_e operand;
    logic     of_scalars;  // In place of the operand, the scalar unit's results.
    logic     limits;
    row_t     row;
    block_t   block;
    word_t    word;
    logic     norm;
    block_t   group_end;   // A group's factor is kept under its last block.
    block_t   gain;
    word_t    gain_word;
  } vector_read_t;
endpackage

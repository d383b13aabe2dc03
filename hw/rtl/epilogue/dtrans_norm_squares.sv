// numerics::SumOfSquares for each row of the tile. A block takes four cycles or more to arrive,
// which is time enough to add it to a 128-bit sum one 32-bit limb after another.
module dtrans_norm_squares
  import dtrans_hardware_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_float_pkg::*;
(
    input  logic          clk_i,
    input  logic          valid_i,     // For one cycle in four at most.
    input  logic          restarts_i,
    input  logic          closes_i,
    input  row_t          row_i,
    input  logic   [35:0] squares_i,
    input  logic   [ 5:0] octaves_i,   // The block's exponent, above the least.
    output logic          valid_o,     // After a row's last block.
    output row_t          row_o,
    output float_t        sum_o
);
  localparam int LeastBit = -48;

  typedef struct packed {
    logic valid;
    logic restarts;
    logic closes;
    row_t row;
    logic [1:0] limb;
  } limb_op_t;

  logic [31:0] limbs[TileTokens*4];
  limb_op_t reading_q, adding_q, writing_q;
  logic [2:0][31:0] shifted_q;
  logic [1:0] first_limb_q, term_limb;
  logic [31:0] term_q, stored_q, sum_q, below_q;
  logic carry_q;

  // The highest limb that is not zero, and the one below it.
  logic [63:0] top_q;
  logic [1:0] top_limb_q;
  logic has_top_q;

  assign term_limb = reading_q.limb - first_limb_q;

  always_ff @(posedge clk_i) begin
    if (writing_q.valid) limbs[{writing_q.row, writing_q.limb}] <= sum_q;
    below_q <= sum_q;
    has_top_q <= writing_q.valid && writing_q.closes && &writing_q.limb;
    if (writing_q.limb == '0 || sum_q != '0) begin
      top_q <= {sum_q, writing_q.limb == '0 ? '0 : below_q};
      top_limb_q <= writing_q.limb;
    end

    {carry_q, sum_q} <= 33'(stored_q) + 33'(term_q) + 33'(adding_q.limb != '0 && carry_q);
    writing_q <= adding_q;

    stored_q <= reading_q.restarts ? '0 : limbs[{reading_q.row, reading_q.limb}];
    term_q <= reading_q.limb < first_limb_q || term_limb == 2'd3 ? '0 : shifted_q[term_limb];
    adding_q <= reading_q;

    if (valid_i) begin
      shifted_q <= 96'(squares_i) << {octaves_i[3:0], 1'b0};
      first_limb_q <= octaves_i[5:4];
      reading_q <= '{valid: 1'b1, restarts: restarts_i, closes: closes_i, row: row_i, limb: '0};
    end else begin
      reading_q.limb <= reading_q.limb + 1'b1;
      if (&reading_q.limb) reading_q.valid <= 1'b0;
    end
  end

  logic unused_restarts;
  assign unused_restarts = writing_q.restarts;

  dtrans_float_normalise #(.Width(64), .Truncate(1'b1)) u_normalise (
      .clk_i,
      .valid_i    (has_top_q),
      .sign_i     (1'b0),
      .exponent_i (wide_exponent_t'(Bias + LeastBit + 31 + 32 * top_limb_q)),
      .magnitude_i(top_q),
      .result_o   (sum_o)
  );

  dtrans_delay #(1 + $bits(row_t), 1 + NormaliseCycles) u_marks (
      .clk_i,
      .data_i({writing_q.valid && writing_q.closes && &writing_q.limb, writing_q.row}),
      .data_o({valid_o, row_o})
  );

  if (BlockWords < 4) begin : gen_rate_check
    $error("a block must take at least as many cycles as the sum has limbs");
  end
endmodule

// numerics::narrow, NarrowCycles later.
module dtrans_block_narrow
  import dtrans_hardware_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
(
    input  logic                           clk_i,
    input  logic                           valid_i,
    input  word_t                          word_i,
    input  logic [EpilogueWidth-1:0][21:0] values_i,
    input  exponent_t                      exponent_i,
    output logic [EpilogueWidth-1:0][7:0]  values_o,
    output exponent_t                      exponent_o
);
  localparam int OperandBits = 7;

  logic [20:0] magnitudes_q[EpilogueWidth];
  logic [20:0] bits_used;
  logic [EpilogueWidth-1:0][21:0] waited;
  logic [3:0] shift_d, shift_q;
  logic [NarrowCycles-1:1] valid_at_q;
  word_t word_q;
  exponent_t exponent;

  dtrans_block_reduce #(21, JoinOr) u_bits (
      .clk_i,
      .valid_i (valid_at_q[1]),
      .word_i  (word_q),
      .values_i(magnitudes_q),
      .result_o(bits_used)
  );

  dtrans_delay #($bits(waited) + $bits(exponent), ReduceCycles + 2) u_wait (
      .clk_i,
      .data_i({exponent_i, values_i}),
      .data_o({exponent, waited})
  );
  dtrans_delay #($bits(exponent), 3) u_exponent (
      .clk_i,
      .data_i(exponent + exponent_t'(shift_q)),
      .data_o(exponent_o)
  );

  always_comb begin
    shift_d = '0;
    for (int i = OperandBits; i < 21; i++) if (bits_used[i]) shift_d = 4'(i + 1 - OperandBits);
  end

  logic unused_bits;
  assign unused_bits = ^bits_used[OperandBits-1:0];

  always_ff @(posedge clk_i) begin
    shift_q <= shift_d;
    valid_at_q <= {valid_at_q[NarrowCycles-2:1], valid_i};
    word_q <= word_i;
  end

  for (genvar i = 0; i < EpilogueWidth; i++) begin : gen_value
    logic signed [8:0] halves_q, rounded_q;

    always_ff @(posedge clk_i) begin
      if (valid_at_q[NarrowCycles-1]) begin
        values_o[i] <= rounded_q == 128 ? 8'sd127 : rounded_q == -128 ? -8'sd127 : rounded_q[7:0];
      end
      if (valid_at_q[NarrowCycles-2]) rounded_q <= 9'(round_halves(33'(halves_q)));
      if (valid_at_q[NarrowCycles-3]) halves_q <= 9'($signed({waited[i], 1'b0}) >>> shift_q);
      if (valid_i) magnitudes_q[i] <= 21'(values_i[i][21] ? -values_i[i] : values_i[i]);
    end
  end

  if (NarrowCycles != ReduceCycles + 5) begin : gen_depth_check
    $error("NarrowCycles in hw/pipeline.toml is not this unit's depth");
  end
endmodule

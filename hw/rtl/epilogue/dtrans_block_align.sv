// numerics::align, AlignCycles later.
module dtrans_block_align
  import dtrans_hardware_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_float_pkg::*;
  import dtrans_epilogue_pkg::*;
#(
    parameter int LeastExponent = -48
) (
    input  logic                           clk_i,
    input  logic                           valid_i,
    input  word_t                          word_i,
    input  floats_t                        values_i,
    output logic [EpilogueWidth-1:0][15:0] values_o,
    output exponent_t                      exponent_o
);
  localparam int Kept = 14;  // The bits of a fraction that are kept.
  localparam logic [7:0] Saturated = 8'(Bias + 30), LeastTop = 8'(Bias + LeastExponent + Kept);

  typedef struct packed {
    logic            sign;
    logic [7:0]      exponent;
    logic [Kept-1:0] fraction;
  } short_t;

  logic [7:0] exponents[EpilogueWidth];
  logic [7:0] largest, top_q;
  short_t [EpilogueWidth-1:0] shortened, waited;
  logic [AlignCycles-1:1] valid_at_q;

  dtrans_block_reduce #(8, JoinLargest) u_largest (
      .clk_i,
      .valid_i,
      .word_i,
      .values_i(exponents),
      .result_o(largest)
  );

  dtrans_delay #($bits(waited), ReduceCycles + 1) u_wait (
      .clk_i,
      .data_i(shortened),
      .data_o(waited)
  );
  dtrans_delay #($bits(exponent_t), 3) u_exponent (
      .clk_i,
      .data_i(exponent_t'(top_q - 8'(Bias + Kept))),
      .data_o(exponent_o)
  );

  always_ff @(posedge clk_i) begin
    top_q <= largest > Saturated ? Saturated : largest < LeastTop ? LeastTop : largest;
    valid_at_q <= {valid_at_q[AlignCycles-2:1], valid_i};
  end

  for (genvar i = 0; i < EpilogueWidth; i++) begin : gen_value
    logic [7:0] gap_q;
    logic [Kept:0] mantissa_q, magnitude_q;
    logic [1:0] sign_q;
    logic unused_bits;

    assign unused_bits = ^values_i[i].fraction;
    assign exponents[i] = values_i[i].exponent;
    assign shortened[i] = exponents[i] > Saturated ? {values_i[i].sign, Saturated, {Kept{1'b1}}}
                                                   : values_i[i][31-:$bits(short_t)];

    always_ff @(posedge clk_i) begin
      if (valid_at_q[AlignCycles-1]) values_o[i] <= sign_q[1] ? -16'(magnitude_q) : 16'(magnitude_q);

      if (valid_at_q[AlignCycles-2]) begin
        magnitude_q <= mantissa_q >> gap_q;
        sign_q[1] <= sign_q[0];
      end

      if (valid_at_q[AlignCycles-3]) begin
        gap_q <= top_q - waited[i].exponent;
        mantissa_q <= {1'b1, waited[i].fraction};
        sign_q[0] <= waited[i].sign;
      end
    end
  end

  if (AlignCycles != ReduceCycles + 4) begin : gen_depth_check
    $error("AlignCycles in hw/pipeline.toml is not this unit's depth");
  end
endmodule

// Makes a float of a magnitude whose top bit, set or not, has the biased exponent `exponent_i`.
module dtrans_float_normalise
  import dtrans_pipeline_pkg::*;
  import dtrans_float_pkg::*;
#(
    parameter int Width = 32,  // 32 or 64. Unless all are zero, one of the top 32 bits is set.
    parameter bit Truncate = 1'b0
) (
    input  logic                       clk_i,
    input  logic                       sign_i,
    input  wide_exponent_t             exponent_i,
    input  logic           [Width-1:0] magnitude_i,
    output float_t                     result_o
);
  logic [Width-1:0] coarse_q, fine_q;
  logic [4:3] coarse_zeros_d, coarse_zeros_q;
  logic [2:0] fine_zeros;
  wide_exponent_t exponent_1_q, exponent_2_q;
  logic [1:0] sign_q;
  logic up;

  // First by whole bytes, and then by bits.
  always_comb begin
    coarse_zeros_d = '0;
    for (int i = 0; i < 4; i++) if (magnitude_i[Width-32+8*i+:8] != '0) coarse_zeros_d = 2'(3 - i);
    fine_zeros = '0;
    for (int i = 0; i < 8; i++) if (coarse_q[Width-8+i]) fine_zeros = 3'(7 - i);
  end

  assign up = !Truncate && fine_q[Width-25] && (fine_q[Width-24] || fine_q[Width-26:0] != '0);

  always_ff @(posedge clk_i) begin
    result_o <= rounded(sign_q[1], fine_q[Width-1] ? exponent_2_q : '0, fine_q[Width-2-:23], up);

    fine_q <= coarse_q << fine_zeros;
    exponent_2_q <= exponent_1_q - wide_exponent_t'({coarse_zeros_q, fine_zeros});

    coarse_q <= magnitude_i << {coarse_zeros_d, 3'd0};
    coarse_zeros_q <= coarse_zeros_d;
    exponent_1_q <= exponent_i;
    sign_q <= {sign_q[0], sign_i};
  end

  if (NormaliseCycles != $bits(sign_q) + 1) begin : gen_depth_check
    $error("NormaliseCycles in hw/pipeline.toml is not this unit's depth");
  end
endmodule

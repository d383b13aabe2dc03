// Makes a float of a magnitude whose top bit, set or not, has the biased exponent `exponent_i`.
module dtrans_float_normalise
  import dtrans_pipeline_pkg::*;
  import dtrans_float_pkg::*;
#(
    parameter int Width = 32,  // 32 or 64. Unless all are zero, one of the top 32 bits is set.
    parameter bit Truncate = 1'b0
) (
    input  logic                       clk_i,
    input  logic                       valid_i,
    input  logic                       sign_i,
    input  wide_exponent_t             exponent_i,
    input  logic           [Width-1:0] magnitude_i,
    output float_t                     result_o
);
  logic [Width-1:0] coarse_q, fine_q;
  logic [4:3] coarse_zeros_q;
  wide_exponent_t exponent_1_q, exponent_2_q;
  logic [1:0] valid_q, sign_q;

  function automatic logic [1:0] leading_zero_bytes(logic [31:0] bits);
    leading_zero_bytes = '0;
    for (int i = 0; i < 4; i++) if (bits[8*i+:8] != '0) leading_zero_bytes = 2'(3 - i);
  endfunction

  function automatic logic [2:0] leading_zeros(logic [7:0] bits);
    leading_zeros = '0;
    for (int i = 0; i < 8; i++) if (bits[i]) leading_zeros = 3'(7 - i);
  endfunction

  // It shifts first by whole bytes, and then by bits.
  always_ff @(posedge clk_i) begin
    if (valid_q[1]) begin
      automatic logic up = !Truncate && fine_q[Width-25] &&
          (fine_q[Width-24] || fine_q[Width-26:0] != '0);
      result_o <= rounded(sign_q[1], fine_q[Width-1] ? exponent_2_q : '0, fine_q[Width-2-:23], up);
    end

    if (valid_q[0]) begin
      automatic logic [2:0] zeros = leading_zeros(coarse_q[Width-1-:8]);
      fine_q <= coarse_q << zeros;
      exponent_2_q <= exponent_1_q - wide_exponent_t'({coarse_zeros_q, zeros});
      sign_q[1] <= sign_q[0];
    end

    if (valid_i) begin
      automatic logic [1:0] bytes = leading_zero_bytes(magnitude_i[Width-1-:32]);
      coarse_q <= magnitude_i << {bytes, 3'd0};
      coarse_zeros_q <= bytes;
      exponent_1_q <= exponent_i;
      sign_q[0] <= sign_i;
    end
    valid_q <= {valid_q[0], valid_i};
  end

  if (NormaliseCycles != $bits(sign_q) + 1) begin : gen_depth_check
    $error("NormaliseCycles in hw/pipeline.toml is not this unit's depth");
  end
endmodule

// The sum of two floats, AddCycles later.
module dtrans_float_add
  import dtrans_pipeline_pkg::*;
  import dtrans_float_pkg::*;
(
    input  logic   clk_i,
    input  logic   valid_i,
    input  float_t a_i,
    input  float_t b_i,
    output float_t result_o
);
  logic [23:0] larger_1_q, larger_2_q, smaller_q;
  logic [7:0] gap_q, exponent_1_q, exponent_2_q;
  logic [25:0] aligned_q;  // With guard and round bits.
  logic [1:0] sticky_q;  // For each half of the bits, which keeps the path short.
  logic [27:0] sum_q;
  wide_exponent_t exponent_3_q;
  logic [2:0] valid_q, sign_q;
  logic [1:0] subtract_q;

  function automatic logic [23:0] mantissa_of(logic [30:0] magnitude);
    return magnitude[30:23] == '0 ? '0 : {1'b1, magnitude[22:0]};
  endfunction

  always_ff @(posedge clk_i) begin
    if (valid_q[1]) begin
      sum_q <= subtract_q[1] ? {1'b0, larger_2_q, 3'd0} - 28'({aligned_q, |sticky_q})
                             : {1'b0, larger_2_q, 3'd0} + 28'({aligned_q, |sticky_q});
      exponent_3_q <= 10'(exponent_2_q) + 10'd1;
      sign_q[2] <= sign_q[1];
    end

    if (valid_q[0]) begin
      // The bits that fall off are found beside the shift, not after it.
      automatic logic is_far = gap_q[7:5] != '0;
      automatic logic [25:0] kept = is_far ? '0 : {smaller_q, 2'd0} >> gap_q[4:0];
      automatic logic [25:0] lost = {smaller_q, 2'd0} & (is_far ? '1 : ~(26'('1) << gap_q[4:0]));
      aligned_q <= kept;
      sticky_q <= {|lost[25:13], |lost[12:0]};
      larger_2_q <= larger_1_q;
      exponent_2_q <= exponent_1_q;
      sign_q[1] <= sign_q[0];
      subtract_q[1] <= subtract_q[0];
    end

    if (valid_i) begin
      automatic logic swap = b_i[30:0] > a_i[30:0];
      automatic logic subtract = a_i.sign != b_i.sign;
      automatic logic cancels = subtract && a_i[30:0] == b_i[30:0];
      larger_1_q <= swap ? mantissa_of(b_i[30:0]) : mantissa_of(a_i[30:0]);
      smaller_q <= swap ? mantissa_of(a_i[30:0]) : mantissa_of(b_i[30:0]);
      exponent_1_q <= swap ? b_i.exponent : a_i.exponent;
      gap_q <= swap ? b_i.exponent - a_i.exponent : a_i.exponent - b_i.exponent;
      sign_q[0] <= swap ? b_i.sign : a_i.sign && !cancels;
      subtract_q[0] <= subtract;
    end
    valid_q <= {valid_q[1:0], valid_i};
  end

  dtrans_float_normalise u_normalise (
      .clk_i,
      .valid_i    (valid_q[2]),
      .sign_i     (sign_q[2]),
      .exponent_i (exponent_3_q),
      .magnitude_i({sum_q, 4'd0}),
      .result_o
  );

  if (AddCycles != $bits(sign_q) + NormaliseCycles) begin : gen_depth_check
    $error("AddCycles in hw/pipeline.toml is not this unit's depth");
  end
endmodule

// The rest of numerics::attend_block, in two passes over a block's positions, one a cycle.
// The first finds the maxima. The second yields each
// position's weight on its value, and the total, three cycles later.
module attend_weight (
    input  logic               clk_i,
    input  logic               first_i,
    input  logic               find_maxima_i,
    input  logic        [ 6:0] mantissa_i,
    input  logic signed [22:0] exponent_i,
    input  logic signed [ 6:0] value_exponent_i,
    output logic signed [22:0] maximum_o,
    output logic signed [22:0] weighted_exponent_o,
    output logic        [ 6:0] weight_o,
    output logic        [20:0] total_o
);
  logic signed [22:0] exponent_q, joined_q;
  logic [6:0] mantissa_1_q, mantissa_2_q;
  logic [1:0] first_q;
  logic find_maxima_q;

  // One subtraction both compares, in the first pass, and gives the shift, in the second.
  logic signed [23:0] total_gap, weight_gap;
  assign total_gap = {maximum_o[22], maximum_o} - {exponent_q[22], exponent_q};
  assign weight_gap = {weighted_exponent_o[22], weighted_exponent_o} - {joined_q[22], joined_q};

  logic [4:0] total_shift_q;
  logic [3:0] weight_shift_q;
  logic [15:0] term_halves;
  logic [7:0] weight_halves;
  assign term_halves   = {mantissa_2_q, 9'd0} >> total_shift_q;
  assign weight_halves = {mantissa_2_q, 1'b0} >> weight_shift_q;

  always_ff @(posedge clk_i) begin
    first_q <= {first_q[0], first_i};

    find_maxima_q <= find_maxima_i;
    exponent_q <= exponent_i;
    joined_q <= exponent_i + {{16{value_exponent_i[6]}}, value_exponent_i};
    mantissa_1_q <= mantissa_i;

    if (find_maxima_q && (first_q[0] || total_gap[23])) maximum_o <= exponent_q;
    if (find_maxima_q && (first_q[0] || weight_gap[23])) weighted_exponent_o <= joined_q;
    total_shift_q <= {|total_gap[22:4], total_gap[3:0]};
    weight_shift_q <= {|weight_gap[22:3], weight_gap[2:0]};
    mantissa_2_q <= mantissa_1_q;

    weight_o <= weight_halves[7:1] + {6'd0, weight_halves[0]};
    total_o <= (first_q[1] ? 21'd0 : total_o) + {6'd0, term_halves[15:1]} +
        {20'd0, term_halves[0]};
  end
endmodule

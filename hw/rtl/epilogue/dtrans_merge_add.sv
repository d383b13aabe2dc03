// Adds two sets of values at the larger of their exponents, as numerics::merge does.
// The exponents come two cycles before the values, and the results two cycles after.
module dtrans_merge_add
  import dtrans_core_pkg::*;
#(
    parameter int Count = 1
) (
    input  logic                     clk_i,
    input  logic                     valid_i,             // Comes with the exponents.
    input  logic                     merges_i,            // If not, the earlier side is zero.
    input  power_t                   earlier_exponent_i,
    input  power_t                   later_exponent_i,
    input  logic   [Count-1:0][31:0] earlier_i,
    input  logic   [Count-1:0][31:0] later_i,
    output power_t                   exponent_o,
    output logic   [Count-1:0][31:0] sums_o
);
  gap_t rise_q, fall_q;
  power_t earlier_q, later_q, exponent_q;
  logic [4:0] shift_q;
  logic [2:0] valid_q;
  logic [1:0] merges_q;
  logic later_wins, later_wins_q;

  assign later_wins = !merges_q[0] || rise_q >= 0;

  dtrans_delay #($bits(power_t), 2) u_exponent (.clk_i, .data_i(exponent_q), .data_o(exponent_o));

  always_ff @(posedge clk_i) begin
    later_wins_q <= later_wins;
    exponent_q <= later_wins ? later_q : earlier_q;
    shift_q <= clamp_shift(later_wins ? rise_q : fall_q);

    rise_q <= gap_t'(later_exponent_i) - gap_t'(earlier_exponent_i);
    fall_q <= gap_t'(earlier_exponent_i) - gap_t'(later_exponent_i);
    earlier_q <= earlier_exponent_i;
    later_q <= later_exponent_i;
    merges_q <= {merges_q[0], merges_i};
    valid_q <= {valid_q[1:0], valid_i};
  end

  for (genvar i = 0; i < Count; i++) begin : gen_value
    logic [31:0] larger_q;
    logic signed [32:0] halves_q;

    always_ff @(posedge clk_i) if (valid_q[2]) sums_o[i] <= larger_q + round_halves(halves_q);
    always_ff @(posedge clk_i) begin
      if (valid_q[1]) begin
        larger_q <= later_wins_q ? later_i[i] : earlier_i[i];
        halves_q <= merges_q[1] ? to_halves(later_wins_q ? earlier_i[i] : later_i[i], shift_q) : '0;
      end
    end
  end
endmodule

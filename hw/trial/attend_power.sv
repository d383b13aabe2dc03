// numerics::score and its power of two: takes the product of one query block and one key block a
// cycle. Three cycles after a head's last block, 2^score is `mantissa_o / 64 * 2^exponent_o`.
module attend_power (
    input  logic               clk_i,
    input  logic               first_i,
    input  logic signed [20:0] dot_i,
    input  logic signed [ 6:0] query_exponent_i,
    input  logic signed [ 6:0] key_exponent_i,
    output logic        [ 6:0] mantissa_o,
    output logic signed [22:0] exponent_o
);
  logic [6:0] powers[64];
  for (genvar i = 0; i < 64; i++) begin : gen_powers
    localparam integer Power = $rtoi(64.0 * 2.0 ** ((i + 0.5) / 64.0) + 0.5);
    assign powers[i] = Power[6:0];
  end

  logic signed [7:0] shift;
  assign shift = 8'sd6 - {query_exponent_i[6], query_exponent_i} -
      {key_exponent_i[6], key_exponent_i};

  logic signed [20:0] dot_q;
  logic signed [28:0] term_q;
  logic signed [30:0] score_q;
  logic [4:0] shift_q;
  logic [1:0] first_q;

  always_ff @(posedge clk_i) begin
    first_q <= {first_q[0], first_i};

    dot_q <= dot_i;
    shift_q <= shift[7] ? 5'd0 : (|shift[6:5] ? 5'd31 : shift[4:0]);

    term_q <= $signed({dot_q, 8'd0}) >>> shift_q;

    score_q <= (first_q[1] ? 31'd0 : score_q) + {{2{term_q[28]}}, term_q};
  end

  assign mantissa_o = powers[score_q[7:2]];
  assign exponent_o = score_q[30:8];
endmodule

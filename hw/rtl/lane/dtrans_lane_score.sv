// The first half of numerics::attend_block: each position's power of two, and the largest.
module dtrans_lane_score
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_lane_pkg::*;
(
    input  logic               clk_i,
    input  op_t                at_multiply_i,
    input  op_t                before_block_i,
    input  logic               visible_i,
    input  logic       [127:0] entry_i,     // A cycle after MultiplyAt.
    input  exponent_t          exponent_i,  // The query's, a cycle before BlockAt.
    input  dot_t               block_i,     // At BlockAt.
    output score_out_t         score_o
);
  localparam int EntryAt = MultiplyAt + 1;

  // The maxima of a block that a window hides whole. Its sums are zero, so a merge ignores it.
  localparam power_t Least = power_t'(1) << ($bits(power_t) - 1);

  op_t at_entry, at_block, at_term, at_score;
  logic visible, unused_fields;

  assign unused_fields = ^{at_entry, at_term, at_score};

  always_ff @(posedge clk_i) begin
    at_score <= at_term;
    at_term  <= at_block;
    at_block <= before_block_i;
    at_entry <= at_multiply_i;
  end

  dtrans_delay #(1, BlockAt + 2) u_visible (.clk_i, .data_i(visible_i), .data_o(visible));

  // For each of an entry's positions: the exponents of two parts of its key, then of its value.
  logic [3:0][7:0] exponents;
  exponent_t key_exponent_q, key_exponent;
  exponent_t [1:0] value_exponents_q, value_exponents;
  logic unused_signs;

  assign exponents = entry_i[32*at_entry.position[1:0]+:32];
  assign unused_signs = ^exponents;

  always_ff @(posedge clk_i) begin
    if (at_entry.step == StepScore) begin
      key_exponent_q <= exponents[{1'b0, at_entry.part}][6:0];
      if (Pairs == 1 || at_entry.takes_values) begin
        value_exponents_q <= {exponents[3][6:0], exponents[2][6:0]};
      end
    end
  end

  dtrans_delay #(7, BlockAt - EntryAt - 2) u_key_exponent (
      .clk_i,
      .data_i(key_exponent_q),
      .data_o(key_exponent)
  );

  dtrans_delay #(14, BlockAt - EntryAt + 1) u_value_exponents (
      .clk_i,
      .data_i(value_exponents_q),
      .data_o(value_exponents)
  );

  localparam logic signed [7:0] RotationBits = 6;

  logic signed [7:0] shift;
  logic [4:0] shift_q;
  logic signed [28:0] term_q;
  logic signed [$bits(power_t)+7:0] score_q;
  logic scored, counts_q, restarts_q;
  power_t [1:0] joined_q;

  assign shift = RotationBits - 8'(exponent_i) - 8'(key_exponent);
  assign scored = at_score.step == StepScore && at_score.last;

  always_ff @(posedge clk_i) begin
    if (counts_q) begin
      if (restarts_q || score_o.power.exponent > score_o.maxima.maximum) begin
        score_o.maxima.maximum <= score_o.power.exponent;
      end
      for (int part = 0; part < 2; part++) begin
        if (restarts_q || joined_q[part] > score_o.maxima.exponents[part]) begin
          score_o.maxima.exponents[part] <= joined_q[part];
        end
      end
    end else if (HasWindows && restarts_q) begin
      score_o.maxima <= {3{Least}};
    end
    score_o.has_maxima <= score_o.ends_query;

    score_o.has_power <= scored;
    score_o.ends_query <= scored && at_score.ends_query;
    counts_q <= scored && visible;
    restarts_q <= scored && at_score.position == '0;
    if (scored) begin
      score_o.bank <= at_score.bank;
      score_o.position <= at_score.position;
      score_o.power.mantissa <= visible ? 7'(dtrans_tables_pkg::SoftmaxPowers[score_q[7:2]]) : '0;
      score_o.power.exponent <= score_q[8+:$bits(power_t)];
      score_o.power.value_exponents <= value_exponents;
      for (int part = 0; part < 2; part++) begin
        joined_q[part] <= score_q[8+:$bits(power_t)] + power_t'(value_exponents[part]);
      end
    end

    if (at_term.step == StepScore && at_term.last_slice) begin
      score_q <= (at_term.first ? '0 : score_q) + $bits(score_q)'(term_q);
    end
    term_q  <= $signed({block_i, 8'd0}) >>> shift_q;
    shift_q <= shift < 0 ? 5'd0 : shift > 31 ? 5'd31 : shift[4:0];
  end
endmodule

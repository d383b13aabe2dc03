// The second half of numerics::attend_block: each position's weight, and the block's total.
// It keeps the powers of ScoreBanks queries, so the next scores are made while these are used.
module dtrans_lane_softmax
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_lane_pkg::*;
(
    input  logic             clk_i,
    input  score_out_t       score_i,
    input  pv_op_t           pv_i,
    output logic       [6:0] weight_o,      // A cycle before MultiplyAt.
    output logic             has_header_o,
    output header_t          header_o
);
  // Plain vectors, since Vivado builds a memory of structs from flip-flops.
  (* no_rw_check *) logic [$bits(position_power_t)-1:0] powers[ScoreBanks*Block];
  logic [$bits(maxima_t)-1:0] all_maxima[ScoreBanks];
  maxima_t maxima;
  bank_t ended_bank_q;

  assign maxima = all_maxima[pv_i.bank];

  position_power_t power_q;
  power_t maximum_q, exponent_q;
  power_t [1:0] maxima_1_q, maxima_2_q, maxima_3_q;
  logic [$bits(gap_t)-1:0] total_gap_q, weight_gap_q;
  logic [15:0] term_halves_q;
  logic [7:0] weight_halves;
  logic [6:0] mantissa_q;
  logic [20:0] total_q;
  logic [2:0] valid_q;
  logic part_q, restarts, ends, unused_fields;

  assign unused_fields = ^pv_i;
  assign weight_halves = weight_gap_q > 7 ? '0 : {mantissa_q, 1'b0} >> weight_gap_q[2:0];

  dtrans_delay #(2, 3) u_marks (
      .clk_i,
      .data_i({pv_i.position == '0, pv_i.valid && pv_i.last && pv_i.tag.ends_page}),
      .data_o({restarts, ends})
  );

  assign header_o = '{maximum: maxima_3_q[1], exponent: maxima_3_q[0], total: 32'(total_q)};

  always_ff @(posedge clk_i) begin
    has_header_o <= ends;
    if (valid_q[2]) begin
      total_q <= (restarts ? '0 : total_q) + 21'(term_halves_q[15:1]) + 21'(term_halves_q[0]);
      maxima_3_q <= maxima_2_q;
    end

    if (valid_q[1]) begin
      weight_o <= weight_halves[7:1] + 7'(weight_halves[0]);
      term_halves_q <= total_gap_q > 15 ? '0 : {mantissa_q, 9'd0} >> total_gap_q[3:0];
      maxima_2_q <= maxima_1_q;
    end

    if (valid_q[0]) begin
      total_gap_q <= gap_t'(maximum_q) - gap_t'(power_q.exponent);
      weight_gap_q <=
          gap_t'(exponent_q) - gap_t'(power_q.exponent) - gap_t'(power_q.value_exponents[part_q]);
      mantissa_q <= power_q.mantissa;
      maxima_1_q <= {maximum_q, exponent_q};
    end

    valid_q <= {valid_q[1:0], pv_i.valid};
    if (pv_i.valid) begin
      power_q <= powers[{pv_i.bank, pv_i.position}];
      maximum_q <= maxima.maximum;
      exponent_q <= maxima.exponents[Parts>1&&pv_i.part];
      part_q <= Parts > 1 && pv_i.part;
    end

    if (score_i.has_power) powers[{score_i.bank, score_i.position}] <= score_i.power;
    if (score_i.has_maxima) all_maxima[ended_bank_q] <= score_i.maxima;
    if (score_i.ends_query) ended_bank_q <= score_i.bank;
  end
endmodule

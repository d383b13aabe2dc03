// numerics::route_power and numerics::decay_of, for a batch of values. A row needs only a few, so
// one multiplier and one adder run them as programs. The batch's members take turns at each step.
module dtrans_series
  import dtrans_pipeline_pkg::*;
  import dtrans_tables_pkg::*;
  import dtrans_float_pkg::*;
  import dtrans_vector_pkg::*;
(
    input  logic    clk_i,
    input  logic    rst_i,
    input  logic    decays_i,     // Computes decays. Otherwise it computes a route's powers.
    input  logic    valid_i,      // High for each member of the batch in turn, with no gap.
    input  float_t  argument_i,
    input  float_t  parameter_i,  // The largest score, or the rate.
    // Selects `result_o`, which is valid from Batch cycles after the last step began.
    input  member_t member_i,
    output float_t  result_o
);
  localparam int Steps = RouteSteps + DecaySteps, PowerSteps = 11, Terms = 9;
  localparam int Latency = 3 + MultiplyCycles + AddCycles;
  localparam float_t RoundingShift = 32'h4b40_0000;
  localparam logic [30:0] Twenty = 31'h41a0_0000, Fifty = 31'h4248_0000, Widest = 31'h42fe_0000;

  // A step's operands. It can write the first four.
  typedef enum logic [3:0] {
    X,
    Shifted,
    Rest,
    Sum,
    Argument,
    Parameter,
    Positive,  // The argument, or zero if that is more.
    Scale,     // 2 to the power of the integer in `Shifted`.
    Constant
  } source_e;

  typedef enum logic [2:0] {
    Keep,
    Floor,     // Replaces a value below -20 by one whose power is zero.
    Negative,  // Minus its magnitude, and -50 at least.
    Negate,    // Negates, and clamps to within 127 of zero.
    AtMostOne  // Clamps to 1, and flushes tiny values to zero.
  } clamp_e;

  typedef struct packed {
    source_e source;
    float_t  constant;
  } operand_t;

  // result = clamp(a * b + c)
  typedef struct packed {
    source_e  result;
    operand_t a;
    operand_t b;
    operand_t c;
    clamp_e  clamp;
  } step_t;

  // These only fill a table as the design is elaborated, so no simulation runs them.
  // verilator coverage_off
  function automatic operand_t from(source_e source);
    return {source, 32'd0};
  endfunction

  function automatic operand_t fixed(logic [31:0] value);
    return {Constant, value};
  endfunction

  // numerics::exp2 of X.
  function automatic step_t power_step(int index, source_e result, clamp_e clamp);
    if (index == 0) return {Shifted, from(X), fixed(One), fixed(RoundingShift), Keep};
    if (index == 1) return {Rest, from(Shifted), fixed(One), fixed(RoundingShift ^ MinusZero), Keep};
    if (index == 2) return {Rest, from(Rest), fixed(MinusOne), from(X), Keep};
    if (index == PowerSteps - 1) return {result, from(Sum), from(Scale), fixed(MinusZero), clamp};
    return {
      Sum, index == 3 ? fixed(Exp2Series[0]) : from(Sum), from(Rest), fixed(Exp2Series[index-2]), Keep
    };
  endfunction

  // The series of log2(1 + X) / X, two steps a term.
  function automatic step_t log_step(int index);
    logic [3:0] term = 4'(Terms - 2 - index / 2);
    if (index % 2 == 0) return {Rest, from(X), fixed(One), fixed(LogNodes[term] ^ MinusZero), Keep};
    return {
      Sum,
      index == 1 ? fixed(LogDifferences[Terms-1]) : from(Sum),
      from(Rest),
      fixed(LogDifferences[term]),
      Keep
    };
  endfunction

  localparam int LogAt = RouteSteps + 1 + PowerSteps, SoftplusAt = LogAt + 2 * (Terms - 1);

  // A route's program, and then a decay's.
  function automatic step_t step_at(int index);
    if (index == 0) return {X, from(Parameter), fixed(MinusOne), from(Argument), Floor};
    if (index < RouteSteps) return power_step(index - 1, Sum, Keep);
    if (index == RouteSteps) return {X, from(Argument), fixed(One), fixed(MinusZero), Negative};
    if (index < LogAt) return power_step(index - RouteSteps - 1, X, Keep);
    if (index < SoftplusAt) return log_step(index - LogAt);
    if (index == SoftplusAt) return {Sum, from(X), from(Sum), from(Positive), Keep};
    if (index == SoftplusAt + 1) return {X, from(Sum), from(Parameter), fixed(MinusZero), Negate};
    return power_step(index - SoftplusAt - 2, Sum, AtMostOne);
  endfunction
  // verilator coverage_on

  logic [$bits(step_t)-1:0] steps[Steps];

  for (genvar i = 0; i < Steps; i++) begin : gen_step
    localparam step_t Step = step_at(i);
    assign steps[i] = Step;
  end

  // Plain vectors, since Vivado builds a memory of structs from flip-flops.
  logic [31:0] xs[Batch], shifteds[Batch], rests[Batch], sums[Batch];
  logic [31:0] arguments[Batch], parameters[Batch];

  logic [$clog2(Steps)-1:0] index_q;
  step_t step_q;
  member_t member_q, reading_q, summed_member, writing_q;
  logic running_q, is_reading_q, multiplies_q, adds, has_sum, writes_q;
  float_t [Constant-1:0] sources;
  float_t a_q, b_q, c_q, c, product, sum, clamped_q;
  logic [1:0] result, result_q;
  logic [2:0] clamp;

  always_comb begin
    sources[3'(X)] = xs[reading_q];
    sources[3'(Shifted)] = shifteds[reading_q];
    sources[3'(Rest)] = rests[reading_q];
    sources[3'(Sum)] = sums[reading_q];
    sources[3'(Argument)] = arguments[reading_q];
    sources[3'(Parameter)] = parameters[reading_q];
    sources[3'(Positive)] = arguments[reading_q][31] ? '0 : arguments[reading_q];
    sources[3'(Scale)] = {1'b0, shifteds[reading_q][7:0] + 8'(Bias), 23'd0};
  end

  assign result_o = sums[member_i];

  always_ff @(posedge clk_i) begin
    if (valid_i) {arguments[member_q], parameters[member_q]} <= {argument_i, parameter_i};
    if (valid_i || running_q) member_q <= member_q + 1'b1;
    if (&member_q) begin
      running_q <= valid_i || int'(index_q) != (decays_i ? Steps : RouteSteps) - 1;
      index_q <= valid_i ? $bits(index_q)'(decays_i ? RouteSteps : 0) : index_q + 1'b1;
    end
    if (rst_i) {member_q, running_q} <= '0;

    multiplies_q <= is_reading_q;
    if (is_reading_q) begin
      a_q <= step_q.a.source == Constant ? step_q.a.constant : sources[3'(step_q.a.source)];
      b_q <= step_q.b.source == Constant ? step_q.b.constant : sources[3'(step_q.b.source)];
      c_q <= step_q.c.source == Constant ? step_q.c.constant : sources[3'(step_q.c.source)];
    end

    is_reading_q <= running_q;
    if (running_q) {step_q, reading_q} <= {steps[index_q], member_q};
  end

  dtrans_float_multiply u_multiply (
      .clk_i,
      .valid_i (multiplies_q),
      .a_i     (a_q),
      .b_i     (b_q),
      .result_o(product)
  );
  dtrans_delay #(33, MultiplyCycles) u_c (.clk_i, .data_i({multiplies_q, c_q}), .data_o({adds, c}));
  dtrans_float_add u_add (.clk_i, .valid_i(adds), .a_i(product), .b_i(c), .result_o(sum));

  dtrans_delay #(6 + $bits(member_t), 1 + MultiplyCycles + AddCycles) u_marks (
      .clk_i,
      .data_i({is_reading_q, reading_q, 2'(step_q.result), step_q.clamp}),
      .data_o({has_sum, summed_member, result, clamp})
  );

  logic unused_bits;
  assign unused_bits = ^step_q.result;

  always_ff @(posedge clk_i) begin
    if (writes_q && result_q == 2'(X)) xs[writing_q] <= clamped_q;
    if (writes_q && result_q == 2'(Shifted)) shifteds[writing_q] <= clamped_q;
    if (writes_q && result_q == 2'(Rest)) rests[writing_q] <= clamped_q;
    if (writes_q && result_q == 2'(Sum)) sums[writing_q] <= clamped_q;

    {writes_q, writing_q, result_q} <= {has_sum, summed_member, result};
    if (has_sum) begin
      unique case (clamp_e'(clamp))
        Floor: clamped_q <= sum[30:0] > Twenty ? {1'b1, Widest} : sum;
        Negative: clamped_q <= {1'b1, sum[30:0] > Fifty ? Fifty : sum[30:0]};
        Negate: clamped_q <= {!sum.sign, sum[30:0] > Widest ? Widest : sum[30:0]};
        AtMostOne: clamped_q <= sum.exponent >= 8'(Bias) ? One : limited(sum, 1'b1, 1'b0);
        default: clamped_q <= sum;
      endcase
    end
  end

  if (Latency >= Batch || SoftplusAt + 2 + PowerSteps != Steps || RouteSteps != 1 + PowerSteps)
  begin : gen_check
    $error("Batch, RouteSteps or DecaySteps in hw/pipeline.toml does not suit these programs");
  end
endmodule

// IEEE binary32 as docs/arithmetic.md needs it: round to nearest even, and subnormals flushed to
// zero. An overflow gives infinity, which only ever meets saturation. There is no NaN.
// In every unit, a stage holds still unless it has a valid operand, which saves power and
// simulation time.
package dtrans_float_pkg;
  typedef struct packed {
    logic        sign;
    logic [7:0]  exponent;
    logic [22:0] fraction;
  } float_t;

  // A biased exponent with room to overflow and underflow.
  typedef logic signed [9:0] wide_exponent_t;

  localparam int Bias = 127;
  localparam float_t One = 32'h3f80_0000;
  localparam float_t MinusOne = 32'hbf80_0000;
  localparam float_t Two = 32'h4000_0000;
  localparam float_t MinusZero = 32'h8000_0000;  // Adding it changes nothing, not even a sign.

  typedef enum logic [1:0] {
    GateGelu,
    GateSilu,
    GateErfGelu,
    GateTanh
  } gate_e;

  // The first four are the gates'.
  typedef enum logic [2:0] {
    CurveGelu,
    CurveSilu,
    CurveErfGelu,
    CurveTanh,
    CurveReciprocal,
    CurveInverseRoot
  } curve_e;

  // numerics::flushed, and then the saturation that makes it numerics::limited.
  function automatic float_t limited(float_t x, logic flushes, logic saturates);
    if (flushes && x.exponent < 8'(Bias - 50)) return '0;
    if (saturates && x.exponent > 8'(Bias + 30)) return {x.sign, 8'(Bias + 30), {23{1'b1}}};
    return x;
  endfunction

  function automatic float_t limited_if(logic applies, float_t x);
    return limited(x, applies, applies);
  endfunction

  function automatic float_t rounded(logic sign, wide_exponent_t exponent, logic [22:0] fraction,
                                     logic up);
    if (exponent <= 0) return {sign, 31'd0};
    if (exponent >= 255) return {sign, 8'hff, 23'd0};
    return {sign, {exponent[7:0], fraction} + 31'(up)};
  endfunction
endpackage

// What the array multiplies by, at MultiplyAt. The first token passes through a small memory:
// `matmul` reads it back at once, and `attend` leaves a query there for a block of keys.
//
// One row would leave half of each multiplier idle. So in int4, weights and operands can trade
// places: the two outputs' weights take those of two tokens, and share a block of the row. The even
// multipliers take the low halves of the bytes, and the odd ones the high halves and the next block.
// The first output's weights go in plus 8, since a negative one would borrow from the second's.
module dtrans_lane_operands
  import dtrans_hardware_pkg::*;
  import dtrans_axi_pkg::beat_t;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::HasDouble;
  import dtrans_lane_pkg::*;
(
    input  logic                        clk_i,
    input  operands_t                   operands_i,  // At OperandsAt.
    input  logic                        selected_i,
    input  logic                        use_i,       // These eight a cycle later.
    input  held_t                       held_i,
    input  logic                        pv_valid_i,
    input  logic      [       6:0]      weight_i,
    input  logic                        both_i,
    input  beat_t                       stored_even_i,
    input  beat_t                       stored_odd_i,
    output beat_t     [       1:0]      blocks_o,
    output beat_t     [Tokens-1:0]      even_o,
    output beat_t     [Tokens-1:0]      odd_o,
    output logic      [Tokens-1:0][6:0] scales_o
);
  localparam beat_t Lows = {BeatBytes{8'h0f}}, Eights = {BeatBytes{8'h08}};

  logic [$bits(beat_t)-1:0] held_values[HeldBeats];
  logic [6:0] held_scales[HeldBeats];
  logic trades, unused_field;

  assign unused_field = ^operands_i.totals;
  assign trades = HasDouble && both_i;
  assign blocks_o[0] = HasDouble ? held_values[held_i] : '0;

  always_ff @(posedge clk_i) begin
    if (use_i) begin
      even_o[0]   <= trades ? (stored_even_i & Lows) ^ Eights : held_values[held_i];
      scales_o[0] <= held_scales[held_i];
    end
    if (pv_valid_i) odd_o[0] <= {BeatBytes{1'b0, weight_i}};
    else if (use_i) odd_o[0] <= trades ? (stored_even_i >> 4 & Lows) ^ Eights : held_values[held_i];

    if (operands_i.valid && selected_i) begin
      held_values[operands_i.held] <= operands_i.values[0];
      held_scales[operands_i.held] <= operands_i.scales[0];
    end
  end

  for (genvar token = 1; token < Tokens; token++) begin : gen_token
    beat_t values_q;
    logic [6:0] scale_q;

    always_ff @(posedge clk_i) begin
      if (use_i) begin
        even_o[token] <= trades && token == 1 ? stored_odd_i << 4 & ~Lows : values_q;
        odd_o[token] <= trades && token == 1 ? stored_odd_i & ~Lows : values_q;
        scales_o[token] <= scale_q;
      end
      if (operands_i.valid) begin
        values_q <= operands_i.values[token];
        scale_q  <= operands_i.scales[token];
      end
    end
  end

  if (HasDouble) begin : gen_double
    assign blocks_o[1] = gen_token[1].values_q;
  end else begin : gen_single
    logic unused_inputs;
    assign unused_inputs = ^stored_odd_i;
    assign blocks_o[1] = '0;
  end
endmodule

// What the array multiplies by, at MultiplyAt. The first AttendRows tokens pass through small
// memories: `matmul` reads them back at once, and `attend` leaves queries there for a block of keys.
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
    input  logic                        use_i,       // This and all down to `blocks_o` are a cycle later.
    input  held_t                       held_i,
    input  logic                        pv_valid_i,
    input  logic  [AttendRows-1:0][6:0] weights_i,
    input  logic                        both_i,
    input  beat_t                       stored_even_i,
    input  beat_t                       stored_odd_i,
    output beat_t     [       1:0]      blocks_o,
    output beat_t     [Tokens-1:0]      even_o,
    output beat_t     [Tokens-1:0]      odd_o,
    output logic      [Tokens-1:0][6:0] scales_o
);
  localparam beat_t Lows = {BeatBytes{8'h0f}}, Eights = {BeatBytes{8'h08}};

  logic trades, unused_field;

  assign unused_field = ^operands_i.totals;
  assign trades = HasDouble && both_i;

  for (genvar token = 0; token < Tokens; token++) begin : gen_token
    beat_t values, low_weights, high_weights;
    logic [6:0] scale;

    if (token < AttendRows) begin : gen_held
      logic [$bits(beat_t)-1:0] held_values[HeldBeats];
      logic [6:0] held_scales[HeldBeats];

      assign values = held_values[held_i];
      assign scale  = held_scales[held_i];

      always_ff @(posedge clk_i) begin
        if (operands_i.valid && selected_i) begin
          held_values[operands_i.held] <= operands_i.values[token];
          held_scales[operands_i.held] <= operands_i.scales[token];
        end
      end
    end else begin : gen_passing
      always_ff @(posedge clk_i) begin
        if (operands_i.valid) values <= operands_i.values[token];
        if (operands_i.valid) scale <= operands_i.scales[token];
      end
    end

    assign low_weights = token == 0 ? (stored_even_i & Lows) ^ Eights : stored_odd_i << 4 & ~Lows;
    assign high_weights = token == 0 ? (stored_even_i >> 4 & Lows) ^ Eights : stored_odd_i & ~Lows;

    always_ff @(posedge clk_i) begin
      if (use_i) begin
        even_o[token]   <= trades && token < 2 ? low_weights : values;
        scales_o[token] <= scale;
      end
      if (pv_valid_i && token < AttendRows) begin
        odd_o[token] <= {BeatBytes{1'b0, weights_i[token%AttendRows]}};
      end else if (use_i) begin
        odd_o[token] <= trades && token < 2 ? high_weights : values;
      end
    end
  end

  if (HasDouble) begin : gen_double
    assign blocks_o = {gen_token[1].values, gen_token[0].values};
  end else begin : gen_single
    assign blocks_o = '0;
  end
endmodule

// What passes between the centre and the lanes. Lanes run in lockstep with fixed latencies and
// never refuse an order: the centre only gives those that there is room for.
package dtrans_lane_pkg;
  import dtrans_hardware_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_axi_pkg::beat_t;
  import dtrans_float_pkg::float_t;

  localparam int HeldBeats = HeldQueries * Parts * Slices;
  typedef logic [$clog2(HeldBeats)-1:0] held_t;
  typedef logic [$clog2(ScoreBanks)-1:0] bank_t;
  typedef logic signed [20:0] dot_t;
  typedef logic [BeatBytes-1:0][15:0] products_t;
  typedef logic [AttendRows-1:0] visible_t;  // Whether each row's query sees a position.

  // Where a result belongs.
  typedef struct packed {
    logic       ends_page;
    page_t      page;
    logic       gated;  // The page holds two blocks of each row.
    logic [7:0] first;  // The first lane's output, from the page's start; or each lane's element.
    row_t       row;
  } result_tag_t;

  typedef enum logic [2:0] {
    StepIdle,
    StepMatmul,  // Both beats of `word` times the operands.
    StepScore,   // Its even beat, a key, times a held query.
    StepTable,   // Keeps `word`, which is part of a line of constants, exponents or floats.
    StepSend     // Sends the float that it takes as a result.
  } step_e;

  // The table has a line for each pair of a head's blocks.
  typedef struct packed {
    head_pair_t line;
    logic [3:0] index;
  } entry_t;

  // Which bits of each byte are the weight's top ones. The rest of an int4 weight is zero.
  typedef struct packed {
    logic narrow;
    logic low;
    logic both;  // Both halves at once, for one row. dtrans_lane_operands says how.
  } half_t;

  typedef struct packed {
    step_e          step;
    queue_address_t word;
    half_t          half;
    entry_t         entry;        // The table's entry: a score's exponents, floats, or constants to send.
    logic           sends_entry;  // Sends that entry to the centre, beside any step but StepTable.
    logic [3:0]     value_byte;   // Which byte of that entry is sent as its value.
    logic           dense;        // That entry holds two outputs.
    logic           ends_entries;  // It is its instruction's last.
    logic           first_slice;
    logic           last_slice;
    logic           first;        // The first block of a sum or of a score.
    logic           last;         // The sum or the score ends here.
    held_t          held;
    logic           part;         // Which block of the pair.
    logic           takes_values; // This pair's values are the ones that PV will weigh.
    logic           takes_float;  // Takes the table's float at `position`, even beside a StepTable.
    logic           clears;       // The float is zero, since there is no state yet.
    logic [5:0]     position;
    bank_t          bank;
    logic           ends_query;
    result_tag_t    tag;
  } op_t;

  // The odd beat of `word`, a value, times its position's weight. It may accompany a StepScore.
  typedef struct packed {
    logic           valid;
    queue_address_t word;
    logic           part;
    logic [5:0]     position;
    bank_t          bank;
    logic           last;
    result_tag_t    tag;
  } pv_op_t;

  typedef logic [$clog2(Chains)-1:0] chain_t;
  typedef logic [index_bits(GroupFloats)-1:0] element_t;

  // What a lane does for one chain of the delta rule. dtrans_lane_delta has the formulas.
  typedef struct packed {
    logic   recalls;
    logic   updates;   // Updates the group before the one that it recalls.
    logic   corrects;  // Makes the chain's delta.
    logic   sends;     // Sends the chain's output.
    logic   first;     // This is a column's first element.
    logic   bank;      // The bank of deltas for the group that it recalls.
    chain_t chain;
  } delta_step_t;

  // Each field comes just when the lanes use it, so that the centre has the only wide delay lines.
  typedef struct packed {
    delta_step_t step;        // At DeltaAt.
    element_t    element;
    float_t      key;         // At FloatAt.
    float_t      update_key;
    float_t      decay;
    float_t      query;       // At UpdatedAt.
    float_t      value;       // At AnswerAt.
    result_tag_t tag;
  } delta_op_t;

  // An element of the delta rule's state, on its way to the lane's port.
  typedef struct packed {
    logic   valid;
    float_t value;
  } element_out_t;

  typedef logic signed [13:0] total_t;

  // Each odd token's values are one lower where the even token's are negative. Side by side, the
  // two are then `odd * 2^18 + even`, which one DSP block multiplies by a weight.
  typedef struct packed {
    logic                   valid;
    held_t                  held;    // Where those of the first AttendRows tokens are kept.
    logic [Tokens-1:0][6:0] scales;  // A query's exponent, or how far a block is below its row.
    beat_t [Tokens-1:0]     values;
    total_t [1:0]           totals;  // The sums of the first two tokens' values, TotalsLate cycles later.
  } operands_t;

  // A lane that is not selected skips the same room in its queue.
  typedef struct packed {
    logic       valid;
    logic       instructions;
    logic [4:0] lines;
    line_t      line;
  } fetch_t;

  // Where a beat from the port belongs in its lane's queue.
  typedef struct packed {
    logic           valid;
    queue_address_t word;
    logic           odd;
  } arrival_t;

  typedef logic [$bits(line_t)+$clog2(LineBeats)-1:0] beat_address_t;

  typedef struct packed {
    logic                         of_state;  // Writes the lane's last elements of state, in place of `data`.
    logic                         one_byte;
    logic [$clog2(BeatBytes)-1:0] byte_index;
    beat_address_t                address;
    beat_t                        data;
  } store_t;

  typedef struct packed {
    logic        upper;
    logic [31:0] half;
  } base_write_t;

  // The only orders that differ between lanes.
  typedef struct packed {
    logic     operands;  // With `operands_t`.
    visible_t visible;   // With a StepScore.
    logic     value;     // With `delta_op_t.value`.
    logic     fetch;
    logic     store;
    logic     base;
  } select_t;

  typedef struct packed {
    logic signed [7:0] value;  // What the `load` of a token has in place of a sum.
    float_t            gain;
    float_t            bias;
    float_t            scale;
  } constants_t;

  // 2^score is `mantissa / 64 * 2^exponent`. A position that the query cannot see has mantissa 0.
  typedef struct packed {
    logic [6:0]      mantissa;
    power_t          exponent;
    exponent_t [1:0] value_exponents;
  } position_power_t;

  typedef struct packed {
    power_t       maximum;
    power_t [1:0] exponents;  // The exponent of each part's weighted sum.
  } maxima_t;

  typedef struct packed {
    logic            has_power;
    logic            ends_query;
    logic            has_maxima;  // The cycle after `ends_query`.
    bank_t           bank;
    logic [5:0]      position;
    position_power_t power;
    maxima_t         maxima;
  } score_out_t;

  // numerics::Partial without its weighted sum.
  typedef struct packed {
    power_t      maximum;
    power_t      exponent;
    logic [31:0] total;
  } header_t;

  typedef struct packed {
    logic        valid;
    result_tag_t tag;
    logic [31:0] value;
  } result_t;

  typedef struct packed {
    logic       valid;
    logic       dense;
    logic       is_header;
    logic       is_last;  // These are its instruction's last constants.
    constants_t payload;  // Or a header_t. That of a second row comes a cycle after the first's.
  } side_t;

  typedef struct packed {
    logic                       valid;
    logic [8*BeatBytes-1:0] bits;
  } fragment_t;  // One beat of an instruction.

  typedef struct packed {
    logic beat;
    logic burst_done;
    logic write_done;
    logic read_error;
    logic write_error;
  } events_t;
endpackage

// The epilogue lies between the lanes' results and the next operands: one pipeline, EpilogueWidth
// values wide, that never stalls. The words of a block enter it in consecutive cycles.
// hw/pipeline.toml says when a word reaches each stage, from ConstantsAt to QuantisedAt.
package dtrans_epilogue_pkg;
  import dtrans_hardware_pkg::*;
  import dtrans_isa_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_float_pkg::*;

  localparam int Chunks = Banks / EpilogueWidth;

  typedef float_t [EpilogueWidth-1:0] floats_t;
  typedef logic [$clog2(ConstantsDepth)-1:0] constants_address_t;
  typedef logic [index_bits(Slots)-1:0] slot_t;
  typedef logic [$clog2(Slots*SlotWords)-1:0] partial_t;

  typedef logic [index_bits(RopeBlocks)-1:0] rope_block_t;
  typedef logic [index_bits(Norms)-1:0] norm_index_t;

  typedef struct packed {
    float_t inverse_width;
    float_t epsilon;
  } norm_constants_t;

  // What becomes of one block of outputs.
  typedef struct packed {
    logic        attend;
    logic        load;
    logic        token;           // A `load` of a token's embedding.
    logic        floats;          // A `load` whose sums are its f32 values.
    logic        norm;
    logic        weighted;        // It is scaled by the weight of one of the row's experts.
    route_t      rank;            // Which of those experts.
    logic        source_side;
    epilogue_e   epilogue;
    sink_e       sink;
    part_t       last_part;
    part_t       part;            // Which block of its head it is.
    rope_block_t angles;
    round_t      ring_mask;
    logic [2:0]  team;
    lane_t       lane;            // The lane to write to. For an append, the first of its team.
    line_t       line;
    block_t      destination;
    logic [12:0] block;           // Its index among the instruction's outputs.
    row_t        row;
    logic        gathers;         // It counts towards a group's norm.
    logic        opens_group;     // It is the group's first block.
    logic        closes_group;    // It is the group's last. The residual stream is one group.
    norm_index_t norm_constants;
    logic        closes;          // The last block of its row.
    logic        retires;         // The last of its instruction.
  } output_t;

  // What a page of results holds: a block for each of its rows, and if transposed, of its lanes.
  typedef struct packed {
    output_t       first;
    row_t          more_rows;
    logic [12:0]   row_stride;
    logic          spread;
    logic          transposed;    // Each lane made a whole block.
    logic          holds_scale;   // It holds a token's scale, and no outputs.
    lane_t         more_heads;
    lane_t         more_members;  // The lanes of a team that take part, after the first.
    buffer_block_t head_stride;
    slot_t         slot;
    logic          first_round;
    logic          last_round;
  } job_t;

  typedef struct packed {
    logic    valid;
    logic    scale;       // In place of `valid`: the constants hold a token's scale.
    logic    gate;        // It makes no output, but is an operand of the block after it.
    logic    adds;        // The block before is added to this one.
    logic    multiplies;  // The block before multiplies this one.
    logic    of_vector;   // The vector unit sent it, and gives its values.
    logic    has_gain;
    logic    limits;
    word_t   word;
    output_t of;
  } tag_t;

  // A word of f32 values, for a memory that its sink names.
  typedef struct packed {
    logic    valid;
    sink_e   sink;
    block_t  block;
    row_t    row;
    word_t   word;
    floats_t values;
  } float_write_t;

  // The factor of a row of the residual stream, from the ring.
  typedef struct packed {
    logic   valid;
    row_t   row;
    float_t value;
  } factor_write_t;

  // Says what a norm's factor belongs to.
  typedef struct packed {
    logic        of_group;  // It is a group's, not the residual stream's.
    logic        of_vector;
    block_t      block;     // The group's last block in the scratch buffer.
    norm_index_t constants;
  } norm_label_t;

  typedef struct packed {
    logic               valid;
    logic               merges;      // It is merged with the slot's sum so far.
    logic               keeps;       // It is kept as the slot's sum so far.
    gather_address_t    address;
    gather_bank_t       rotation;
    logic               has_constants;
    constants_address_t constants;
    gather_bank_t       first_bank;  // The first bank of the constants that are wanted.
    partial_t           partial;
  } gather_read_t;

  typedef struct packed {
    logic           has_beat;
    logic           has_exponent;
    logic                  is_for_ring;
    logic           side;
    logic           restarts;      // The row's first block.
    row_t           row;
    buffer_block_t  block;
    slice_t         slice;
    exponent_t      exponent;
    dtrans_axi_pkg::beat_t beat;
  } buffer_write_t;

  typedef struct packed {
    logic             writes;
    logic             can_wait;
    logic             retires;  // Its instruction retires once every write so far has been answered.
    logic             of_vector;  // The instruction that retires is the vector unit's.
    lane_t            lane;
    dtrans_lane_pkg::store_t store;
  } store_order_t;

  // Of two, the larger is the better logit: the greater value, or else the earlier token.
  typedef struct packed {
    logic [31:0] order;     // The value's bits, mapped so that they compare as unsigned.
    token_t      lateness;  // The token's bits, inverted.
  } rank_t;

  typedef logic [$clog2(BestRuns)-1:0] run_slot_t;

  // RunWords of a row's logits.
  typedef struct packed {
    logic      valid;
    logic      is_early;  // It is among its row's first BestRuns runs.
    run_slot_t index;     // Its index among those.
    row_t      row;
    rank_t     best;
  } run_t;

  // A borrow comes from the carry chain, where Yosys would build `>` from a chain of LUTs.
  function automatic logic outranks(rank_t one, rank_t other);
    return 1'(({1'b0, other} - {1'b0, one}) >> $bits(rank_t));
  endfunction

  // The bits of a float, mapped so that they compare as unsigned.
  function automatic logic [31:0] order_of(float_t value);
    return value.sign && value.exponent != '0 ? ~value : value | MinusZero;
  endfunction

  function automatic float_t value_of(logic [31:0] order);
    return order[31] ? order ^ MinusZero : ~order;
  endfunction

  // A page of sums holds a word of the banks for each row, then the next word for each, and so on.
  function automatic gather_address_t word_in_page(page_t page, int word, row_t row);
    return gather_address_t'(int'(page) * PageWords | word << $bits(row) | int'(row));
  endfunction

  // A transposed page holds each lane's block whole.
  function automatic gather_address_t word_in_block(page_t page, gather_bank_t lane, int word);
    return gather_address_t'(int'(page) * PageWords | int'(lane) * BankOutputs | word);
  endfunction

  function automatic logic is_ring(sink_e sink);
    return HasRing && sink == SinkRing;
  endfunction

  function automatic logic is_gated(epilogue_e epilogue);
    return epilogue == EpilogueSwiglu || (HasVector && epilogue == EpilogueGeglu);
  endfunction

  function automatic logic is_last_word(word_t word);
    return &word;
  endfunction

  function automatic logic keeps_residual(epilogue_e epilogue, sink_e sink);
    return epilogue inside {EpilogueAddResidual, EpilogueSetResidual} &&
        (sink == SinkBuffer || is_ring(sink));
  endfunction

  // A share of the residual stream has its factor made by the ring, which sees all the shares.
  function automatic logic makes_factor(epilogue_e epilogue, sink_e sink);
    return keeps_residual(epilogue, sink) && !is_ring(sink);
  endfunction
endpackage

// The PV stage of `attend`: multiplies each query's softmax weights by a tile's values, on the odd
// half of the array. It sweeps the positions once for each beat of a pair of the head's blocks, and
// each block fills a page.
module dtrans_attend_pv
  import dtrans_hardware_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_lane_pkg::*;
  import dtrans_epilogue_pkg::*;
  import dtrans_control_pkg::*;
(
    input  logic   clk_i,
    input  logic   rst_i,
    input  logic   valid_i,     // The lanes hold the scores of `query_i`.
    input  query_t query_i,
    output logic   ends_o,
    input  logic   yields_i,    // The QK stage reads both beats of a word.
    input  logic   has_page_i,
    input  page_t  page_i,
    output logic   push_o,
    output job_t   job_o,
    output pv_op_t pv_o
);
  typedef enum logic {
    OpenPage,  // The next step needs a free page, and tells the drain what it will hold.
    FillPage
  } state_e;

  state_e state_d, state_q;

  // The loops, from the innermost.
  logic [5:0] position_q;
  slice_t slice_q;
  logic part_q;

  logic [$clog2(BeatBytes)-1:0] cooling_q;
  bank_t bank_q;
  page_t page;
  logic opens_page, cooled_q;
  // Whether this is the sweep's first or last position. Comparing in the step itself would make too
  // deep a path.
  logic is_first_q, is_last_q;
  logic ends_sweep, ends_page, last_part, steps, unused_fields;
  logic [8:0] earlier_blocks_q;  // The blocks of values of the earlier positions.
  int head_block;

  assign unused_fields = ^query_i;
  assign ends_sweep = is_first_q ? query_i.one_position : is_last_q;
  assign opens_page = state_q == OpenPage;
  assign ends_page = ends_sweep && is_last_slice(slice_q);
  assign last_part = part_q == query_i.two_parts;
  assign steps = valid_i && !yields_i && (has_page_i || !opens_page) && (cooled_q || !ends_sweep);
  assign push_o = steps && opens_page;
  assign ends_o = steps && ends_page && last_part;
  assign page = opens_page ? page_i : page_i - 1'b1;
  assign head_block = int'(earlier_blocks_q) + int'({query_i.pair, part_q});

  always_comb begin
    state_d = state_q;
    unique case (state_q)
      OpenPage: if (steps && !ends_page) state_d = FillPage;
      FillPage: if (steps && ends_page) state_d = OpenPage;
    endcase
  end

  always_ff @(posedge clk_i) state_q <= rst_i ? OpenPage : state_d;

  always_ff @(posedge clk_i) begin
    if (cooling_q != '0) cooling_q <= cooling_q - 1'b1;
    if (steps && ends_sweep) cooled_q <= 1'b0;
    else if (int'(cooling_q) <= 1) cooled_q <= 1'b1;
    if (steps) begin
      position_q <= ends_sweep ? '0 : position_q + 1'b1;
      earlier_blocks_q <= ends_sweep ? '0 : earlier_blocks_q + 9'(query_i.job.first.last_part) + 1'b1;
      {is_first_q, is_last_q} <= {ends_sweep, position_q + 1'b1 == query_i.last_position};
    end
    if (steps && ends_sweep) begin
      cooling_q <= '1;
      slice_q   <= next_slice(slice_q);
      if (is_last_slice(slice_q)) part_q <= !last_part;
    end
    if (ends_o) bank_q <= bank_q + 1'b1;
    if (rst_i) {position_q, earlier_blocks_q, slice_q, part_q, cooling_q, bank_q} <= '0;
    if (rst_i) is_first_q <= 1'b1;
  end

  assign pv_o = '{
          valid: steps,
          word: query_i.first_key + queue_address_t'(head_block * Slices + int'(slice_q)),
          part: part_q,
          position: position_q,
          bank: bank_q,
          last: ends_sweep,
          tag: '{
              ends_page: is_last_slice(slice_q),
              page: page,
              first: 8'(slice_q * BeatBytes),
              default: '0
          }
      };

  always_comb begin
    job_o = query_i.job;
    job_o.first.block = query_i.job.first.block + 13'(part_q);
    job_o.first.retires = query_i.job.first.retires && last_part;
    job_o.slot = query_i.job.slot + slot_t'(part_q);
  end
endmodule

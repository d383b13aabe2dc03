// The third stage of `attend`: passes a tile's values by each query's weights, on the odd half of
// the array, once for each beat of a head. Each part of the head fills a page.
module attend_weigher
  import hardware_pkg::*;
  import core_pkg::*;
  import lane_pkg::*;
  import finish_pkg::*;
  import control_pkg::*;
(
    input  logic   clk_i,
    input  logic   rst_i,
    input  logic   valid_i,     // Its scores are in the lanes.
    input  query_t query_i,
    output logic   ends_o,
    input  logic   yields_i,    // The scorer reads both beats of a word.
    input  logic   has_page_i,
    input  page_t  page_i,
    output logic   push_o,
    output job_t   job_o,
    output weigh_t weigh_o
);
  // The loops, from the innermost.
  logic [5:0] position_q;
  slice_t slice_q;
  logic part_q;

  logic [$clog2(BeatBytes)-1:0] cooling_q;
  bank_t bank_q;
  page_t page;
  logic opens_page_q, cooled_q;
  logic wide_head, ends_pass, last_part, weighs, unused_fields;
  int head_block;

  assign unused_fields = ^query_i;
  assign wide_head = query_i.job.first.wide_head;
  assign ends_pass = position_q == query_i.last_position;
  assign last_part = part_q == wide_head;
  assign weighs = valid_i && !yields_i && (has_page_i || !opens_page_q) && (cooled_q || !ends_pass);
  assign push_o = weighs && opens_page_q;
  assign ends_o = weighs && ends_pass && is_last_slice(slice_q) && last_part;
  assign page = opens_page_q ? page_i : page_i - 1'b1;
  assign head_block = wide_head ? int'({position_q, part_q}) : int'(position_q);

  always_ff @(posedge clk_i) begin
    if (cooling_q != '0) cooling_q <= cooling_q - 1'b1;
    if (weighs) opens_page_q <= ends_pass && is_last_slice(slice_q);
    if (weighs && ends_pass) cooled_q <= 1'b0;
    else if (int'(cooling_q) <= 1) cooled_q <= 1'b1;
    if (weighs) position_q <= ends_pass ? '0 : position_q + 1'b1;
    if (weighs && ends_pass) begin
      cooling_q <= '1;
      slice_q   <= next_slice(slice_q);
      if (is_last_slice(slice_q)) part_q <= !last_part;
    end
    if (ends_o) bank_q <= bank_q + 1'b1;
    if (rst_i) {position_q, slice_q, part_q, cooling_q, bank_q} <= '0;
    if (rst_i) opens_page_q <= 1'b1;
  end

  assign weigh_o = '{
          valid: weighs,
          word: queue_address_t'(query_i.start) +
              queue_address_t'(LineWords + head_block * Slices + int'(slice_q)),
          part: part_q,
          position: position_q,
          bank: bank_q,
          last: ends_pass,
          tag: '{
              ends_page: is_last_slice(slice_q),
              address: gather_address_t'(page * PageWords + slice_q * BeatBytes)
          }
      };

  always_comb begin
    job_o = query_i.job;
    job_o.first.block = query_i.job.first.block + 13'(part_q);
    job_o.first.retires = query_i.job.first.retires && last_part;
    job_o.slot = query_i.job.slot + slot_t'(part_q);
  end
endmodule

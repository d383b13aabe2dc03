// Runs a `load` of lines. Every lane sends one line as a block, and together they fill a page.
module dtrans_line_sequencer
  import dtrans_hardware_pkg::*;
  import dtrans_isa_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_lane_pkg::*;
  import dtrans_epilogue_pkg::*;
(
    input  logic         clk_i,
    input  logic         rst_i,
    input  logic         start_i,
    input  instruction_t instruction_i,  // Holds until `ends_o`.
    output logic         busy_o,
    output logic         ends_o,

    input  logic       has_float_i,
    input  logic [5:0] position_i,
    output logic       takes_o,

    input  logic        has_page_i,
    input  page_t       page_i,
    output logic        push_o,
    output job_t        job_o,
    output result_tag_t tag_o
);
  instruction_t it;
  logic [12:0] block_q, more_q;  // The page's first block, and how many follow it.
  logic opens_page, is_last_page, unused_fields;
  page_t page;

  assign it = instruction_i;
  assign unused_fields = ^it;
  assign opens_page = position_i == '0;
  assign is_last_page = int'(more_q) < Lanes;
  assign takes_o = busy_o && has_float_i && (has_page_i || !opens_page);
  assign push_o = takes_o && opens_page;
  assign ends_o = busy_o && &position_i && is_last_page;
  assign page = opens_page ? page_i : page_i - 1'b1;
  assign tag_o = '{ends_page: &position_i, page: page, first: 8'(position_i), default: '0};

  always_ff @(posedge clk_i) begin
    if (busy_o && &position_i) {block_q, more_q} <= {block_q + 13'(Lanes), more_q - 13'(Lanes)};
    if (start_i) {block_q, more_q} <= {13'd0, it.outputs - 1'b1};
    busy_o <= !rst_i && (start_i || (busy_o && !ends_o));
  end

  always_comb begin
    job_o = '0;
    {job_o.first.load, job_o.first.floats} = '1;
    job_o.first.sink = it.sink;
    job_o.first.destination = it.destination;
    job_o.first.row = row_t'(it.first_row);
    job_o.first.block = block_q;
    job_o.first.retires = is_last_page;
    job_o.more_heads = is_last_page ? lane_t'(more_q) : lane_t'(Lanes - 1);
    job_o.head_stride = buffer_block_t'(1);
    {job_o.transposed, job_o.first_round, job_o.last_round} = '1;
  end
endmodule

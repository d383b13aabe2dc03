// A lane's arithmetic: turns the stream in its queue into sums, blocks of attention or floats.
module dtrans_lane_compute
  import dtrans_hardware_pkg::*;
  import dtrans_axi_pkg::beat_t;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::HasVector;
  import dtrans_lane_pkg::*;
(
    input  logic         clk_i,
    input  op_t          op_i,
    input  pv_op_t       pv_i,
    input  visible_t     visible_i,
    input  operands_t    operands_i,     // At OperandsAt.
    input  logic         selected_i,
    input  beat_t        stored_even_i,  // This and the next two are a cycle before MultiplyAt.
    input  beat_t        stored_odd_i,
    output beat_t [1:0]  blocks_o,
    input  beat_t        even_i,         // At MultiplyAt.
    input  beat_t        odd_i,
    input  delta_op_t    delta_i,
    input  logic         takes_value_i,
    output element_out_t element_o,
    output result_t      result_o,
    output dot_t         second_o,       // The second row's value, beside a result of `attend`.
    output side_t        side_o,
    output logic         scored_o
);
  op_t before_multiply, at_multiply, before_block, at_block;
  pv_op_t pv_before_multiply, pv_at_multiply, pv_at_product;
  logic unused_fields;

  assign unused_fields = ^{before_multiply, at_multiply};

  dtrans_delay #($bits(op_t), MultiplyAt - 1) u_before (
      .clk_i,
      .data_i(op_i),
      .data_o(before_multiply)
  );
  dtrans_delay #($bits(pv_op_t), MultiplyAt - 1) u_pv (
      .clk_i,
      .data_i(pv_i),
      .data_o(pv_before_multiply)
  );

  always_ff @(posedge clk_i) begin
    pv_at_product <= pv_at_multiply;
    pv_at_multiply <= pv_before_multiply;
    at_block <= before_block;
    at_multiply <= before_multiply;
  end

  beat_t [Tokens-1:0] even_operands, odd_operands;
  logic [Tokens-1:0][6:0] scales, scales_before_block, scales_q;
  logic [AttendRows-1:0][6:0] weights;

  dtrans_lane_operands u_operands (
      .clk_i,
      .operands_i,
      .selected_i,
      .use_i     (before_multiply.step inside {StepMatmul, StepScore}),
      .held_i    (before_multiply.held),
      .pv_valid_i(pv_before_multiply.valid),
      .weights_i (weights),
      .both_i    (before_multiply.half.both),
      .stored_even_i,
      .stored_odd_i,
      .blocks_o,
      .even_o    (even_operands),
      .odd_o     (odd_operands),
      .scales_o  (scales)
  );

  dtrans_delay #($bits(scales) + $bits(op_t), DotCycles) u_before_block (
      .clk_i,
      .data_i({scales, at_multiply}),
      .data_o({scales_before_block, before_block})
  );
  always_ff @(posedge clk_i) scales_q <= scales_before_block;

  products_t [AttendRows-1:0] pv_products;
  dot_t blocks[TokenRows];

  dtrans_lane_array u_array (
      .clk_i,
      .matmul_i       (at_multiply.step == StepMatmul),
      .scores_i       (at_multiply.step == StepScore),
      .pv_valid_i     (pv_at_multiply.valid),
      .first_slice_i  (at_multiply.first_slice),
      .even_i,
      .odd_i,
      .even_operands_i(even_operands),
      .odd_operands_i (odd_operands),
      .both_i         (before_block.half.both),
      .totals_i       (operands_i.totals),
      .pv_products_o  (pv_products),
      .blocks_o       (blocks)
  );

  result_t sum, floats;
  result_t [AttendRows-1:0] weighted;
  score_out_t [AttendRows-1:0] scores;
  header_t [AttendRows-1:0] headers;
  header_t next_header;
  logic [AttendRows-1:0] has_headers;
  logic has_header, has_constants_q, dense_q, is_last_q;
  logic [3:0] value_byte_q;
  logic [127:0] entry;

  dtrans_lane_table u_table (.clk_i, .op_i(at_multiply), .even_i, .odd_i, .entry_o(entry));

  dtrans_lane_sum u_sum (
      .clk_i,
      .op_i    (at_block),
      .blocks_i(blocks),
      .shifts_i(scales_q),
      .result_o(sum)
  );

  for (genvar row = 0; row < AttendRows; row++) begin : gen_row
    logic [BeatBytes-1:0] borrowed;
    logic ends_page;
    header_t header;

    for (genvar i = 0; i < BeatBytes; i++) begin : gen_borrow
      assign borrowed[i] = row == 1 && pv_products[0][i][15];
    end

    dtrans_lane_score u_score (
        .clk_i,
        .at_multiply_i (at_multiply),
        .before_block_i(before_block),
        .visible_i     (visible_i[row]),
        .entry_i       (entry),
        .exponent_i    (scales_before_block[row]),
        .block_i       (blocks[row]),
        .score_o       (scores[row])
    );

    dtrans_lane_softmax u_softmax (
        .clk_i,
        .score_i     (scores[row]),
        .pv_i,
        .weight_o    (weights[row]),
        .has_header_o(ends_page),
        .header_o    (header)
    );

    // The rows take turns on one bus, since few wires cross between dies.
    dtrans_delay #(1 + $bits(header), row) u_turn (
        .clk_i,
        .data_i({ends_page, header}),
        .data_o({has_headers[row], headers[row]})
    );

    dtrans_lane_pv u_pv_sums (
        .clk_i,
        .pv_i      (pv_at_product),
        .products_i(pv_products[row]),
        .borrowed_i(borrowed),
        .result_o  (weighted[row])
    );
  end

  if (HasVector) begin : gen_floats
    dtrans_lane_floats u_floats (
        .clk_i,
        .op_i    (at_multiply),
        .entry_i (entry),
        .delta_i,
        .takes_value_i,
        .element_o,
        .result_o(floats)
    );
  end else begin : gen_no_floats
    logic unused_inputs;
    assign unused_inputs = ^{delta_i, takes_value_i};
    assign {element_o, floats} = '0;
  end

  assign scored_o = scores[0].has_maxima;
  assign has_header = |has_headers;
  assign next_header = has_headers[0] ? headers[0] : headers[AttendRows-1];

  // The centre lets one kind of result drain before it starts another.
  always_ff @(posedge clk_i) begin
    result_o <= floats.valid ? floats : weighted[0].valid ? weighted[0] : sum;
    second_o <= AttendRows > 1 ? dot_t'(weighted[AttendRows-1].value) : '0;
    side_o.valid <= has_header || has_constants_q;
    side_o.dense <= has_constants_q && dense_q;
    {side_o.is_header, side_o.is_last} <= {has_header, has_constants_q && is_last_q};
    if (has_header) side_o.payload <= constants_t'(next_header);
    else if (has_constants_q) side_o.payload <= {entry[8*value_byte_q+:8], entry[95:0]};
    {has_constants_q, dense_q} <= {at_multiply.sends_entry, at_multiply.dense};
    {value_byte_q, is_last_q} <= {at_multiply.value_byte, at_multiply.ends_entries};
  end

  if (MultiplyAt != OperandsAt + 2 || BlockAt != MultiplyAt + DotCycles + 1) begin : gen_depth_check
    $error("MultiplyAt or BlockAt in hw/pipeline.toml is not when the array has its data");
  end
endmodule

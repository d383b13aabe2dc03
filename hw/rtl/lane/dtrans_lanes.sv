// All the lanes, LaneTreeCycles from the centre in each direction.
module dtrans_lanes
  import dtrans_hardware_pkg::*;
  import dtrans_axi_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_lane_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    input op_t         op_i,
    input pv_op_t      pv_i,
    input operands_t   operands_i,
    input fetch_t      fetch_i,
    input store_t      store_i,
    input base_write_t base_i,
    input select_t     select_i  [Lanes],

    output result_t   results_o[Lanes],
    output side_t     sides_o[Lanes],
    output events_t   events_o[Lanes],
    output fragment_t fragment_o,

    output read_request_t   read_o [Lanes],
    input  read_response_t  read_i [Lanes],
    output write_request_t  write_o[Lanes],
    input  write_response_t write_i[Lanes]
);
  localparam int Leaves = (Lanes + 3) / 4;

  logic [0:0] resets[Leaves];
  logic [$bits(op_t)-1:0] ops[Leaves];
  logic [$bits(pv_op_t)-1:0] pv_ops[Leaves];
  logic [$bits(operands_t)-1:0] operands[Leaves];
  logic [$bits(fetch_t)-1:0] fetches[Leaves];
  logic [$bits(store_t)-1:0] stores[Leaves];
  logic [$bits(base_write_t)-1:0] bases[Leaves];

  dtrans_broadcast #(1, Lanes) u_reset (.clk_i, .data_i(rst_i), .data_o(resets));
  dtrans_broadcast #($bits(op_t), Lanes) u_op (.clk_i, .data_i(op_i), .data_o(ops));
  dtrans_broadcast #($bits(pv_op_t), Lanes) u_pv (.clk_i, .data_i(pv_i), .data_o(pv_ops));
  dtrans_broadcast #($bits(operands_t), Lanes) u_operands (
      .clk_i,
      .data_i(operands_i),
      .data_o(operands)
  );
  dtrans_broadcast #($bits(fetch_t), Lanes) u_fetch (.clk_i, .data_i(fetch_i), .data_o(fetches));
  dtrans_broadcast #($bits(store_t), Lanes) u_store (.clk_i, .data_i(store_i), .data_o(stores));
  dtrans_broadcast #($bits(base_write_t), Lanes) u_base (.clk_i, .data_i(base_i), .data_o(bases));

  for (genvar i = 0; i < Lanes; i++) begin : gen_lane
    select_t select;
    result_t result;
    side_t side;
    events_t events;
    fragment_t fragment;

    dtrans_delay #($bits(select), LaneTreeCycles) u_select (
        .clk_i,
        .data_i(select_i[i]),
        .data_o(select)
    );

    dtrans_lane u_lane (
        .clk_i,
        .rst_i     (resets[i/4]),
        .op_i      (ops[i/4]),
        .pv_i      (pv_ops[i/4]),
        .operands_i(operands[i/4]),
        .fetch_i   (fetches[i/4]),
        .store_i   (stores[i/4]),
        .base_i    (bases[i/4]),
        .select_i  (select),
        .result_o  (result),
        .side_o    (side),
        .fragment_o(fragment),
        .events_o  (events),
        .read_o    (read_o[i]),
        .read_i    (read_i[i]),
        .write_o   (write_o[i]),
        .write_i   (write_i[i])
    );

    dtrans_delay #($bits(result), LaneTreeCycles) u_result (
        .clk_i,
        .data_i(result),
        .data_o(results_o[i])
    );
    dtrans_delay #($bits(side), LaneTreeCycles) u_side (.clk_i, .data_i(side), .data_o(sides_o[i]));
    dtrans_delay #($bits(events), LaneTreeCycles) u_events (
        .clk_i,
        .data_i(events),
        .data_o(events_o[i])
    );

    if (i == 0) begin : gen_instructions
      dtrans_delay #($bits(fragment), LaneTreeCycles) u_fragment (
          .clk_i,
          .data_i(fragment),
          .data_o(fragment_o)
      );
    end else begin : gen_no_instructions
      logic unused_fragment;
      assign unused_fragment = ^fragment;
    end
  end

`ifndef SYNTHESIS
  logic sum_too_soon, sweep_too_soon;
  logic [Lanes-1:0] has_result, has_side;

  dtrans_spacing #(TokenRows) u_sums (
      .clk_i,
      .rst_i,
      .event_i   (op_i.step == StepMatmul && op_i.last),
      .too_soon_o(sum_too_soon)
  );
  dtrans_spacing #(BeatBytes) u_sweeps (
      .clk_i,
      .rst_i,
      .event_i   (pv_i.valid && pv_i.last),
      .too_soon_o(sweep_too_soon)
  );

  for (genvar i = 0; i < Lanes; i++) begin : gen_valid
    assign {has_result[i], has_side[i]} = {results_o[i].valid, sides_o[i].valid};
  end

  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      // Results leave a lane one a cycle, from registers that the next sums overwrite.
      SumsEndApart: assert (!sum_too_soon) else $stop;
      SweepsEndApart: assert (!sweep_too_soon) else $stop;

      // The PV stage needs the odd beats and the odd half of the array, which only QK leaves free.
      PvOnlyBesideQk: assert (pv_i.valid -> op_i.step inside {StepIdle, StepScore}) else $stop;
      TableIsSentBeforeTheNext: assert (op_i.sends_entry -> op_i.step != StepTable) else $stop;

      // The centre reads only the first lane's valid bits.
      LanesKeepInStep:
      assert ((has_result == '0 || &has_result) && (has_side == '0 || &has_side))
      else $stop;
    end
  end
`endif
endmodule

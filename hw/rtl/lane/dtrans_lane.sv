// One memory port, with its share of every matrix and of the KV cache. Lanes are identical and
// know no index, so a tool can place one and repeat it.
module dtrans_lane
  import dtrans_axi_pkg::*;
  import dtrans_core_pkg::*;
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
    input select_t     select_i,

    output result_t   result_o,
    output side_t     side_o,
    output fragment_t fragment_o,
    output events_t   events_o,

    output read_request_t   read_o,
    input  read_response_t  read_i,
    output write_request_t  write_o,
    input  write_response_t write_i
);
  logic [63:12] base_q;

  always_ff @(posedge clk_i) begin
    if (select_i.base && base_i.upper) base_q[63:32] <= base_i.half;
    if (select_i.base && !base_i.upper) base_q[31:12] <= base_i.half[31:12];
  end

  queue_address_t word;
  beat_t beat, even, odd;
  logic is_odd;

  dtrans_lane_reader u_reader (
      .clk_i,
      .rst_i,
      .base_i    (base_q),
      .fetch_i,
      .selected_i(select_i.fetch),
      .axi_o     (read_o),
      .axi_i     (read_i),
      .write_o   (events_o.beat),
      .word_o    (word),
      .odd_o     (is_odd),
      .beat_o    (beat),
      .fragment_o,
      .done_o    (events_o.burst_done),
      .error_o   (events_o.read_error)
  );

  dtrans_lane_queue u_queue (
      .clk_i,
      .write_i(events_o.beat),
      .word_i (word),
      .odd_i  (is_odd),
      .beat_i (beat),
      .op_i,
      .pv_i,
      .even_o (even),
      .odd_o  (odd)
  );

  dtrans_lane_compute u_compute (
      .clk_i,
      .op_i,
      .pv_i,
      .visible_i (select_i.visible),
      .operands_i,
      .selected_i(select_i.operands),
      .even_i    (even),
      .odd_i     (odd),
      .result_o,
      .side_o,
      .scored_o  (events_o.scored)
  );

  dtrans_lane_writer u_writer (
      .clk_i,
      .rst_i,
      .base_i    (base_q),
      .store_i,
      .selected_i(select_i.store),
      .axi_o     (write_o),
      .axi_i     (write_i),
      .done_o    (events_o.write_done),
      .error_o   (events_o.write_error)
  );

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      // Each of these pairs shares a bus to the centre.
      OneResultAtATime: assert (!(u_compute.sum.valid && u_compute.weighted.valid)) else $stop;
      OneSideAtATime: assert (!(u_compute.has_header && u_compute.has_constants_q)) else $stop;
    end
  end
`endif
endmodule

// Passes writes to their lanes, and retires an instruction once all before it have been answered.
module dtrans_store_unit
  import dtrans_hardware_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_lane_pkg::*;
  import dtrans_epilogue_pkg::store_order_t;
(
    input  logic                     clk_i,
    input  logic                     rst_i,
    input  logic                     halt_i,
    input  store_order_t             order_i,
    output logic                     has_room_o,
    output store_t                   store_o,
    output logic         [Lanes-1:0] lanes_o,
    input  events_t                  events_i  [Lanes],
    output logic                     moves_o,
    output logic                     answered_o,
    output logic                     retires_o
);
  // The epilogue cannot stall, and may hold half this many orders.
  localparam int Orders = 256;

  store_order_t order;
  logic [$clog2(Orders):0] orders;
  logic [Lanes-1:0] answered, full, sends;
  logic has_order, settling_q;

  assign moves_o = has_order && !settling_q && !(order.writes && (full[order.lane] || halt_i));
  assign sends   = Lanes'(moves_o && order.writes) << order.lane;
  assign answered_o = &answered;

  dtrans_fifo #($bits(order), Orders) u_orders (
      .clk_i,
      .rst_i,
      .push_i (order_i.writes || order_i.retires),
      .data_i (order_i),
      .pop_i  (moves_o),
      .valid_o(has_order),
      .data_o (order),
      .count_o(orders)
  );

  for (genvar i = 0; i < Lanes; i++) begin : gen_lane
    dtrans_tally #(Writes) u_unanswered (
        .clk_i,
        .rst_i,
        .up_i   (sends[i]),
        .down_i (events_i[i].write_done),
        .empty_o(answered[i]),
        .full_o (full[i])
    );
  end

  always_ff @(posedge clk_i) begin
    if (moves_o) store_o <= order.store;
    lanes_o <= sends;
    has_room_o <= int'(orders) < Orders / 2;
    retires_o <= settling_q && answered_o;
    settling_q <= !rst_i && (settling_q ? !answered_o : moves_o && order.retires);
  end
endmodule

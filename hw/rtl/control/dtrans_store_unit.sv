// Passes writes to their lanes, and finishes an instruction once all before it have been answered.
// DRAM loses time whenever it turns from reading to writing and back, so writes of f32 values are
// held until there is a group of them. The delta rule's writes pass the queue, which is then empty.
module dtrans_store_unit
  import dtrans_hardware_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::HasDelta;
  import dtrans_lane_pkg::*;
  import dtrans_epilogue_pkg::store_order_t;
  import dtrans_control_pkg::state_order_t;
(
    input  logic                     clk_i,
    input  logic                     rst_i,
    input  logic                     halt_i,
    input  store_order_t             order_i,
    output logic                     has_room_o,
    input  state_order_t             state_i,
    output logic                     lanes_have_room_o,
    output store_t                   store_o,
    output logic         [Lanes-1:0] lanes_o,
    input  events_t                  events_i  [Lanes],
    output logic                     moves_o,
    output logic                     answered_o,
    output logic                     finishes_o,
    output logic                     vector_o   // That instruction is the vector unit's.
);
  typedef enum logic {
    Send,
    AwaitAnswers   // An instruction retires only when all its writes are answered.
  } state_e;

  state_e state_d, state_q;
  store_order_t order;
  logic [$clog2(Orders):0] orders;
  logic [Lanes-1:0] answered, full, sends;
  logic [$clog2(HeldWrites)-1:0] held_q;
  logic pushes, closes_group, has_order, is_last_of_group, has_no_group, unused_full;
  logic reserves, stores_state;

  assign reserves = HasDelta && state_i.reserves;
  assign stores_state = HasDelta && state_i.valid;

  assign pushes = order_i.writes || order_i.retires;
  assign closes_group = !order_i.can_wait || order_i.retires || &held_q;
  assign moves_o = state_q == Send && has_order && !has_no_group &&
      !(order.writes && (full[order.lane] || halt_i));
  assign sends   = Lanes'(moves_o && order.writes) << order.lane;
  assign answered_o = &answered;

  logic unused_field;
  assign unused_field = order.can_wait;

  always_ff @(posedge clk_i) begin
    if (rst_i || (pushes && closes_group)) held_q <= '0;
    else if (pushes) held_q <= held_q + 1'b1;
  end

  dtrans_tally #(Orders) u_groups (
      .clk_i,
      .rst_i,
      .up_i   (pushes && closes_group),
      .down_i (moves_o && is_last_of_group),
      .empty_o(has_no_group),
      .full_o (unused_full)
  );

  dtrans_fifo #(1 + $bits(order), Orders) u_orders (
      .clk_i,
      .rst_i,
      .push_i (pushes),
      .data_i ({closes_group, order_i}),
      .pop_i  (moves_o),
      .valid_o(has_order),
      .data_o ({is_last_of_group, order}),
      .count_o(orders)
  );

  for (genvar i = 0; i < Lanes; i++) begin : gen_lane
    dtrans_tally #(Writes) u_unanswered (
        .clk_i,
        .rst_i,
        .up_i   (sends[i] || reserves),
        .down_i (events_i[i].write_done),
        .empty_o(answered[i]),
        .full_o (full[i])
    );
  end

  always_comb begin
    state_d = state_q;
    unique case (state_q)
      Send: if (moves_o && order.retires) state_d = AwaitAnswers;
      AwaitAnswers: if (answered_o) state_d = Send;
    endcase
  end

  always_ff @(posedge clk_i) state_q <= rst_i ? Send : state_d;

  always_ff @(posedge clk_i) begin
    if (moves_o) {store_o, vector_o} <= {order.store, order.of_vector};
    if (stores_state) {store_o.of_state, store_o.one_byte, store_o.address} <= {2'b10, state_i.address};
    lanes_o <= sends | {Lanes{stores_state}};
    lanes_have_room_o <= full == '0 && !halt_i;
    has_room_o <= int'(orders) < OrderRoom;
    finishes_o <= state_q == AwaitAnswers && answered_o;
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      StateIsWrittenAlone: assert (reserves || stores_state -> sends == '0) else $stop;
    end
  end
`endif
endmodule

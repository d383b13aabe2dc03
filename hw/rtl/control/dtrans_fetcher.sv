// Sends each burst of the planner's requests once every lane's queue has room for it.
// A burst has arrived when the slowest lane has it, so all queues look the same to the array.
module dtrans_fetcher
  import dtrans_hardware_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_lane_pkg::*;
  import dtrans_control_pkg::*;
(
    input logic clk_i,
    input logic rst_i,
    input logic halt_i,

    input  logic     requests_i,
    input  request_t request_i,
    output logic     taken_o,
    input  logic     wants_program_i,
    input  line_t    program_line_i,
    output logic     granted_o,

    output fetch_t             fetch_o,
    output logic   [Lanes-1:0] lanes_o,
    input  events_t            events_i[Lanes],

    input  queue_pointer_t released_i,
    output queue_pointer_t arrived_o,
    output logic           consumed_o,
    output logic           idle_o,     // It has nothing to ask for.
    output logic           full_o,
    output logic           reading_o,
    output logic           answered_o, // Every burst so far has arrived.
    output logic           joins_o
);
  lane_set_t lane_set_q;
  line_t line;
  queue_pointer_t requested_q, room_q;
  logic [4:0] lines, arriving;
  logic [Lanes-1:0] lanes_q;
  logic [$clog2(Bursts):0] bursts;
  logic busy, has_burst, has_slot, fits, sends;

  dtrans_burst_splitter #(BurstBytes / LineBytes) u_splitter (
      .clk_i,
      .rst_i,
      .start_i(taken_o),
      .line_i (request_i.line),
      .lines_i(request_i.lines),
      .busy_o (busy),
      .valid_o(has_burst),
      .line_o (line),
      .lines_o(lines),
      .pop_i  (sends)
  );

  assign has_slot = !bursts[$clog2(Bursts)] && !halt_i;
  assign fits = room_q >= queue_pointer_t'(lines * LineWords);
  assign granted_o = wants_program_i && has_slot;
  assign sends = has_burst && fits && has_slot && !wants_program_i;
  assign taken_o = requests_i && !busy;
  assign idle_o = !busy;
  assign full_o = has_burst && !fits;
  assign answered_o = bursts == '0;

  always_ff @(posedge clk_i) begin
    fetch_o <= '{
        valid: granted_o || sends,
        instructions: granted_o,
        lines: granted_o ? 5'd1 : lines,
        line: granted_o ? program_line_i : line
    };
    lanes_o <= granted_o ? Lanes'(1) : lanes_q;

    room_q <= released_i + queue_pointer_t'(QueueWords) - requested_q;
    consumed_o <= released_i == requested_q && !busy && !reading_o;
    if (!has_burst) begin
      for (int i = 0; i < Lanes; i++) begin
        lanes_q[i] <= lane_t'(i) >> lane_set_q.team <= lane_set_q.more_heads &&
            member_of(lane_t'(i), lane_set_q.team) <= lane_set_q.more_members;
      end
    end

    if (taken_o) lane_set_q <= request_i.lane_set;
    if (sends) requested_q <= requested_q + queue_pointer_t'(lines * LineWords);
    if (joins_o) arrived_o <= arrived_o + queue_pointer_t'(arriving * LineWords);
    if (rst_i) {requested_q, arrived_o} <= '0;
  end

  dtrans_fifo #(5, Bursts) u_bursts (
      .clk_i,
      .rst_i,
      .push_i (granted_o || sends),
      .data_i (granted_o ? 5'd0 : lines),
      .pop_i  (joins_o),
      .valid_o(reading_o),
      .data_o (arriving),
      .count_o(bursts)
  );

  logic [Lanes-1:0] behind, unused_full;

  for (genvar i = 0; i < Lanes; i++) begin : gen_lane
    dtrans_tally #(Bursts) u_ahead (
        .clk_i,
        .rst_i,
        .up_i   (events_i[i].burst_done),
        .down_i (joins_o),
        .empty_o(behind[i]),
        .full_o (unused_full[i])
    );
  end

  // Every other cycle at most, which keeps the tallies out of a loop through all the lanes.
  always_ff @(posedge clk_i) joins_o <= behind == '0 && !joins_o;

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      // The lanes write what arrives without looking for room.
      QueuesNeverOverflow:
      assert (int'(queue_pointer_t'(requested_q - released_i)) <= QueueWords)
      else $stop;
    end
  end
`endif
endmodule

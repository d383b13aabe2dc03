// Cuts the planner's requests into bursts, and sends each once every lane's queue has room for it.
// A burst has arrived when the slowest lane has it, so all queues look the same to the array.
module fetcher
  import hardware_pkg::*;
  import core_pkg::*;
  import lane_pkg::*;
  import control_pkg::*;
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
    output logic           idle_o,     // With nothing to ask for.
    output logic           full_o,
    output logic           reading_o,
    output logic           joins_o
);
  localparam int BurstLines = BurstBytes / LineBytes;

  request_t rest_q;
  queue_pointer_t requested_q, room_q;
  logic [4:0] to_boundary, lines_q, arriving;
  logic [Lanes-1:0] crew_q;
  logic [$clog2(Bursts):0] bursts;
  logic busy_q, sized_q, ends_q, has_slot, fits, sends;

  // Bursts stop at multiples of their size, so none crosses 4 KiB.
  assign to_boundary = 5'(BurstLines - int'(rest_q.line) % BurstLines);
  assign has_slot = !bursts[$clog2(Bursts)] && !halt_i;
  assign fits = room_q >= queue_pointer_t'(lines_q * LineWords);
  assign granted_o = wants_program_i && has_slot;
  assign sends = sized_q && fits && has_slot && !wants_program_i;
  assign taken_o = requests_i && !busy_q;
  assign idle_o = !busy_q;
  assign full_o = sized_q && !fits;

  always_ff @(posedge clk_i) begin
    fetch_o <= '{
        valid: granted_o || sends,
        instructions: granted_o,
        lines: granted_o ? 5'd1 : lines_q,
        line: granted_o ? program_line_i : rest_q.line
    };
    lanes_o <= granted_o ? Lanes'(1) : crew_q;

    ends_q <= rest_q.lines <= line_t'(to_boundary);
    lines_q <= rest_q.lines <= line_t'(to_boundary) ? 5'(rest_q.lines) : to_boundary;
    room_q <= released_i + queue_pointer_t'(QueueWords) - requested_q;
    consumed_o <= released_i == requested_q && !busy_q && !reading_o;
    if (!sized_q) begin
      for (int i = 0; i < Lanes; i++) begin
        crew_q[i] <= lane_t'(i) >> rest_q.crew.team <= rest_q.crew.more_heads &&
            member_of(lane_t'(i), rest_q.crew.team) <= rest_q.crew.more_members;
      end
    end

    sized_q <= busy_q && !sends;
    if (taken_o) {busy_q, rest_q} <= {1'b1, request_i};
    if (sends) begin
      busy_q <= !ends_q;
      rest_q.line <= rest_q.line + line_t'(lines_q);
      rest_q.lines <= rest_q.lines - line_t'(lines_q);
      requested_q <= requested_q + queue_pointer_t'(lines_q * LineWords);
    end
    if (joins_o) arrived_o <= arrived_o + queue_pointer_t'(arriving * LineWords);
    if (rst_i) {busy_q, sized_q, requested_q, arrived_o} <= '0;
  end

  fifo #(5, Bursts) u_bursts (
      .clk_i,
      .rst_i,
      .push_i (granted_o || sends),
      .data_i (granted_o ? 5'd0 : lines_q),
      .pop_i  (joins_o),
      .valid_o(reading_o),
      .data_o (arriving),
      .count_o(bursts)
  );

  logic [Lanes-1:0] behind, unused_full;

  for (genvar i = 0; i < Lanes; i++) begin : gen_lane
    tally #(Bursts) u_ahead (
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
endmodule

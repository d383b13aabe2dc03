// Sends each message as a frame: the message from bit 0 up, zeros, a sequence number and a CRC.
module dtrans_link_sender
  import dtrans_axi_pkg::stream_t;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::index_bits;
  import dtrans_ring_pkg::*;
#(
    parameter int Width = 8,
    parameter int Beats = 1
) (
    input  logic             clk_i,
    input  logic             rst_i,
    input  logic             push_i,
    input  logic [Width-1:0] message_i,
    output logic             has_room_o,  // Counts a push from the next cycle on.
    output link_count_t      sent_o,
    output stream_t          stream_o,
    input  logic             ready_i
);
  localparam int BodyBits = 8 * LinkBytes * Beats - 32;

  logic [BodyBits-1:0] body, body_q;
  logic [31:0] crc;
  logic [Beats-1:0][8*LinkBytes-1:0] frame;
  logic [index_bits(Beats)-1:0] beat_q;
  logic [$clog2(LinkFrames):0] unused_count;
  logic has_body_q, has_frame, is_last, ends, full, unused_empty;

  assign body = {sent_o, (BodyBits - $bits(sent_o))'(message_i)};
  assign is_last = int'(beat_q) == Beats - 1;
  assign ends = has_frame && ready_i && is_last;
  assign has_room_o = !full;
  assign stream_o = '{valid: has_frame, last: is_last, data: frame[beat_q]};

  dtrans_crc #(BodyBits) u_crc (.clk_i, .valid_i(push_i), .data_i(body), .crc_o(crc));

  dtrans_fifo #($bits(frame), LinkFrames) u_frames (
      .clk_i,
      .rst_i,
      .push_i (has_body_q),
      .data_i ({crc, body_q}),
      .pop_i  (ends),
      .valid_o(has_frame),
      .data_o (frame),
      .count_o(unused_count)
  );

  dtrans_tally #(LinkFrames) u_unsent (
      .clk_i,
      .rst_i,
      .up_i   (push_i),
      .down_i (ends),
      .empty_o(unused_empty),
      .full_o (full)
  );

  always_ff @(posedge clk_i) begin
    has_body_q <= push_i;
    if (push_i) {body_q, sent_o} <= {body, sent_o + 1'b1};
    if (has_frame && ready_i) beat_q <= is_last ? '0 : beat_q + 1'b1;
    if (rst_i) {sent_o, beat_q} <= '0;
  end
endmodule

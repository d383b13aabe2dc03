// Takes dtrans_link_sender's frames, and checks their length, CRC and sequence number.
module dtrans_link_receiver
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
    input  stream_t          stream_i,
    output logic             valid_o,  // Two cycles after the last beat.
    output logic [Width-1:0] message_o,
    output link_count_t      received_o,
    output logic             error_o   // Holds until a reset, and nothing more is passed on.
);
  localparam int BodyBits = 8 * LinkBytes * Beats - 32;

  logic [BodyBits+31:0] frame_q;
  logic [31:0] crc, sent_crc_q;
  link_count_t sequence_q;
  logic [index_bits(Beats)-1:0] beat_q;
  logic is_last, is_whole_q, is_checked_q;

  assign is_last = int'(beat_q) == Beats - 1;
  assign valid_o = is_checked_q && !error_o && crc == sent_crc_q && sequence_q == received_o;

  dtrans_crc #(BodyBits) u_crc (
      .clk_i,
      .valid_i(is_whole_q),
      .data_i (frame_q[BodyBits-1:0]),
      .crc_o  (crc)
  );

  always_ff @(posedge clk_i) begin
    if (valid_o) received_o <= received_o + 1'b1;
    if ((is_checked_q && !valid_o) || (stream_i.valid && stream_i.last != is_last)) error_o <= 1'b1;

    is_checked_q <= is_whole_q;
    if (is_whole_q) begin
      {sent_crc_q, sequence_q} <= frame_q[BodyBits+31-:32+$bits(sequence_q)];
      message_o <= frame_q[Width-1:0];
    end

    is_whole_q <= stream_i.valid && is_last;
    if (stream_i.valid) begin
      frame_q <= $bits(frame_q)'({stream_i.data, frame_q} >> $bits(stream_i.data));
      beat_q  <= is_last ? '0 : beat_q + 1'b1;
    end
    if (rst_i) {received_o, error_o, is_checked_q, is_whole_q, beat_q} <= '0;
  end
endmodule

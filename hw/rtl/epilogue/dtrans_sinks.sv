// Packs words into beats, and addresses them to the activation buffer, the KV cache or memory.
module dtrans_sinks
  import dtrans_hardware_pkg::*;
  import dtrans_axi_pkg::beat_t;
  import dtrans_isa_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_lane_pkg::*;
  import dtrans_epilogue_pkg::*;
(
    input  logic                          clk_i,
    input  tag_t                          tag_i,    // At GainedAt.
    input  floats_t                       floats_i,
    input  logic [EpilogueWidth-1:0][7:0] bytes_i,  // At QuantisedAt.
    input  exponent_t                     exponent_i,
    output row_t                          row_o,    // Selects the two inputs below.
    input  position_t                     position_i,
    input  line_t                         cache_i,
    output buffer_write_t                 buffer_o,
    output store_order_t                  order_o
);
  localparam int ByteWords = BeatBytes / EpilogueWidth, FloatWords = ByteWords / 4;
  localparam int AddressCycles = 4;

  // Each is a cycle after the one before.
  tag_t early, at_round, at_offset, at_tile, tag;
  logic unused_fields;

  assign unused_fields = ^{early, at_round, at_offset, at_tile, tag};

  dtrans_delay #($bits(tag_t), QuantisedAt - GainedAt - AddressCycles) u_early (
      .clk_i,
      .data_i(tag_i),
      .data_o(early)
  );

  // A row's block of positions belongs to one member of the team, in that member's next tile.
  position_t position_q;
  round_t round_q;
  tile_lines_t tile_lines_q;
  logic [5:0] place_1_q, place_2_q, place_q;
  logic [8:0] head_block_q;
  logic [9+$clog2(LineBeats):0] key_beat_q;
  line_t first_1_q, first_2_q, first_3_q, offset_q, tile_q;
  lane_t member_1_q, member_2_q, member_q;

  assign row_o = early.of.row;

  always_ff @(posedge clk_i) begin
    tile_q <= first_3_q + offset_q;
    key_beat_q <= $bits(key_beat_q)'(
        exponent_lines(at_tile.of.last_part) * LineBeats + head_block_q * 2 * Slices);
    {tag, member_q, place_q} <= {at_tile, member_2_q, place_2_q};

    offset_q <= line_t'(round_q) * line_t'(tile_lines_q);
    head_block_q <= 9'(place_1_q) * (9'(at_offset.of.last_part) + 1'b1) + 9'(at_offset.of.part);
    {at_tile, member_2_q, place_2_q, first_3_q} <= {at_offset, member_1_q, place_1_q, first_2_q};

    round_q <= position_q[15:6] >> at_round.of.team & (HasWindows ? at_round.of.ring_mask : '1);
    tile_lines_q <= tile_lines(at_round.of.last_part);
    member_1_q <= lane_t'(position_q[15:6]) & ~(lane_t'('1) << at_round.of.team);
    {at_offset, place_1_q, first_2_q} <= {at_round, position_q[5:0], first_1_q};

    {at_round, position_q} <= {early, position_i};
    first_1_q <= early.of.line + cache_i;
  end

  logic makes, buffers, appends, is_value, starts_block, ends_beat, ends_floats, is_state, stores_floats;
  slice_t slice;
  int key_beat, exponent_byte, floats_line;

  assign makes = tag.valid && !tag.gate;
  assign buffers = makes && (tag.of.sink == SinkBuffer || is_ring(tag.of.sink));
  assign appends = makes && tag.of.sink inside {SinkKeys, SinkValues};
  assign is_value = tag.of.sink == SinkValues;
  assign starts_block = tag.word == '0;
  assign ends_beat = int'(tag.word) % ByteWords == ByteWords - 1;
  assign ends_floats = int'(tag_i.word) % FloatWords == FloatWords - 1;
  assign is_state = HasVector && tag_i.of.sink == SinkState;
  assign stores_floats = tag_i.valid && !tag_i.gate && (tag_i.of.sink == SinkMemory || is_state);
  assign slice = slice_t'(int'(tag.word) / ByteWords);
  assign key_beat = int'(key_beat_q) + 2 * int'(slice);
  assign floats_line = int'(tag_i.of.line) + (is_state ? 0 : int'(tag_i.of.block));
  assign exponent_byte = int'({head_pair_t'(tag.of.part >> 1), place_q, is_value, tag.of.part[0]});

  // Words shift in from the top, so a beat is whole as its last word arrives.
  beat_t bytes_d, floats_d, floats_q;
  assign bytes_d  = beat_t'({bytes_i, buffer_o.beat} >> $bits(bytes_i));
  assign floats_d = beat_t'({floats_i, floats_q} >> $bits(floats_i));

  always_ff @(posedge clk_i) begin
    if (tag_i.valid) floats_q <= floats_d;
    if (tag.valid) buffer_o.beat <= bytes_d;
    buffer_o.has_beat <= buffers && ends_beat;
    buffer_o.has_exponent <= buffers && starts_block;
    buffer_o.is_for_ring <= is_ring(tag.of.sink);
    buffer_o.side <= tag.of.destination != '0;
    buffer_o.restarts <= tag.of.block == '0;
    buffer_o.row <= tag.of.row;
    buffer_o.block <= buffer_block_t'(tag.of.destination) + buffer_block_t'(tag.of.block);
    buffer_o.slice <= slice;
    buffer_o.exponent <= exponent_i;

    order_o.retires <= makes && tag.of.retires && is_last_word(tag.word);
    order_o.of_vector <= tag.of_vector;
    order_o.can_wait <= !appends;
    if (appends) begin
      order_o.writes <= starts_block || ends_beat;
      order_o.lane <= tag.of.lane | member_q;
      order_o.store <= '{
          of_state: 1'b0,
          one_byte: starts_block,
          byte_index: $clog2(BeatBytes)'(exponent_byte),
          address: beat_address_t'(tile_q * LineBeats) +
              beat_address_t'(starts_block ? exponent_byte / BeatBytes : key_beat + int'(is_value)),
          data: starts_block ? {BeatBytes{8'(exponent_i)}} : bytes_d
      };
    end else begin
      order_o.writes <= stores_floats && ends_floats;
      order_o.lane <= tag_i.of.lane;
      order_o.store <= '{
          of_state: 1'b0,
          one_byte: 1'b0,
          byte_index: '0,
          address: beat_address_t'(floats_line * LineBeats + int'(tag_i.word) / FloatWords),
          data: floats_d
      };
    end
  end
endmodule

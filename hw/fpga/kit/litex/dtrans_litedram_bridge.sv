// Puts every lane's AXI port on one native port of LiteDRAM, whose words are two beats wide.
// LiteDRAM's own AXI front end gives a narrow port a sixth of the bandwidth. This one keeps the
// controller's queue full, because it needs to serve only what the core asks for: reads of whole
// lines, and writes of one beat.
module dtrans_litedram_bridge
  import dtrans_hardware_pkg::*;
  import dtrans_axi_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    input  read_request_t               read_i      [Lanes],
    output read_response_t              read_o      [Lanes],
    output beat_t           [Lanes-1:0] read_data_o,
    input  write_request_t              write_i     [Lanes],
    input  beat_t           [Lanes-1:0] write_data_i,
    output write_response_t             write_o     [Lanes],

    // LiteDRAM waits for neither `wdata` nor `rdata`, so both have queues with room set aside.
    output logic                     cmd_valid_o,
    input  logic                     cmd_ready_i,
    output logic                     cmd_we_o,
    output logic  [            31:0] cmd_addr_o,
    output logic                     wdata_valid_o,
    input  logic                     wdata_ready_i,
    output beat_t [             1:0] wdata_o,
    output logic  [2*BeatBytes-1:0]  wdata_we_o,
    input  logic                     rdata_valid_i,
    input  beat_t [             1:0] rdata_i
);
  localparam int ByteBits = $clog2(BeatBytes);
  // Enough for a word every other cycle, with the controller's queue of nine and a latency of about
  // 24 cycles.
  localparam int ReadWords = 32;
  localparam int WriteBeats = 16;

  typedef logic [$clog2(Lanes)-1:0] lane_t;

  typedef enum logic [1:0] {
    Choose,
    TakeWrite,
    TakeRead,
    Read  // A command for each word of the burst.
  } state_e;

  typedef struct packed {
    logic        writes;
    logic [31:0] word;
  } command_t;

  typedef struct packed {
    lane_t lane;
    logic  last;
  } tag_t;

  typedef struct packed {
    logic                 is_upper;
    logic [BeatBytes-1:0] strobe;
    beat_t                data;
  } write_t;

  // Arbitration. Writes go first, since they are short and the epilogue waits for them.

  state_e state_d, state_q;
  lane_t writer, reader, lane_q, last_reader_q;
  logic has_write, has_read, has_room_q, has_credit_q, is_free, offers, issues;
  logic [31:0] word_q;
  logic [6:0] words_left_q;  // After this one.
  logic [Lanes-1:0] answers_q;
  logic [$clog2(ReadWords):0] words_owed;
  logic [$clog2(WriteBeats):0] beats_held;

  always_comb begin
    {has_write, has_read, writer, reader} = '0;
    for (int i = Lanes; i > 0; i--) begin
      automatic lane_t lane = last_reader_q + lane_t'(i);
      if (read_i[lane].ar.valid) {has_read, reader} = {1'b1, lane};
      if (write_i[i-1].aw.valid && write_i[i-1].w_valid) {has_write, writer} = {1'b1, lane_t'(i - 1)};
    end
  end

  assign offers = state_q == TakeWrite ? has_room_q : state_q == Read && has_credit_q;
  assign issues = offers && is_free;

  always_comb begin
    state_d = state_q;
    unique case (state_q)
      Choose: state_d = has_write ? TakeWrite : has_read ? TakeRead : Choose;
      TakeWrite: if (issues) state_d = Choose;
      TakeRead: state_d = Read;
      Read: if (issues && words_left_q == '0) state_d = Choose;
    endcase
  end

  always_ff @(posedge clk_i) state_q <= rst_i ? Choose : state_d;

  always_ff @(posedge clk_i) begin
    if (state_q == Choose) begin
      lane_q <= has_write ? writer : reader;
      word_q <= write_i[writer].aw.address[ByteBits+1+:32];
    end
    if (state_q == TakeRead) begin
      last_reader_q <= lane_q;
      word_q <= read_i[lane_q].ar.address[ByteBits+1+:32];
      words_left_q <= read_i[lane_q].ar.length[7:1];
    end
    if (state_q == Read && issues) begin
      word_q[10-ByteBits:0] <= word_q[10-ByteBits:0] + 1'b1;  // No burst crosses 4 KiB.
      words_left_q <= words_left_q - 1'b1;
    end
    // Each is a cycle old, so it keeps an entry in hand.
    has_credit_q <= int'(words_owed) < ReadWords - 1;
    has_room_q <= int'(beats_held) < WriteBeats - 1;
    // The port keeps its commands in order, so a write can be answered as soon as it is queued.
    answers_q <= Lanes'(state_q == TakeWrite && issues) << lane_q;
    if (rst_i) {last_reader_q, answers_q} <= '0;
  end

  // Commands. The crossbar decodes a bank from them within the cycle, so they leave from a register.

  command_t command;
  logic has_command;

  dtrans_skid_buffer #($bits(command_t)) u_commands (
      .clk_i,
      .rst_i,
      .valid_i(offers),
      .data_i ({state_q == TakeWrite, word_q}),
      .ready_o(is_free),
      .valid_o(has_command),
      .data_o (command),
      .ready_i(!cmd_valid_o || cmd_ready_i)
  );

  always_ff @(posedge clk_i) begin
    if (!cmd_valid_o || cmd_ready_i) {cmd_valid_o, cmd_we_o, cmd_addr_o} <= {has_command, command};
    if (rst_i) cmd_valid_o <= 1'b0;
  end

  // Write data.

  write_t write;

  dtrans_fifo #($bits(write_t), WriteBeats) u_writes (
      .clk_i,
      .rst_i,
      .push_i (state_q == TakeWrite && issues),
      .data_i ({write_i[lane_q].aw.address[ByteBits], write_i[lane_q].w_strobe, write_data_i[lane_q]}),
      .pop_i  (wdata_ready_i && wdata_valid_o),
      .valid_o(wdata_valid_o),
      .data_o (write),
      .count_o(beats_held)
  );

  assign wdata_o = {2{write.data}};
  assign wdata_we_o = write.is_upper ? {write.strobe, BeatBytes'(0)} : {BeatBytes'(0), write.strobe};

  // Read data: each word waits with its tag, and leaves as two beats.

  tag_t tag, beat_tag_q;
  beat_t [1:0] word;
  beat_t beat_q;
  logic has_word, is_upper_q, has_beat_q, advances, unused_has_tag;
  logic [$clog2(ReadWords):0] unused_count;

  assign advances = !has_beat_q || read_i[beat_tag_q.lane].r_ready;

  dtrans_fifo #($bits(tag_t), ReadWords) u_tags (
      .clk_i,
      .rst_i,
      .push_i (state_q == Read && issues),
      .data_i ({lane_q, words_left_q == '0}),
      .pop_i  (has_word && advances && is_upper_q),
      .valid_o(unused_has_tag),
      .data_o (tag),
      .count_o(words_owed)
  );

  dtrans_fifo #($bits(word), ReadWords) u_words (
      .clk_i,
      .rst_i,
      .push_i (rdata_valid_i),
      .data_i (rdata_i),
      .pop_i  (has_word && advances && is_upper_q),
      .valid_o(has_word),
      .data_o (word),
      .count_o(unused_count)
  );

  always_ff @(posedge clk_i) begin
    if (advances) begin
      has_beat_q <= has_word;
      beat_q <= word[is_upper_q];
      beat_tag_q <= '{lane: tag.lane, last: tag.last && is_upper_q};
      is_upper_q <= is_upper_q ^ has_word;
    end
    if (rst_i) {has_beat_q, is_upper_q} <= '0;
  end

  for (genvar i = 0; i < Lanes; i++) begin : gen_port
    logic takes_write;

    assign takes_write = state_q == TakeWrite && issues && lane_q == i;
    assign read_data_o[i] = beat_q;
    assign read_o[i] = '{
            ar_ready: state_q == TakeRead && lane_q == i,
            r_valid: has_beat_q && beat_tag_q.lane == i,
            r_last: beat_tag_q.last,
            r_response: Okay
        };
    assign write_o[i] = '{
            aw_ready: takes_write,
            w_ready: takes_write,
            b_valid: answers_q[i],
            b_response: Okay
        };
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      WriteDataIsThere: assert (wdata_ready_i -> wdata_valid_o) else $stop;
      WriteIsOneBeat: assert (state_q == TakeWrite -> write_i[lane_q].w_last) else $stop;
      AnswerIsTakenAtOnce: assert (answers_q[lane_q] -> write_i[lane_q].b_ready) else $stop;
    end
  end
`endif
endmodule

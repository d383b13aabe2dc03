// The ring that a lane's stream waits in. Even and odd beats have a memory each, so that the
// array can empty it twice as fast as it fills, or read a key and a value from different words.
module lane_queue
  import hardware_pkg::*;
  import axi_pkg::beat_t;
  import core_pkg::*;
  import lane_pkg::*;
(
    input  logic                   clk_i,
    input  logic                   write_i,
    input  queue_address_t         word_i,
    input  logic                   odd_i,
    input  beat_t                  beat_i,
    input  op_t                    op_i,
    input  weigh_t                 weigh_i,
    output beat_t                  even_o,   // At MultiplyAt.
    output beat_t                  odd_o,
    output logic           [127:0] entry_o   // A cycle later.
);
  localparam int RamCycles = 2;

  logic read_even, read_odd, is_entry, unused_fields;
  queue_address_t even_word, odd_word;
  logic [3:0] entry;

  assign unused_fields = ^{op_i, weigh_i};

  delay #(2 + 2 * $bits(queue_address_t), MultiplyAt - RamCycles) u_reads (
      .clk_i,
      .data_i({
        op_i.step != StepIdle,
        weigh_i.valid || !(op_i.step inside {StepIdle, StepScore}),
        op_i.word,
        weigh_i.valid ? weigh_i.word : op_i.word
      }),
      .data_o({read_even, read_odd, even_word, odd_word})
  );

  ram #($bits(beat_t), QueueWords) u_even (
      .clk_i,
      .write_i        (write_i && !odd_i),
      .write_address_i(word_i),
      .data_i         (beat_i),
      .read_i         (read_even),
      .read_address_i (even_word),
      .data_o         (even_o)
  );

  ram #($bits(beat_t), QueueWords) u_odd (
      .clk_i,
      .write_i        (write_i && odd_i),
      .write_address_i(word_i),
      .data_i         (beat_i),
      .read_i         (read_odd),
      .read_address_i (odd_word),
      .data_o         (odd_o)
  );

  delay #(5, MultiplyAt) u_entry (
      .clk_i,
      .data_i({op_i.step inside {StepConstants, StepExponents}, op_i.entry}),
      .data_o({is_entry, entry})
  );

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < WordEntries; i++) begin
      if (is_entry && (int'(entry) & (WordEntries - 1)) == i) begin
        entry_o <= 128'({odd_o, even_o} >> 128 * i);
      end
    end
  end
endmodule

// The ring that a lane's stream waits in. Even and odd beats have a memory each, so that the
// array can empty it twice as fast as it fills, or read a key and a value from different words.
// Its beats come out as int8, so the array knows nothing of int4.
module dtrans_lane_queue
  import dtrans_hardware_pkg::*;
  import dtrans_axi_pkg::beat_t;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_lane_pkg::*;
(
    input  logic     clk_i,
    input  arrival_t arrival_i,
    input  beat_t    beat_i,
    input  op_t      op_i,
    input  pv_op_t   pv_i,
    output beat_t    stored_even_o,  // For `half.both`, this and the next two swap weights with operands.
    output beat_t    stored_odd_o,   // They are a cycle before MultiplyAt.
    input  beat_t [1:0] blocks_i,
    output beat_t    even_o,         // At MultiplyAt.
    output beat_t    odd_o
);
  localparam int StoredAt = MultiplyAt - 1;
  localparam logic [8*BeatBytes-1:0] Tops = {BeatBytes{8'hf0}};

  logic read_even, read_odd, has_even, has_odd, unused_fields;
  queue_address_t even_word, odd_word;
  logic [8*BeatBytes-1:0] even, odd;
  half_t half;

  assign unused_fields = ^{op_i, pv_i};

  dtrans_delay #(2 + 2 * $bits(queue_address_t), StoredAt - RamCycles) u_reads (
      .clk_i,
      .data_i({
        op_i.step inside {StepMatmul, StepScore, StepTable},
        pv_i.valid || op_i.step inside {StepMatmul, StepTable},
        op_i.word,
        pv_i.valid ? pv_i.word : op_i.word
      }),
      .data_o({read_even, read_odd, even_word, odd_word})
  );

  dtrans_ram #($bits(beat_t), QueueWords) u_even (
      .clk_i,
      .write_i        (arrival_i.valid && !arrival_i.odd),
      .write_address_i(arrival_i.word),
      .data_i         (beat_i),
      .read_i         (read_even),
      .read_address_i (even_word),
      .data_o         (even)
  );

  // An Alveo has too little of either kind of memory for 32 queues of 256 KiB, so they use both.
  dtrans_ram #($bits(beat_t), QueueWords, OddUltraDepth) u_odd (
      .clk_i,
      .write_i        (arrival_i.valid && arrival_i.odd),
      .write_address_i(arrival_i.word),
      .data_i         (beat_i),
      .read_i         (read_odd),
      .read_address_i (odd_word),
      .data_o         (odd)
  );

  dtrans_delay #($bits(half), StoredAt) u_half (.clk_i, .data_i(op_i.half), .data_o(half));
  dtrans_delay #(2, RamCycles) u_has (
      .clk_i,
      .data_i({read_even, read_odd}),
      .data_o({has_even, has_odd})
  );

  assign {stored_even_o, stored_odd_o} = {even, odd};

  always_ff @(posedge clk_i) begin
    if (HasDouble && half.both) begin
      if (has_even) {odd_o, even_o} <= blocks_i;
    end else if (!half.narrow) begin
      if (has_even) even_o <= even;
      if (has_odd) odd_o <= odd;
    end else begin
      if (has_even) even_o <= (half.low ? {even[8*BeatBytes-5:0], 4'd0} : even) & Tops;
      if (has_odd) odd_o <= (half.low ? {odd[8*BeatBytes-5:0], 4'd0} : odd) & Tops;
    end
  end
endmodule

// A lane's AXI read channels: asks for bursts, and says where in the queue each beat belongs.
module dtrans_lane_reader
  import dtrans_hardware_pkg::*;
  import dtrans_axi_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_lane_pkg::*;
(
    input  logic           clk_i,
    input  logic           rst_i,
    input  logic [63:12]   base_i,
    input  fetch_t         fetch_i,
    input  logic           selected_i,
    output read_request_t  axi_o,
    input  read_response_t axi_i,
    input  beat_t          data_i,
    output arrival_t       arrival_o,
    output beat_t          beat_o,
    output fragment_t      fragment_o,
    output logic           done_o,
    output logic           error_o
);
  typedef struct packed {
    logic [63:8] line;
    logic [7:0]  length;
  } burst_t;

  typedef struct packed {
    logic       skip;
    logic       instructions;
    logic [4:0] lines;
  } pending_t;

  burst_t new_burst_q, next_burst, burst;
  pending_t pending;
  logic ask_q, has_burst, is_free, asking, is_pending;
  logic [$clog2(Bursts):0] unused_bursts, unused_pending;

  always_ff @(posedge clk_i) begin
    ask_q <= fetch_i.valid && selected_i;
    new_burst_q.line <= {base_i, 4'd0} + 56'(fetch_i.line);
    new_burst_q.length <= 8'(fetch_i.lines * LineBeats - 1);
  end

  dtrans_fifo #($bits(burst_t), Bursts) u_bursts (
      .clk_i,
      .rst_i,
      .push_i (ask_q),
      .data_i (new_burst_q),
      .pop_i  (has_burst && is_free),
      .valid_o(has_burst),
      .data_o (next_burst),
      .count_o(unused_bursts)
  );

  dtrans_skid_buffer #($bits(burst_t)) u_port (
      .clk_i,
      .rst_i,
      .valid_i(has_burst),
      .data_i (next_burst),
      .ready_o(is_free),
      .valid_o(asking),
      .data_o (burst),
      .ready_i(axi_i.ar_ready)
  );

  logic taken, skips, ends;
  logic has_fragment_q;  // `beat_o` holds instructions.
  logic [4:0] skipped_q;

  assign axi_o.ar = '{asking, Incrementing, FullWidth, burst.length, {burst.line, 8'd0}};
  assign axi_o.r_ready = is_pending && !pending.skip && !has_fragment_q;
  assign taken = axi_i.r_valid && axi_o.r_ready;
  assign skips = is_pending && pending.skip;
  assign ends = skips || (taken && axi_i.r_last);

  dtrans_fifo #($bits(pending_t), Bursts) u_pending (
      .clk_i,
      .rst_i,
      .push_i (fetch_i.valid),
      .data_i ({!selected_i, fetch_i.instructions, fetch_i.lines}),
      .pop_i  (ends),
      .valid_o(is_pending),
      .data_o (pending),
      .count_o(unused_pending)
  );

  always_ff @(posedge clk_i) begin
    fragment_o.valid <= has_fragment_q;
    if (has_fragment_q) fragment_o.bits <= beat_o;
    has_fragment_q <= !rst_i && taken && pending.instructions;
    if (axi_o.r_ready) beat_o <= data_i;
    {arrival_o.word, arrival_o.odd} <= rst_i ? '0 : {arrival_o.word, arrival_o.odd} +
        {queue_address_t'(skipped_q * LineWords), arrival_o.valid};
    arrival_o.valid <= taken && !pending.instructions;
    skipped_q <= skips && !pending.instructions ? pending.lines : '0;
    done_o    <= ends;
    error_o   <= taken && axi_i.r_response != Okay;
  end
endmodule

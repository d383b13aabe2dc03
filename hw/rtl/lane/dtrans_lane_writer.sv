// A lane's AXI write channels. Most writes are scattered, so each is a single beat.
module dtrans_lane_writer
  import dtrans_hardware_pkg::*;
  import dtrans_axi_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::HasDelta;
  import dtrans_lane_pkg::*;
(
    input  logic                    clk_i,
    input  logic                    rst_i,
    input  logic            [63:12] base_i,
    input  store_t                  store_i,
    input  logic                    selected_i,
    input  element_out_t            state_i,
    output write_request_t          axi_o,
    output beat_t                   data_o,
    input  write_response_t         axi_i,
    output logic                    done_o,
    output logic                    error_o
);
  localparam int ByteBits = $clog2(BeatBytes);

  typedef struct packed {
    logic                one_byte;
    logic [63:ByteBits]  address;
    logic [ByteBits-1:0] byte_index;
    beat_t               data;
  } write_t;

  write_t next, sent;
  logic [63:ByteBits] address;
  logic has_next, is_free, waiting, asking, address_sent_q, data_sent_q, address_sent, data_sent;
  logic [$clog2(Writes):0] unused_count;

  assign address = {base_i, (12 - ByteBits)'(0)} + (64 - ByteBits)'(store_i.address);
  assign asking = waiting && !address_sent_q;
  assign address_sent = address_sent_q || (waiting && axi_i.aw_ready);
  assign data_sent = data_sent_q || (waiting && axi_i.w_ready);

  // The centre orders the write of a beat of state for the cycle after its last element has come.
  beat_t state_q, data;

  always_ff @(posedge clk_i) begin
    if (state_i.valid) state_q <= beat_t'({state_i.value, state_q} >> $bits(state_i.value));
  end
  assign data = HasDelta && store_i.of_state ? state_q : store_i.data;

  dtrans_fifo #($bits(write_t), Writes) u_writes (
      .clk_i,
      .rst_i,
      .push_i (selected_i),
      .data_i ({store_i.one_byte, address, store_i.byte_index, data}),
      .pop_i  (has_next && is_free),
      .valid_o(has_next),
      .data_o (next),
      .count_o(unused_count)
  );

  dtrans_skid_buffer #($bits(write_t)) u_port (
      .clk_i,
      .rst_i,
      .valid_i(has_next),
      .data_i (next),
      .ready_o(is_free),
      .valid_o(waiting),
      .data_o (sent),
      .ready_i(address_sent && data_sent)
  );

  assign axi_o.aw = '{asking, Incrementing, FullWidth, 8'd0, {sent.address, ByteBits'(0)}};
  assign axi_o.w_valid = waiting && !data_sent_q;
  assign data_o = sent.data;
  assign axi_o.w_strobe = sent.one_byte ? BeatBytes'(1) << sent.byte_index : '1;
  assign axi_o.w_last = 1'b1;
  assign axi_o.b_ready = 1'b1;

  always_ff @(posedge clk_i) begin
    address_sent_q <= !rst_i && address_sent && !data_sent;
    data_sent_q <= !rst_i && data_sent && !address_sent;
    done_o <= axi_i.b_valid;
    error_o <= axi_i.b_valid && axi_i.b_response != Okay;
  end
endmodule

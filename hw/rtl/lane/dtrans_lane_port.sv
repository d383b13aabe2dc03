// A lane's AXI master. It stays beside the memory even where its lane is on another die, so no
// handshake has far to go.
module dtrans_lane_port
  import dtrans_axi_pkg::*;
  import dtrans_lane_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    input fetch_t       fetch_i,
    input logic         fetches_i,
    input store_t       store_i,
    input logic         stores_i,
    input element_out_t state_i,
    input base_write_t  base_i,
    input logic         sets_base_i,

    output arrival_t  arrival_o,
    output beat_t     beat_o,
    output fragment_t fragment_o,
    output events_t   events_o,

    output read_request_t   read_o,
    input  read_response_t  read_i,
    input  beat_t           read_data_i,
    output write_request_t  write_o,
    output beat_t           write_data_o,
    input  write_response_t write_i
);
  logic [63:12] base_q;

  always_ff @(posedge clk_i) begin
    if (sets_base_i && base_i.upper) base_q[63:32] <= base_i.half;
    if (sets_base_i && !base_i.upper) base_q[31:12] <= base_i.half[31:12];
  end

  assign events_o.beat = arrival_o.valid;

  dtrans_lane_reader u_reader (
      .clk_i,
      .rst_i,
      .base_i    (base_q),
      .fetch_i,
      .selected_i(fetches_i),
      .axi_o     (read_o),
      .axi_i     (read_i),
      .data_i    (read_data_i),
      .arrival_o,
      .beat_o,
      .fragment_o,
      .done_o    (events_o.burst_done),
      .error_o   (events_o.read_error)
  );

  dtrans_lane_writer u_writer (
      .clk_i,
      .rst_i,
      .base_i    (base_q),
      .store_i,
      .selected_i(stores_i),
      .state_i,
      .axi_o     (write_o),
      .data_o    (write_data_o),
      .axi_i     (write_i),
      .done_o    (events_o.write_done),
      .error_o   (events_o.write_error)
  );
endmodule

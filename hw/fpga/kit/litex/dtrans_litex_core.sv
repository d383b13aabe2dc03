// The core as a LiteX design takes it: an AXI4-Lite slave, and one native port of LiteDRAM.
// dtrans_litex.py instantiates it.
module dtrans_litex_core
  import dtrans_hardware_pkg::*;
  import dtrans_axi_pkg::*;
  import dtrans_isa_pkg::RegisterControl;
(
    input logic clk_i,
    input logic rst_i,

    input  logic        aw_valid_i,
    output logic        aw_ready_o,
    input  logic [11:0] aw_addr_i,
    input  logic        w_valid_i,
    output logic        w_ready_o,
    input  logic [31:0] w_data_i,
    output logic        b_valid_o,
    input  logic        b_ready_i,
    output logic [ 1:0] b_resp_o,
    input  logic        ar_valid_i,
    output logic        ar_ready_o,
    input  logic [11:0] ar_addr_i,
    output logic        r_valid_o,
    input  logic        r_ready_i,
    output logic [ 1:0] r_resp_o,
    output logic [31:0] r_data_o,

    output logic                    cmd_valid_o,
    input  logic                    cmd_ready_i,
    output logic                    cmd_we_o,
    output logic [            31:0] cmd_addr_o,
    output logic                    wdata_valid_o,
    input  logic                    wdata_ready_i,
    output logic [16*BeatBytes-1:0] wdata_o,
    output logic [ 2*BeatBytes-1:0] wdata_we_o,
    input  logic                    rdata_valid_i,
    input  logic [16*BeatBytes-1:0] rdata_i,

    // The fault bit as the host last read it in `control`, so that it outlasts the host's reset.
    output logic fault_o
);
  localparam int FaultBit = 4;

  read_request_t read_requests[Lanes];
  read_response_t read_responses[Lanes];
  write_request_t write_requests[Lanes];
  write_response_t write_responses[Lanes];
  ring_out_t unused_ring;
  beat_t [Lanes-1:0] read_data, write_data;

  // The reset reaches all of a LiteX design, so the core's share starts from a register of its own.
  logic rst_q;
  always_ff @(posedge clk_i) rst_q <= rst_i;

  dtrans_core u_core (
      .clk_i,
      .rst_ni(!rst_q),
      .control_i({aw_valid_i, aw_addr_i, w_valid_i, w_data_i, b_ready_i, ar_valid_i, ar_addr_i, r_ready_i}),
      .control_o({aw_ready_o, w_ready_o, b_valid_o, b_resp_o, ar_ready_o, r_valid_o, r_resp_o, r_data_o}),
      .read_o(read_requests),
      .read_i(read_responses),
      .read_data_i(read_data),
      .write_o(write_requests),
      .write_data_o(write_data),
      .write_i(write_responses),
      .ring_o(unused_ring),
      .ring_i('0)
  );

  dtrans_litedram_bridge u_bridge (
      .clk_i,
      .rst_i       (rst_q),
      .read_i      (read_requests),
      .read_o      (read_responses),
      .read_data_o (read_data),
      .write_i     (write_requests),
      .write_data_i(write_data),
      .write_o     (write_responses),
      .*
  );

  logic reads_control_q;

  always_ff @(posedge clk_i) begin
    if (ar_valid_i && ar_ready_o) reads_control_q <= ar_addr_i == RegisterControl;
    if (r_valid_o && reads_control_q) fault_o <= r_data_o[FaultBit];
    if (rst_q) fault_o <= 1'b0;
  end
endmodule

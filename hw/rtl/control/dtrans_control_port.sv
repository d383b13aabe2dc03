// The AXI4-Lite slave: one write and one read at a time, each a pulse to the registers.
module dtrans_control_port
  import dtrans_axi_pkg::*;
(
    input  logic           clk_i,
    input  logic           rst_i,
    input  lite_request_t  axi_i,
    output lite_response_t axi_o,

    output logic        writes_o,
    output logic [11:0] write_address_o,
    output logic [31:0] write_data_o,
    output logic        reads_o,
    output logic [11:0] read_address_o,  // From a cycle before `reads_o`.
    input  logic [31:0] read_data_i
);
  typedef enum logic [1:0] {
    WriteIdle,
    WriteAccept,   // Address and data are taken together, once both are there.
    WriteRespond
  } write_e;

  typedef enum logic [1:0] {
    ReadIdle,
    ReadAccept,
    ReadRegister,
    ReadRespond
  } read_e;

  write_e write_d, write_q;
  read_e read_d, read_q;
  logic [31:0] r_data_q;

  assign reads_o = read_q == ReadRegister;
  assign axi_o = '{
          aw_ready: write_q == WriteAccept,
          w_ready: write_q == WriteAccept,
          b_valid: write_q == WriteRespond,
          b_response: Okay,
          ar_ready: read_q == ReadAccept,
          r_valid: read_q == ReadRespond,
          r_response: Okay,
          r_data: r_data_q
      };

  always_comb begin
    write_d = write_q;
    unique case (write_q)
      WriteAccept: write_d = WriteRespond;
      WriteRespond: if (axi_i.b_ready) write_d = WriteIdle;
      default: write_d = axi_i.aw_valid && axi_i.w_valid ? WriteAccept : WriteIdle;
    endcase
  end

  always_ff @(posedge clk_i) write_q <= rst_i ? WriteIdle : write_d;

  always_comb begin
    read_d = read_q;
    unique case (read_q)
      ReadIdle: if (axi_i.ar_valid) read_d = ReadAccept;
      ReadAccept: read_d = ReadRegister;
      ReadRegister: read_d = ReadRespond;
      ReadRespond: if (axi_i.r_ready) read_d = ReadIdle;
    endcase
  end

  always_ff @(posedge clk_i) read_q <= rst_i ? ReadIdle : read_d;

  always_ff @(posedge clk_i) begin
    writes_o <= !rst_i && write_q == WriteAccept;
    write_address_o <= axi_i.aw_address;
    write_data_o <= axi_i.w_data;
    read_address_o <= axi_i.ar_address;
    if (reads_o) r_data_q <= read_data_i;
  end
endmodule

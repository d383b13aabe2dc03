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
  logic accepts_q, b_valid_q, ar_ready_q, r_valid_q;
  logic [31:0] r_data_q;

  // Address and data are taken together, once both are there.
  assign axi_o = '{
          aw_ready: accepts_q,
          w_ready: accepts_q,
          b_valid: b_valid_q,
          b_response: Okay,
          ar_ready: ar_ready_q,
          r_valid: r_valid_q,
          r_response: Okay,
          r_data: r_data_q
      };

  always_ff @(posedge clk_i) begin
    write_address_o <= axi_i.aw_address;
    write_data_o <= axi_i.w_data;
    read_address_o <= axi_i.ar_address;
    if (reads_o) r_data_q <= read_data_i;

    if (rst_i) begin
      {accepts_q, writes_o, b_valid_q, ar_ready_q, reads_o, r_valid_q} <= '0;
    end else begin
      accepts_q <= axi_i.aw_valid && axi_i.w_valid && !accepts_q && !b_valid_q;
      writes_o <= accepts_q;
      b_valid_q <= accepts_q || (b_valid_q && !axi_i.b_ready);

      ar_ready_q <= axi_i.ar_valid && !ar_ready_q && !reads_o && !r_valid_q;
      reads_o <= ar_ready_q;
      r_valid_q <= reads_o || (r_valid_q && !axi_i.r_ready);
    end
  end
endmodule

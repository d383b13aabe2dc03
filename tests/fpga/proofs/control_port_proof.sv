// For any master that keeps AXI4-Lite's rules, the slave keeps them too. Each transfer reaches the
// registers once, with its own address and data, and is answered once, within a few cycles.
module control_port_proof
  import dtrans_axi_pkg::*;
(
    input logic                 clk_i,
    input logic                 rst_i,
    input lite_request_t        axi_i,
    input logic          [31:0] read_data_i
);
  lite_request_t asked_q;
  lite_response_t axi, answered_q;
  logic writes, reads, was_reset_q = 1'b0, is_after_reset_q;
  logic [11:0] write_address, read_address, earlier_address_q;
  logic [31:0] write_data, read_q;
  logic [1:0] writes_due_q, reads_due_q, write_wait_q, read_wait_q;
  logic takes_write, takes_read, took_write_q, took_read_q;

  dtrans_control_port u_port (
      .*,
      .axi_o          (axi),
      .writes_o       (writes),
      .write_address_o(write_address),
      .write_data_o   (write_data),
      .reads_o        (reads),
      .read_address_o (read_address)
  );

  assign takes_write = axi_i.aw_valid && axi.aw_ready;
  assign takes_read  = axi_i.ar_valid && axi.ar_ready;

  always_ff @(posedge clk_i) begin
    {was_reset_q, is_after_reset_q} <= {was_reset_q || rst_i, rst_i};
    {asked_q, answered_q, earlier_address_q} <= {axi_i, axi, read_address};
    {took_write_q, took_read_q} <= {takes_write, takes_read};
    if (reads) read_q <= read_data_i;
    writes_due_q <= writes_due_q + 2'(takes_write) - 2'(axi.b_valid && axi_i.b_ready);
    reads_due_q <= reads_due_q + 2'(takes_read) - 2'(axi.r_valid && axi_i.r_ready);
    write_wait_q <= axi_i.aw_valid && axi_i.w_valid && !axi.b_valid ? write_wait_q + 1'b1 : '0;
    read_wait_q <= axi_i.ar_valid && reads_due_q == '0 ? read_wait_q + 1'b1 : '0;
    if (rst_i) begin
      {asked_q, answered_q, took_write_q, took_read_q} <= '0;
      {writes_due_q, reads_due_q, write_wait_q, read_wait_q} <= '0;
    end
  end

  always_comb begin
    if (was_reset_q) begin
      if (asked_q.aw_valid && !answered_q.aw_ready) begin
        assume (axi_i.aw_valid && axi_i.aw_address == asked_q.aw_address);
      end
      if (asked_q.w_valid && !answered_q.w_ready) begin
        assume (axi_i.w_valid && axi_i.w_data == asked_q.w_data);
      end
      if (asked_q.ar_valid && !answered_q.ar_ready) begin
        assume (axi_i.ar_valid && axi_i.ar_address == asked_q.ar_address);
      end

      if (is_after_reset_q) assert (!axi.b_valid && !axi.r_valid);
      if (answered_q.b_valid && !asked_q.b_ready) begin
        assert (axi.b_valid && axi.b_response == answered_q.b_response);
      end
      if (answered_q.r_valid && !asked_q.r_ready) begin
        assert (axi.r_valid && axi.r_data == answered_q.r_data);
        assert (axi.r_response == answered_q.r_response);
      end
      assert (axi.b_response == Okay && axi.r_response == Okay);

      assert (takes_write == (axi_i.w_valid && axi.w_ready) && writes == took_write_q);
      if (writes) assert (write_address == asked_q.aw_address && write_data == asked_q.w_data);
      assert (writes_due_q == 2'(axi.b_valid) && write_wait_q != '1);

      assert (reads == took_read_q && read_wait_q != '1);
      if (reads) assert (read_address == asked_q.ar_address && earlier_address_q == read_address);
      assert (reads_due_q == 2'(reads) + 2'(axi.r_valid) && reads_due_q <= 2'd1);
      if (axi.r_valid) assert (axi.r_data == read_q);
    end
  end
endmodule

// The AXI4-Lite control block. docs/instructions.md lists the registers.
module registers
  import hardware_pkg::*;
  import axi_pkg::*;
  import isa_pkg::*;
  import core_pkg::*;
  import float_pkg::*;
  import lane_pkg::base_write_t;
(
    input  logic           clk_i,
    input  logic           rst_i,
    input  lite_request_t  axi_i,
    output lite_response_t axi_o,

    output logic          start_o,
    output line_t         program_o,
    output count_t        length_o,
    output float_t        inverse_width_o,
    output float_t        epsilon_o,
    output logic   [31:0] patience_o,

    output base_write_t             base_o,
    output logic        [Lanes-1:0] base_lanes_o,

    input  row_t      rows_i     [2],
    output position_t positions_o[2],
    output line_t     caches_o   [2],

    input logic          running_i,
    input logic          ends_i,
    input fault_e        fault_i,
    input count_t        culprit_i,
    input logic   [31:0] cycles_i,
    input logic   [31:0] array_cycles_i [16],
    input logic   [31:0] memory_cycles_i[16]
);
  logic [11:0] write_address_q, read_address_q;
  logic [31:0] write_data_q, read_data;
  logic accepts_q, writes_q, reads_q, done_q;

  function automatic logic is_within(logic [11:0] address, logic [11:0] first, int bytes);
    return address >= first && int'(address) < int'(first) + bytes;
  endfunction

  // Address and data are taken together, once both are there.
  assign axi_o.aw_ready = accepts_q;
  assign axi_o.w_ready = accepts_q;
  assign axi_o.b_response = Okay;
  assign axi_o.r_response = Okay;

  logic b_valid_q, ar_ready_q, r_valid_q;
  logic [31:0] r_data_q;
  assign axi_o.b_valid  = b_valid_q;
  assign axi_o.ar_ready = ar_ready_q;
  assign axi_o.r_valid  = r_valid_q;
  assign axi_o.r_data   = r_data_q;

  always_ff @(posedge clk_i) begin
    write_address_q <= axi_i.aw_address;
    write_data_q <= axi_i.w_data;
    read_address_q <= axi_i.ar_address;
    if (reads_q) r_data_q <= read_data;

    if (rst_i) begin
      {accepts_q, writes_q, b_valid_q, ar_ready_q, reads_q, r_valid_q, start_o, done_q} <= '0;
    end else begin
      accepts_q <= axi_i.aw_valid && axi_i.w_valid && !accepts_q && !b_valid_q;
      writes_q <= accepts_q;
      b_valid_q <= accepts_q || (b_valid_q && !axi_i.b_ready);

      ar_ready_q <= axi_i.ar_valid && !ar_ready_q && !reads_q && !r_valid_q;
      reads_q <= ar_ready_q;
      r_valid_q <= reads_q || (r_valid_q && !axi_i.r_ready);

      start_o <= writes_q && write_address_q == RegisterControl && write_data_q[0] && !running_i;
      done_q <= ends_i || (done_q && !(reads_q && read_address_q == RegisterControl));
    end
  end

  position_t positions[TileTokens];
  line_t caches[TileTokens];
  row_t row;

  assign row = row_t'(write_address_q[9:3]);

  always_ff @(posedge clk_i) begin
    if (writes_q) begin
      if (write_address_q == RegisterProgram) program_o <= line_t'(write_data_q);
      if (write_address_q == RegisterLength) length_o <= count_t'(write_data_q);
      if (write_address_q == RegisterInverseWidth) inverse_width_o <= write_data_q;
      if (write_address_q == RegisterEpsilon) epsilon_o <= write_data_q;
      if (write_address_q == RegisterPatience) patience_o <= write_data_q;
      if (is_within(write_address_q, RegisterRowPosition, 8 * TileTokens)) begin
        if (write_address_q[2] == RegisterRowCache[2]) caches[row] <= line_t'(write_data_q);
        else positions[row] <= position_t'(write_data_q);
      end
    end

    base_o <= '{upper: write_address_q[2] == RegisterBaseHigh[2], half: write_data_q};
    base_lanes_o <= Lanes'(writes_q && is_within(write_address_q, RegisterBaseLow, 8 * Lanes)) <<
        lane_t'(write_address_q[7:3]);
  end

  for (genvar i = 0; i < 2; i++) begin : gen_row
    assign positions_o[i] = positions[rows_i[i]];
    assign caches_o[i] = caches[rows_i[i]];
  end

  logic [3:0] cause;
  assign cause = read_address_q[5:2];

  always_comb begin
    unique case (read_address_q)
      RegisterControl: read_data = 32'({done_q, !running_i, done_q, running_i});
      RegisterProgram: read_data = 32'(program_o);
      RegisterLength: read_data = 32'(length_o);
      RegisterInverseWidth: read_data = inverse_width_o;
      RegisterEpsilon: read_data = epsilon_o;
      RegisterPatience: read_data = patience_o;
      RegisterFault: read_data = 32'(fault_i);
      RegisterCulprit: read_data = 32'(culprit_i);
      RegisterSignature: read_data = Signature;
      RegisterCycles: read_data = cycles_i;
      default: read_data = '0;
    endcase
    if (is_within(read_address_q, RegisterArrayCycles, 64)) read_data = array_cycles_i[cause];
    if (is_within(read_address_q, RegisterMemoryCycles, 64)) read_data = memory_cycles_i[cause];
  end
endmodule

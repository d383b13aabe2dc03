// What the host sets and reads. docs/instructions.md lists them.
module dtrans_registers
  import dtrans_hardware_pkg::*;
  import dtrans_axi_pkg::*;
  import dtrans_isa_pkg::*;
  import dtrans_pipeline_pkg::Norms;
  import dtrans_core_pkg::*;
  import dtrans_float_pkg::*;
  import dtrans_lane_pkg::base_write_t;
  import dtrans_epilogue_pkg::norm_constants_t;
(
    input  logic           clk_i,
    input  logic           rst_i,
    input  logic           port_rst_i,
    input  lite_request_t  axi_i,
    output lite_response_t axi_o,

    output logic          start_o,
    output logic          bank_o,
    output logic          stop_o,
    output line_t         program_o,
    output count_t        length_o,
    output logic   [31:0] patience_o,

    output norm_constants_t norms_o[Norms],

    output base_write_t             base_o,
    output logic        [Lanes-1:0] base_lanes_o,

    input  row_t      rows_i     [2],
    output position_t positions_o[2],
    output line_t     caches_o   [2],
    output token_t    token_o,         // The token of row `rows_i[0]`.

    output row_t   best_row_o,  // Selects the two inputs below.
    input  token_t best_token_i,
    input  float_t best_logit_i,

    input logic          running_i,
    input logic          ends_i,
    input logic          stopping_i,
    input count_t        retired_i,
    input fault_e        fault_i,
    input count_t        culprit_i,
    input  logic [31:0] next_link_i,
    input  logic [31:0] previous_link_i,
    input cycles_t       cycles_i,

    output logic [4:0] counter_o,  // Selects the two inputs below.
    input  cycles_t    array_cycles_i,
    input  cycles_t    memory_cycles_i
);
  localparam int Parameters[16] = '{
      Lanes, BeatBytes, TokenRows, TileTokens, EpilogueWidth, Queries, QueueBytes, BurstBytes,
      MaxWidth, MaxHidden, MaxHead, Scratch, Windows, RopeTables, Chosen, DeltaHead
  };

  logic [11:0] write_address, read_address;
  logic [31:0] write_data, setting, read_data_q;
  logic writes, reads, done_q, was_done_q;

  function automatic logic is_within(logic [11:0] address, logic [11:0] first, int bytes);
    return address >= first && int'(address) < int'(first) + bytes;
  endfunction

  dtrans_control_port u_port (
      .clk_i,
      .rst_i          (port_rst_i),
      .axi_i,
      .axi_o,
      .writes_o       (writes),
      .write_address_o(write_address),
      .write_data_o   (write_data),
      .reads_o        (reads),
      .read_address_o (read_address),
      .read_data_i    (read_data_q)
  );

  always_ff @(posedge clk_i) begin
    start_o <= writes && write_address == RegisterControl && write_data[0] && !running_i;
    if (writes && write_address == RegisterControl && !running_i) bank_o <= write_data[8];
    stop_o <= writes && write_address == RegisterReset && write_data[0];

    // Only a read that shows `done` clears it.
    was_done_q <= done_q && read_address == RegisterControl;
    done_q <= ends_i || (done_q && !(reads && was_done_q));
    if (rst_i) {start_o, done_q} <= '0;
  end

  position_t positions[TileTokens];
  line_t caches[TileTokens];
  token_t tokens[TileTokens];
  row_t row;

  assign row = row_t'(write_address[10:4]);

  always_ff @(posedge clk_i) begin
    if (writes) begin
      if (write_address == RegisterProgram) program_o <= line_t'(write_data);
      if (write_address == RegisterLength) length_o <= count_t'(write_data);
      for (int i = 0; i < Norms; i++) begin
        if (write_address == RegisterInverseWidth + 12'(8 * i)) norms_o[i].inverse_width <= write_data;
        if (write_address == RegisterEpsilon + 12'(8 * i)) norms_o[i].epsilon <= write_data;
      end
      if (write_address == RegisterPatience) patience_o <= write_data;
      if (is_within(write_address, RegisterRowPosition, 16 * TileTokens)) begin
        if (write_address[3:0] == RegisterRowPosition[3:0]) positions[row] <= position_t'(write_data);
        if (write_address[3:0] == RegisterRowCache[3:0]) caches[row] <= line_t'(write_data);
        if (write_address[3:0] == RegisterRowToken[3:0]) tokens[row] <= token_t'(write_data);
      end
    end

    base_o <= '{upper: write_address[2] == RegisterBaseHigh[2], half: write_data};
    base_lanes_o <= Lanes'(writes && is_within(write_address, RegisterBaseLow, 8 * Lanes)) <<
        lane_t'(write_address[7:3]);
  end

  for (genvar i = 0; i < 2; i++) begin : gen_row
    assign positions_o[i] = positions[rows_i[i]];
    assign caches_o[i] = caches[rows_i[i]];
  end

  assign token_o = tokens[rows_i[0]];
  assign counter_o = read_address[7:3];
  assign best_row_o = row_t'(read_address[9:3]);

  always_comb begin
    unique case (read_address)
      RegisterControl: setting = 32'({fault_i != FaultNone, done_q, !running_i, done_q, running_i});
      RegisterProgram: setting = 32'(program_o);
      RegisterLength: setting = 32'(length_o);
      RegisterPatience: setting = patience_o;
      RegisterFault: setting = 32'(fault_i);
      RegisterCulprit: setting = 32'(culprit_i);
      RegisterSignature: setting = Signature;
      RegisterVersion: setting = Version;
      RegisterCycles: setting = cycles_i[31:0];
      RegisterCyclesHigh: setting = 32'(cycles_i[$bits(cycles_t)-1:32]);
      RegisterNextLink: setting = next_link_i;
      RegisterPreviousLink: setting = previous_link_i;
      RegisterRetired: setting = 32'(retired_i);
      RegisterReset: setting = 32'(stop_o || stopping_i);  // For a read just after the write.
      default: setting = '0;
    endcase
  end

  // An array of registers is known by its address without the index.
  always_ff @(posedge clk_i) begin
    unique case ({read_address[11:10], read_address[10] ? 2'd0 : read_address[9:8], 5'd0,
                  read_address[2:0]})
      RegisterArrayCycles: read_data_q <= array_cycles_i[31:0];
      RegisterArrayCyclesHigh: read_data_q <= 32'(array_cycles_i[$bits(cycles_t)-1:32]);
      RegisterMemoryCycles: read_data_q <= memory_cycles_i[31:0];
      RegisterMemoryCyclesHigh: read_data_q <= 32'(memory_cycles_i[$bits(cycles_t)-1:32]);
      RegisterBestToken: read_data_q <= 32'(best_token_i);
      RegisterBestLogit: read_data_q <= best_logit_i;
      default: begin
        read_data_q <= read_address[11:6] == RegisterParameter[11:6] ? Parameters[read_address[5:2]]
                                                                     : setting;
      end
    endcase
  end
endmodule

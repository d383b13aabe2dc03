// A host's way to the core's registers and to memory, over LiteEth's UDP. It deals with one request
// at a time, from its first word to its reply.
module dtrans_udp_link
  import dtrans_udp_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    input logic        tick_i,  // Ten times a second.
    input logic        dram_ready_i,
    input logic        dram_failed_i,
    input logic        is_simulated_i,
    input logic [32:0] memory_bytes_i,

    input  logic        rx_valid_i,
    input  logic [31:0] rx_data_i,
    input  logic        rx_last_i,
    input  logic        rx_is_whole_i,
    input  logic [47:0] rx_peer_i,
    output logic        tx_valid_o,
    input  logic        tx_ready_i,
    output logic [31:0] tx_data_o,
    output logic        tx_last_o,
    output logic [15:0] tx_bytes_o,
    output logic [47:0] tx_peer_o,

    // The core's AXI4-Lite slave, which takes a write's address and data together.
    output logic [11:0] offset_o,
    output logic        w_valid_o,
    input  logic        w_ready_i,
    output logic [31:0] w_data_o,
    input  logic        b_valid_i,
    output logic        ar_valid_o,
    input  logic        ar_ready_i,
    input  logic        r_valid_i,
    input  logic [31:0] r_data_i,

    // A native port of LiteDRAM.
    output logic         cmd_valid_o,
    input  logic         cmd_ready_i,
    output logic         cmd_we_o,
    output logic [ 27:0] cmd_addr_o,
    input  logic         wdata_ready_i,
    output logic [127:0] wdata_o,
    input  logic         rdata_valid_i,
    input  logic [127:0] rdata_i
);
  localparam int RamCycles = dtrans_pipeline_pkg::RamCycles;
  localparam int SessionCycles = 3;
  localparam int DramWords = 4;  // Words of 32 bits in one word of the DRAM port.

  typedef enum logic [3:0] {
    Idle,
    FetchHeader,
    Decide,
    AskRegister,
    AwaitRegister,
    FetchData,
    AskMemory,
    AwaitMemory,
    PushHeader,
    PushData,
    Send,
    Finish
  } state_e;

  state_e state_d, state_q;
  logic [2:0] step_q;  // Cycles in this state.
  request_t request_q;
  status_e status, status_q;
  word_index_t payload_words, index_q;
  logic [31:0] word, expected, register_q, cycles_q, reply_q;
  logic [6:0] dram_words_q;  // Left to move.
  logic has_request, is_new, decides, pushes_q, is_sent, is_last_word, reads_memory_q;

  assign decides = state_q == Decide && int'(step_q) == SessionCycles;
  assign is_last_word = dram_words_q == '0;

  dtrans_udp_receiver u_receiver (
      .clk_i,
      .rst_i,
      .valid_i        (rx_valid_i),
      .data_i         (rx_data_i),
      .last_i         (rx_last_i),
      .is_whole_i     (rx_is_whole_i),
      .peer_i         (rx_peer_i),
      .valid_o        (has_request),
      .peer_o         (tx_peer_o),
      .payload_words_o(payload_words),
      .index_i        (index_q),
      .word_o         (word),
      .pop_i          (state_q == Finish)
  );

  dtrans_udp_session u_session (
      .clk_i,
      .rst_i,
      .tick_i,
      .has_dram_i     (dram_ready_i || dram_failed_i),
      .memory_bytes_i,
      .request_i      (request_q),
      .payload_words_i(payload_words),
      .commit_i       (decides),
      .status_o       (status),
      .is_new_o       (is_new),
      .expected_o     (expected)
  );

  dtrans_udp_transmitter u_transmitter (
      .clk_i,
      .rst_i,
      .push_i (pushes_q),
      .word_i (reply_q),
      .send_i (state_q == Send && step_q == 3'd2),
      .done_o (is_sent),
      .valid_o(tx_valid_o),
      .ready_i(tx_ready_i),
      .data_o (tx_data_o),
      .last_o (tx_last_o),
      .bytes_o(tx_bytes_o)
  );

  // A repeated write does nothing, and a repeated read of a register gives the value that was read
  // last, since reading `control` clears `done`. Memory is simply read again.
  state_e action;

  always_comb begin
    unique case (request_q.opcode)
      OpcodeHeartbeat: action = Finish;
      OpcodeReadRegister, OpcodeWriteRegister: action = is_new ? AskRegister : PushHeader;
      OpcodeWriteMemory: action = is_new ? FetchData : PushHeader;
      default: action = PushHeader;
    endcase
  end

  always_comb begin
    state_d = state_q;
    unique case (state_q)
      Idle: if (has_request) state_d = FetchHeader;
      FetchHeader: if (int'(step_q) == HeaderWords + RamCycles - 1) state_d = Decide;
      Decide: if (decides) state_d = action;
      AskRegister: if (w_ready_i || ar_ready_i) state_d = AwaitRegister;
      AwaitRegister: if (b_valid_i || r_valid_i) state_d = PushHeader;
      FetchData: if (int'(step_q) == DramWords + RamCycles - 1) state_d = AskMemory;
      AskMemory: if (!cmd_valid_o) state_d = AwaitMemory;
      AwaitMemory: begin
        if (rdata_valid_i) state_d = PushData;
        if (wdata_ready_i) state_d = is_last_word ? PushHeader : FetchData;
      end
      PushHeader: if (int'(step_q) == HeaderWords - 1) state_d = reads_memory_q ? AskMemory : Send;
      PushData: if (int'(step_q) == DramWords - 1) state_d = is_last_word ? Send : AskMemory;
      Send: if (is_sent) state_d = Finish;
      default: state_d = Idle;
    endcase
  end

  always_ff @(posedge clk_i) begin
    state_q <= rst_i ? Idle : state_d;
    step_q  <= state_d != state_q ? '0 : step_q + 3'(step_q != '1);
  end

  assign offset_o = request_q.address[11:0];
  assign w_data_o = request_q.value;
  assign w_valid_o = state_q == AskRegister && request_q.opcode[0];
  assign ar_valid_o = state_q == AskRegister && !request_q.opcode[0];
  assign cmd_we_o = !reads_memory_q;

  always_ff @(posedge clk_i) begin
    if (state_q == Idle) index_q <= '0;
    if (state_q == FetchHeader && int'(step_q) < HeaderWords) index_q <= index_q + 1'b1;
    if (state_q == FetchData && int'(step_q) < DramWords) index_q <= index_q + 1'b1;
    if (state_q == FetchHeader) request_q <= {word, request_q[$bits(request_q)-1:32]};

    if (state_q == Decide) begin
      status_q <= status;
      reads_memory_q <= request_q.opcode == OpcodeReadMemory && status == StatusDone;
      cmd_addr_o <= request_q.address[31:4];
      dram_words_q <= request_q.value[10:4];
    end
    if (state_q == AskMemory && !cmd_valid_o) begin
      cmd_addr_o   <= cmd_addr_o + 1'b1;
      dram_words_q <= dram_words_q - 1'b1;
    end
    // `cmd_ready_i` comes late in the cycle, so it drives only this register.
    cmd_valid_o <= !rst_i && (state_q == AskMemory ? cmd_valid_o && !cmd_ready_i : state_d == AskMemory);

    if (state_q inside {FetchData, PushData}) wdata_o <= {word, wdata_o[127:32]};
    if (state_q == AwaitMemory && reads_memory_q) wdata_o <= rdata_i;
    if (r_valid_i) register_q <= r_data_i;
    cycles_q <= rst_i ? '0 : cycles_q + 1'b1;
  end

  always_ff @(posedge clk_i) begin
    pushes_q <= !rst_i && state_q inside {PushHeader, PushData};
    unique case (step_q)
      3'd0: reply_q <= {1'b0, is_simulated_i, dram_failed_i, dram_ready_i, status_q, ProtocolVersion, ReplyMagic};
      3'd1: reply_q <= request_q.session;
      3'd2: reply_q <= request_q.number;
      3'd3: reply_q <= expected;
      default: reply_q <= request_q.opcode == OpcodeReadRegister ? register_q : cycles_q;
    endcase
    if (state_q == PushData) reply_q <= wdata_o[31:0];
  end
endmodule

// Whether this hardware can run an instruction, two cycles later.
module dtrans_legality
  import dtrans_hardware_pkg::*;
  import dtrans_isa_pkg::*;
  import dtrans_pipeline_pkg::*;
(
    input  logic         clk_i,
    input  instruction_t instruction_i,
    output logic         legal_o
);
  instruction_t it;
  assign it = instruction_i;

  logic [15:0] reads_q, writes_q, queries_q;
  logic [9:0] source_q, destination_q;
  logic known_q, fits_q, formed_q, unused_fields;

  assign unused_fields = ^it;

  always_ff @(posedge clk_i) begin
    legal_o <= known_q && fits_q && formed_q && int'(queries_q) <= Queries &&
        17'(source_q) + 17'(reads_q) <= 17'(BufferBlocks) &&
        17'(destination_q) + 17'(writes_q) <= 17'(BufferBlocks);

    known_q <= it.opcode inside {OpcodeMatmul, OpcodeAttend, OpcodeLoad} && it.reserved == '0 &&
        it.format <= (it.opcode == OpcodeMatmul ? FormatInt4 : FormatInt8) &&
        it.epilogue <= EpilogueSetResidual && it.sink <= SinkTop &&
        it.lookup <= (it.opcode == OpcodeLoad ? LookupDense : LookupNone);
    fits_q <= it.rows != '0 && int'(it.first_row) + int'(it.rows) <= TileTokens &&
        int'(it.team) <= $clog2(Lanes) && (!it.wide_head || Parts == 2) &&
        int'(it.lane) < Lanes && (it.lane == '0 || it.sink inside {SinkMemory, SinkTop}) &&
        int'(it.inputs) <= larger(MaxWidth, MaxHidden) / Block &&
        (it.epilogue < EpilogueAddResidual || int'(it.outputs) <= WidthBlocks) &&
        (it.sink != SinkRopeTable || int'(it.outputs) <= Parts);
    {source_q, destination_q} <= {it.source, it.destination};

    if (it.opcode == OpcodeAttend) begin
      formed_q <= it.heads != '0 && it.members != '0 && it.epilogue == EpilogueNone &&
          it.sink inside {SinkBuffer, SinkMemory} &&
          {it.bytes, it.inputs, it.outputs, it.spread} == '0 &&
          9'(it.skip) + (9'(it.members) << it.wide_head) <= 9'(it.group);
      reads_q <= it.heads * it.group;
      writes_q <= it.heads * it.group;
      queries_q <= it.rows * it.members;
    end else begin
      formed_q <= it.outputs != '0 && it.bytes[31:8] != '0 && it.bytes[7:0] == '0 &&
          {it.heads, it.group, it.skip, it.members} == '0 &&
          (!it.spread || it.sink == SinkMemory) &&
          (it.sink < SinkBest || it.epilogue == EpilogueNone) &&
          (it.lookup == LookupNone || it.bytes[31:18] == '0) &&
          (it.opcode == OpcodeLoad ? it.inputs == '0 && it.rows == 8'd1 : it.inputs != '0);
      reads_q <= 16'(it.inputs);
      writes_q <= it.sink == SinkBuffer ? 16'(it.outputs) : '0;
      queries_q <= '0;
    end
  end
endmodule

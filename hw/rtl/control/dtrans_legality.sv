// Whether this hardware can run an instruction, two cycles later.
module dtrans_legality
  import dtrans_hardware_pkg::*;
  import dtrans_isa_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_control_pkg::*;
(
    input  logic         clk_i,
    input  instruction_t instruction_i,
    output logic         legal_o
);
  instruction_t it;
  assign it = instruction_i;

  logic [15:0] reads_q, writes_q, queries_q, source_room_q, sink_room_q;
  logic [9:0] source_q, destination_q;
  logic known_q, built_q, fits_q, formed_q, agrees_q, streams, one_row, unused_fields;

  assign unused_fields = ^it;
  assign streams = it.bytes[31:8] != '0 && it.bytes[7:0] == '0;
  assign one_row = it.rows == 8'd1;

  always_ff @(posedge clk_i) begin
    legal_o <= known_q && built_q && fits_q && formed_q && agrees_q &&
        int'(queries_q) <= Queries &&
        17'(source_q) + 17'(reads_q) <= 17'(source_room_q) &&
        17'(destination_q) + 17'(writes_q) <= 17'(sink_room_q);

    known_q <= it.reserved == '0 && it.operand <= OperandZero && it.combine <= CombineGain &&
        it.format <= (it.opcode == OpcodeMatmul ? FormatInt4 : FormatInt8) &&
        it.epilogue <= (HasVector ? EpilogueSigmoid : EpilogueSetResidual) &&
        (it.sink <= (HasDelta ? SinkDelta : HasVector ? SinkState : SinkTop) ||
         (HasRing && it.sink == SinkRing)) &&
        (HasTop || it.sink != SinkTop);
    built_q <= (HasWindows || it.window == '0) && (HasVector || !it.gathers) &&
        (HasExperts || !it.weighted) && int'(it.rank) < larger(Chosen, 1) &&
        int'(it.norm_constants) < Norms && int'(it.last_part) < Parts &&
        int'(it.angles) + int'(it.last_part) < RopeBlocks;
    fits_q <= it.rows != '0 && int'(it.first_row) + int'(it.rows) <= TileTokens &&
        int'(it.team) <= $clog2(LargestTeam) && int'(it.lane) < Lanes &&
        (it.lane == '0 || it.sink inside {SinkMemory, SinkTop, SinkState}) &&
        int'(it.inputs) <= larger(MaxWidth, MaxHidden) / Block &&
        (!(it.epilogue inside {EpilogueAddResidual, EpilogueSetResidual}) ||
         int'(it.outputs) <= WidthBlocks) &&
        (it.sink != SinkRopeTable || int'(it.outputs) <= Parts);

    {source_q, destination_q} <= {it.source, it.destination};
    source_room_q <= 16'(is_for_vector_unit(it.opcode) ? ScratchBlocks : BufferBlocks);
    unique case (it.sink)
      SinkBuffer, SinkRing: sink_room_q <= 16'(BufferBlocks);
      SinkScratch: sink_room_q <= 16'(ScratchBlocks);
      SinkGains: sink_room_q <= 16'(GainBlocks);
      default: sink_room_q <= '1;
    endcase

    reads_q <= is_for_vector_unit(it.opcode) ? 16'(it.outputs) : 16'(it.inputs);
    writes_q <= 16'(it.outputs);
    queries_q <= '0;
    // The checks that compare two fields are apart from `formed_q`, to keep its logic shallow.
    agrees_q <= 1'b1;

    unique case (it.opcode)
      OpcodeAttend: begin
        formed_q <= it.heads != '0 && it.members != '0 && it.epilogue == EpilogueNone &&
            it.sink inside {SinkBuffer, SinkMemory, SinkScratch, SinkRing} &&
            it.lookup == LookupNone &&
            {it.bytes, it.inputs, it.outputs, it.spread} == '0;
        agrees_q <= 10'(it.skip) + 10'(it.members) * (10'(it.last_part) + 1'b1) <= 10'(it.group);
        reads_q <= it.heads * it.group;
        writes_q <= it.heads * it.group;
        queries_q <= 16'(it.rows) * 16'(it.members) * 16'(int'(last_part_of(it.last_part)) / 2 + 1);
      end
      OpcodeMatmul, OpcodeLoad: begin
        formed_q <= it.outputs != '0 && streams && {it.heads, it.group, it.skip, it.members} == '0;
        agrees_q <= (!it.spread || it.sink == SinkMemory) && it.sink != SinkState &&
            (!(it.sink inside {SinkBest, SinkTop}) ||
             it.epilogue inside {EpilogueNone, EpilogueSoftCap}) &&
            (!(it.lookup inside {LookupPosition, LookupToken}) || it.bytes[31:18] == '0) &&
            (it.opcode == OpcodeLoad ?
                it.inputs == '0 && one_row && it.lookup <= (HasVector ? LookupHistory : LookupDense) :
                it.inputs != '0 &&
                (it.lookup == LookupNone || (HasExperts && it.lookup == LookupExpert && one_row)));
      end
      OpcodeDeltaRule: begin
        formed_q <= HasDelta && one_row && streams && it.lookup == LookupHistory &&
            it.inputs != '0 && int'(it.inputs) <= DeltaHead / Block && it.group != '0 &&
            it.value_blocks != '0 &&
            it.outputs != '0 && int'(it.outputs) <= WidthBlocks - 2 && it.sink == SinkScratch;
      end
      OpcodeVector: begin
        formed_q <= HasVector && it.outputs != '0 && !it.spread &&
            !(it.sink inside {SinkBest, SinkTop}) && !dtrans_epilogue_pkg::is_gated(it.epilogue) &&
            (it.sink == SinkState ? it.lookup == LookupHistory && one_row : it.lookup == LookupNone);
      end
      OpcodeRoute: begin
        formed_q <= HasExperts && one_row && it.outputs == 13'd1 && it.members != '0 &&
            int'(it.members) <= Chosen;
        agrees_q <= 11'(it.members) <= it.experts && it.experts <= 11'd1024;
      end
      OpcodeDecay: begin
        formed_q <= HasDelta && one_row && it.outputs == 13'd1 && it.heads != '0 &&
            int'(it.heads) <= Block;
      end
      OpcodeAllGather: begin
        formed_q <= HasRing && it.outputs != '0 && it.members >= 6'd2 && it.sink == SinkBuffer;
        agrees_q <= 13'(it.inputs) <= it.outputs;
      end
      default: formed_q <= 1'b0;
    endcase
  end
endmodule

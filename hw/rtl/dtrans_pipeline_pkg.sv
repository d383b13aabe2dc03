// Generated from hw/pipeline.toml by `scripts/generate isa`. Do not edit.
package dtrans_pipeline_pkg;
  import dtrans_hardware_pkg::*;

  function automatic int tree_cycles(int count);
    return ($clog2(count) + 1) / 2;
  endfunction

  function automatic int larger(int a, int b);
    return a > b ? a : b;
  endfunction

  // Values that share an exponent.
  localparam int Block = 64;
  // What an address counts.
  localparam int LineBytes = 256;
  // Outputs whose constants fill one line.
  localparam int TableEntries = 16;
  // The array is two rows of weights by this many tokens.
  localparam int Tokens = TokenRows / 2;
  // Groups of that many tokens in a tile.
  localparam int Groups = TileTokens / Tokens;
  // Beats in a block.
  localparam int Slices = Block / BeatBytes;
  // Blocks in the widest head.
  localparam int Parts = MaxHead / Block;
  // Pairs of those blocks. `attend` takes a head's values a pair at a time.
  localparam int Pairs = (Parts + 1) / 2;
  // The rows whose queries `attend` takes together.
  localparam int AttendRows = DoubleAttention > 0 ? 2 : 1;
  // Banks of the memory that gathers the lanes' results.
  localparam int Banks = larger(2 ** $clog2(Lanes) * AttendRows, EpilogueWidth);
  // A lane's results for the second of those rows count as those of the lane this much higher.
  localparam int RowBanks = Banks / AttendRows;
  // A bank's share of a block of outputs.
  localparam int BankOutputs = Block / Banks;
  // The most lanes in a team: a power of two. As many share the delta rule.
  localparam int LargestTeam = 2 ** $clog2(Lanes + 1) / 2;
  // Whether the outputs that the lanes make together can lie in two blocks.
  localparam int Spills = LargestTeam < Lanes ? 1 : 0;
  // Cycles that a block takes to enter the epilogue.
  localparam int BlockWords = Block / EpilogueWidth;
  localparam int LineBeats = LineBytes / BeatBytes;
  // A word of a lane's queue is two beats.
  localparam int LineWords = LineBeats / 2;
  localparam int WidthBlocks = MaxWidth / Block;
  // Tokens that share a table of embeddings: each has a byte of every entry.
  localparam int TableTokens = LineBytes / TableEntries;
  // Words of logits in a run, which the `top` sink keeps or drops together. Its heap takes this many cycles for each run.
  localparam int RunWords = 4;
  // Runs that it keeps of each row.
  localparam int BestRuns = 64;
  // Blocks that those runs fill. One more block holds each run's first token.
  localparam int RunBlocks = BestRuns * RunWords / BlockWords;
  localparam int VectorUnits = Scratch > 0 ? 1 : 0;
  // Sets of a norm's constants.
  localparam int Norms = Scratch > 0 ? 8 : 1;
  // Values that are interleaved in a series, which hides the latency of its steps.
  localparam int Batch = 16;
  // Multiply-adds in the series for a route's power.
  localparam int RouteSteps = 12;
  // Multiply-adds in the series for a decay.
  localparam int DecaySteps = 41;
  // Columns of the delta rule's state that are interleaved in a lane, which hides the adders' latency.
  localparam int Chains = 8;
  // Blocks from the `delta` sink's queries to its keys, and on to its values.
  localparam int DeltaRegion = 256;
  // Bytes in a beat between two cards.
  localparam int LinkBytes = 32;
  // Beats that carry a block, with its header and checksum.
  localparam int FrameBeats = 3;

  // Lines of instructions that are read ahead of the planner.
  localparam int ProgramLines = 8;
  // Tasks between the planner and the dispatcher.
  localparam int Tasks = 16;
  // Tasks between the dispatcher and the vector unit.
  localparam int VectorTasks = 16;
  // Reads in flight.
  localparam int Bursts = 32;
  // Writes in flight, for each lane.
  localparam int Writes = 32;
  // Queries in a lane: one in use, and the next.
  localparam int HeldQueries = 2;
  // Queries between the QK stage and the end of the PV stage.
  localparam int ScoreBanks = 4;
  // Pages of results between the lanes and the epilogue.
  localparam int Pages = 4;
  // Pages that may be in use. The next must be free for outputs that spill into it.
  localparam int OpenPages = Pages - Spills;
  // Writes that wait in the store unit.
  localparam int Orders = 256;
  // The drain stops here, since the epilogue cannot stall.
  localparam int OrderRoom = Orders / 2;
  // Writes of f32 values that the store unit collects and sends together.
  localparam int HeldWrites = Writes;
  // Tasks between the dispatcher and the ring.
  localparam int RingTasks = 8;
  // This card's blocks that wait to be sent round the ring.
  localparam int OwnBlocks = 512;
  // Their instruction stops here, since the epilogue cannot stall.
  localparam int OwnRoom = OwnBlocks - 64;
  // Blocks that a card can take from the one before: enough for a round trip of 2000 cycles.
  localparam int Credits = 512;
  // Frames that wait for a link to take them.
  localparam int LinkFrames = 4;

  localparam int QueueWords = QueueBytes / (2 * BeatBytes);
  // The depth from which a queue's odd beats take URAM, even if they fill only half of it.
  localparam int OddUltraDepth = Lanes * QueueBytes < 8388608 ? 4096 : 2048;
  // Blocks in a row of activations.
  localparam int BufferBlocks = (MaxWidth + MaxHidden) / Block;
  localparam int PageWords = larger(Block, 2 * BankOutputs * 2 ** $clog2(TileTokens));
  // Constants for every page, and for a table that is sent ahead of its pages.
  localparam int ConstantsDepth = 2 ** $clog2(Pages * 2 * BankOutputs + TableEntries);
  // A query's slots: one for each block of a pair.
  localparam int QuerySlots = Parts > 1 ? 2 : 1;
  // Partial sums of attention that wait to be merged.
  localparam int Slots = Queries * QuerySlots;
  // A slot holds a block for each team.
  localparam int SlotWords = RowBanks * BankOutputs;
  localparam int RopeBlocks = RopeTables * Parts;
  localparam int RopeWords = RopeBlocks * TileTokens * BlockWords;
  localparam int ResidualWords = WidthBlocks * TileTokens * BlockWords;
  localparam int CandidateWords = TileTokens * BestRuns * RunWords;
  // Blocks in a row of the scratch buffer.
  localparam int ScratchBlocks = Scratch / Block;
  // Enough that a load of gains seldom waits for a vector to end.
  localparam int GainBlocks = ScratchBlocks > 512 ? 1024 : 2 * ScratchBlocks;
  // Floats of the state that wait between a lane's two passes over them.
  localparam int GroupFloats = Chains * DeltaHead;

  // From an address to its data.
  localparam int RamCycles = 2;
  // From a push to the cycle in which a FIFO shows the entry.
  localparam int FifoCycles = 2;
  localparam int RotateCycles = 2;
  localparam int NormaliseCycles = 3;
  localparam int ConvertCycles = 1 + NormaliseCycles;
  localparam int MultiplyCycles = 4;
  localparam int AddCycles = 3 + NormaliseCycles;
  localparam int InterpolateCycles = 3;
  localparam int GateCycles = 3 + InterpolateCycles + NormaliseCycles;
  localparam int InverseCycles = InterpolateCycles + NormaliseCycles;
  localparam int DotCycles = 4 + tree_cycles(BeatBytes / 8);
  localparam int ReduceCycles = tree_cycles(EpilogueWidth) + BlockWords;
  localparam int AlignCycles = ReduceCycles + 4;
  localparam int HadamardCycles = $clog2(Block) + BlockWords - 1;
  localparam int NarrowCycles = ReduceCycles + 5;
  // From a run's first word until the `top` sink knows where to keep it.
  localparam int RankCycles = $clog2(EpilogueWidth) + RunWords + 3;

  // Between the centre and the lanes, each way.
  localparam int LaneTreeCycles = tree_cycles(larger(Lanes, 2));
  // Between two merges into one slot.
  localparam int MergeLoop = 8;
  // Between two terms of a route's total.
  localparam int SumLoop = 8;
  // After a group's deltas are started, until its update may be.
  localparam int RestCycles = 2 * MultiplyCycles + AddCycles + 4 - Chains;
  // From a lane to its port, on a chip of four dies.
  localparam int CrossingCycles = 6;
  // Between two blocks of an `all_gather`. Its norm takes four.
  localparam int BlockSpacing = larger(4, Slices + 2);
  // From the last retirement until the core is idle.
  localparam int EndCycles = 5;
  // Long enough to empty every pipeline.
  localparam int ResetCycles = 512;

  localparam int OperandsAt = RamCycles;
  localparam int MultiplyAt = OperandsAt + 2;
  localparam int BlockAt = MultiplyAt + DotCycles + 1;
  // From a block of operands until the array needs their total.
  localparam int TotalsLate = BlockAt - 1 - OperandsAt;
  // An f32 value from the stream.
  localparam int FloatAt = MultiplyAt + 2;
  localparam int DeltaAt = FloatAt - RamCycles - 1;
  localparam int UpdatedAt = FloatAt + MultiplyCycles + AddCycles + 1;
  localparam int AnswerAt = UpdatedAt + MultiplyCycles;

  localparam int ConstantsAt = RamCycles + 1;
  localparam int MergeAt = 2 * RamCycles + RotateCycles;
  localparam int MergedAt = MergeAt + 2;
  localparam int InputScaleAt = MergedAt + ConvertCycles + InverseCycles + 1;
  localparam int WeightScaleAt = InputScaleAt - MultiplyCycles;
  localparam int ConvertAt = WeightScaleAt - ConvertCycles;
  localparam int BiasAt = InputScaleAt + MultiplyCycles;
  localparam int OutputAt = BiasAt + AddCycles;
  localparam int RopeAt = OutputAt + GateCycles + 1;
  localparam int ResidualAt = RopeAt + MultiplyCycles + 1;
  localparam int ResultAt = ResidualAt + AddCycles + VectorUnits;
  localparam int GainedAt = ResultAt + 1 + MultiplyCycles;
  localparam int SquaresAt = ResultAt + AlignCycles + 1 + ReduceCycles;
  localparam int QuantisedAt = GainedAt + AlignCycles + HadamardCycles + NarrowCycles;
  // From the step in which `route` or `decay` asks for a value until it has it.
  localparam int ScalarAt = InputScaleAt + 2;
  // From a scan's last step until it has the best score.
  localparam int ScanCycles = ScalarAt + 3;

  // To a lane and back: a register and the tree, each way.
  localparam int RoundTrip = 2 * (1 + LaneTreeCycles);
  // From a matmul's last step of a page until the drain has it.
  localparam int SumLanded = RoundTrip + BlockAt + 3 + TokenRows + RotateCycles + 1;
  // The same, from the PV stage's last step.
  localparam int PvLanded = RoundTrip + MultiplyAt + 3 + BeatBytes + RotateCycles + 1;
  // The same, from the step that sends a line's last float.
  localparam int LineLanded = RoundTrip + FloatAt + RotateCycles + 1;
  // The same, from the step that sends the delta rule's last output of a block.
  localparam int DeltaLanded = RoundTrip + AnswerAt + RotateCycles + 1;
  // From the step that updates a beat's last float until the store unit sends its write.
  localparam int StateStored = UpdatedAt + CrossingCycles + 1;
  // From the QK stage's last step of a query until its softmax is ready.
  localparam int Scored = RoundTrip + BlockAt + 3;
  // After the first word of a row's last block.
  localparam int SumOfSquaresAt = SquaresAt + 7 + NormaliseCycles;
  localparam int NormFactorAt = SumOfSquaresAt + MultiplyCycles + AddCycles + InverseCycles;
endpackage

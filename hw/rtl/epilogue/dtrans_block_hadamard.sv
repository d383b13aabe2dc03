// numerics::rotate, HadamardCycles later. The first stages pair values within a word. The rest
// pair words: each holds the first of a pair until the second comes, then sends their sum and
// holds their difference. A block that is not rotated is only delayed.
module dtrans_block_hadamard
  import dtrans_hardware_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
(
    input  logic                           clk_i,
    input  logic                           valid_i,
    input  logic                           rotates_i,  // Low between blocks too.
    input  word_t                          word_i,
    input  logic [EpilogueWidth-1:0][15:0] values_i,
    output logic [EpilogueWidth-1:0][21:0] values_o
);
  localparam int Stages = $clog2(Block), WordStages = $clog2(EpilogueWidth);

  for (genvar stage = 0; stage < Stages; stage++) begin : gen_stage
    localparam int Width = 17 + stage;
    localparam int Wait = stage < WordStages ? 0 : 2 ** (stage - WordStages);
    typedef logic signed [Width-1:0] value_t;

    logic valid, next_valid, rotates, next_rotates;
    word_t word, next_word;

    if (stage == 0) begin : gen_first
      assign {valid, rotates, word} = {valid_i, rotates_i, word_i};
    end else begin : gen_later
      assign valid = gen_stage[stage-1].next_valid;
      assign {rotates, word} = {gen_stage[stage-1].next_rotates, gen_stage[stage-1].next_word};
    end

    dtrans_delay #(2 + $bits(word), Wait + 1) u_marks (
        .clk_i,
        .data_i({valid, rotates, word}),
        .data_o({next_valid, next_rotates, next_word})
    );

    for (genvar i = 0; i < EpilogueWidth; i++) begin : gen_input
      value_t value;

      if (stage == 0) begin : gen_first
        assign value = value_t'($signed(values_i[i]));
      end else begin : gen_later
        assign value = value_t'(gen_stage[stage-1].gen_value[i].value_q);
      end
    end

    for (genvar i = 0; i < EpilogueWidth; i++) begin : gen_value
      value_t value, value_q;
      assign value = gen_input[i].value;

      if (Wait == 0) begin : gen_within
        value_t partner;
        assign partner = gen_input[i^2**stage].value;
        always_ff @(posedge clk_i) begin
          if (valid) begin
            value_q <= !rotates ? value : (i & 2 ** stage) == 0 ? value + partner : partner - value;
          end
        end
      end else begin : gen_across
        value_t held;
        logic pairs;
        assign pairs = rotates && word[stage-WordStages];
        dtrans_delay #(Width, Wait) u_held (
            .clk_i,
            .data_i(pairs ? held - value : value),
            .data_o(held)
        );
        always_ff @(posedge clk_i) value_q <= pairs ? held + value : held;
      end
    end
  end

  for (genvar i = 0; i < EpilogueWidth; i++) begin : gen_output
    assign values_o[i] = gen_stage[Stages-1].gen_value[i].value_q;
  end

  logic unused_marks;
  assign unused_marks = ^{
    gen_stage[Stages-1].next_valid, gen_stage[Stages-1].next_rotates, gen_stage[Stages-1].next_word
  };

  if (HadamardCycles != Stages + 2 ** (Stages - WordStages) - 1) begin : gen_depth_check
    $error("HadamardCycles in hw/pipeline.toml is not this unit's depth");
  end
endmodule

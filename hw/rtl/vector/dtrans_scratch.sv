// The vector unit's memories: the scratch buffer, its groups' norm factors, and the gains. Each is
// read just when the epilogue's pipeline needs it, so no wide value waits in a delay line.
module dtrans_scratch
  import dtrans_hardware_pkg::*;
  import dtrans_isa_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_float_pkg::*;
  import dtrans_epilogue_pkg::*;
  import dtrans_vector_pkg::*;
(
    input  logic         clk_i,
    input  vector_read_t read_i,
    output float_t       factor_o,        // At ConstantsAt.
    output word_t        scalars_word_o,  // Selects `scalars_i`.
    input  floats_t      scalars_i,
    output floats_t      operands_o,      // At MergedAt.
    output floats_t      gains_o,         // At InputScaleAt.

    input float_write_t write_i,
    input logic         has_factor_i,
    input block_t       factor_block_i,
    input row_t         factor_row_i,
    input float_t       factor_i
);
  localparam int Factors = ScratchBlocks * TileTokens, GainWords = GainBlocks * BlockWords;
  typedef logic [$clog2(Factors)-1:0] factor_address_t;
  typedef logic [$clog2(Factors*BlockWords)-1:0] address_t;
  typedef logic [$clog2(GainWords)-1:0] gain_address_t;

  vector_read_t has_factor, reads_values, has_values, reads_gains;
  floats_t values;
  float_t factor;
  logic unused_fields;

  assign unused_fields = ^{has_factor, reads_values, has_values, reads_gains};
  assign scalars_word_o = has_values.word;

  dtrans_delay #($bits(read_i), RamCycles) u_factor (.clk_i, .data_i(read_i), .data_o(has_factor));
  dtrans_delay #($bits(read_i), MergedAt - 1 - 2 * RamCycles) u_reads_values (
      .clk_i,
      .data_i(has_factor),
      .data_o(reads_values)
  );
  dtrans_delay #($bits(read_i), RamCycles) u_has_values (
      .clk_i,
      .data_i(reads_values),
      .data_o(has_values)
  );
  dtrans_delay #($bits(read_i), InputScaleAt - RamCycles - MergedAt + 1) u_reads_gains (
      .clk_i,
      .data_i(has_values),
      .data_o(reads_gains)
  );

  dtrans_ram #($bits(float_t), Factors) u_factors (
      .clk_i,
      .write_i        (has_factor_i),
      .write_address_i(factor_address_t'(place_of(factor_block_i, factor_row_i))),
      .data_i         (factor_i),
      .read_i         (read_i.valid && read_i.norm),
      .read_address_i (factor_address_t'(place_of(read_i.group_end, read_i.row))),
      .data_o         (factor)
  );

  dtrans_ram #($bits(floats_t), Factors * BlockWords) u_values (
      .clk_i,
      .write_i        (write_i.valid && write_i.sink == SinkScratch),
      .write_address_i(address_t'({place_of(write_i.block, write_i.row), write_i.word})),
      .data_i         (write_i.values),
      .read_i         (reads_values.valid),
      .read_address_i (address_t'({place_of(reads_values.block, reads_values.row), reads_values.word})),
      .data_o         (values)
  );

  dtrans_ram #($bits(floats_t), GainWords) u_gains (
      .clk_i,
      .write_i        (write_i.valid && write_i.sink == SinkGains),
      .write_address_i(gain_address_t'({write_i.block, write_i.word})),
      .data_i         (write_i.values),
      .read_i         (reads_gains.valid),
      .read_address_i (gain_address_t'({reads_gains.gain, reads_gains.gain_word})),
      .data_o         (gains_o)
  );

  always_ff @(posedge clk_i) factor_o <= has_factor.norm ? factor : One;

  for (genvar i = 0; i < EpilogueWidth; i++) begin : gen_value
    always_ff @(posedge clk_i) begin
      if (has_values.valid) begin
        if (has_values.operand == OperandOne) operands_o[i] <= One;
        else if (has_values.operand == OperandZero) operands_o[i] <= MinusZero;
        else if (has_values.of_scalars) operands_o[i] <= scalars_i[i];
        else operands_o[i] <= limited_if(has_values.limits, values[i]);
      end
    end
  end
endmodule

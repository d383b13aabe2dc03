// The merge of one word of one query, with each block's header and sums given in the same cycle.
module merge_bench
  import dtrans_hardware_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_lane_pkg::*;
  import dtrans_epilogue_pkg::*;
(
    input  logic                   clk_i,
    input  logic                   valid_i,
    input  logic                   merges_i,
    input  power_t                 maximum_i,
    input  power_t                 exponent_i,
    input  logic [     31:0]       total_i,
    input  logic [Lanes-1:0][31:0] values_i,
    output logic                   valid_o,
    output logic [Lanes-1:0][31:0] values_o,
    output logic [     31:0]       scale_o
);
  gather_read_t read;
  header_t header;
  logic [Lanes-1:0][31:0] values, merged;

  assign read = '{valid: valid_i, merges: merges_i, keeps: valid_i, default: '0};

  dtrans_delay #($bits(header), ConstantsAt) u_header (
      .clk_i,
      .data_i({maximum_i, exponent_i, total_i}),
      .data_o(header)
  );
  dtrans_delay #($bits(values), MergeAt) u_values (.clk_i, .data_i(values_i), .data_o(values));

  dtrans_merge u_merge (
      .clk_i,
      .read_i     (read),
      .constants_i({EpilogueWidth{constants_t'(header)}}),
      .values_i   (values),
      .values_o   (merged),
      .scale_o
  );

  dtrans_delay #($bits(merged), InputScaleAt - 1 - MergedAt) u_merged (
      .clk_i,
      .data_i(merged),
      .data_o(values_o)
  );
  dtrans_delay #(1, InputScaleAt - 1) u_valid (.clk_i, .data_i(valid_i), .data_o(valid_o));
endmodule

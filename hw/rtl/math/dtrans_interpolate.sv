// numerics::interpolate, InterpolateCycles later. Synthesis drops the curves that are never chosen.
module dtrans_interpolate
  import dtrans_pipeline_pkg::*;
  import dtrans_float_pkg::*;
(
    input  logic          clk_i,
    input  logic          valid_i,
    input  curve_e        curve_i,
    input  logic   [15:0] argument_i,
    output logic   [15:0] value_o
);
  logic signed [15:0] rise_q;
  logic signed [25:0] climb_q;
  logic [15:0] start_1_q, start_2_q;
  logic [9:0] fraction_q;
  logic [1:0] valid_q;

  logic unused_climb;
  assign unused_climb = ^climb_q[8:0];

  always_ff @(posedge clk_i) begin
    if (valid_q[1]) value_o <= start_2_q + climb_q[25:10] + 16'(climb_q[9]);

    if (valid_q[0]) begin
      climb_q <= rise_q * $signed({1'b0, fraction_q});
      start_2_q <= start_1_q;
    end

    if (valid_i) begin
      automatic logic [5:0] segment = argument_i[15:10];
      fraction_q <= argument_i[9:0];
      unique case (curve_i)
        CurveGelu:       {rise_q, start_1_q} <= dtrans_tables_pkg::Gelu[segment];
        CurveSilu:       {rise_q, start_1_q} <= dtrans_tables_pkg::Silu[segment];
        CurveErfGelu:    {rise_q, start_1_q} <= dtrans_tables_pkg::ErfGelu[segment];
        CurveTanh:       {rise_q, start_1_q} <= dtrans_tables_pkg::Tanh[segment];
        CurveReciprocal: {rise_q, start_1_q} <= dtrans_tables_pkg::Reciprocal[segment];
        default:         {rise_q, start_1_q} <= dtrans_tables_pkg::InverseRoot[segment];
      endcase
    end
    valid_q <= {valid_q[0], valid_i};
  end

  if (InterpolateCycles != 3) begin : gen_depth_check
    $error("InterpolateCycles in hw/pipeline.toml is not this unit's depth");
  end
endmodule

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
  // One register for each two curves, since one table of four is too deep. All but one hold zero.
  logic [2:0][31:0] entries_q;
  logic signed [15:0] rise;
  logic signed [25:0] climb_q;
  logic [15:0] start, start_q;
  logic [9:0] fraction_q;
  logic [1:0] valid_q;

  logic unused_climb;
  assign unused_climb = ^climb_q[8:0];

  assign {rise, start} = entries_q[0] | entries_q[1] | entries_q[2];

  always_ff @(posedge clk_i) begin
    if (valid_q[1]) value_o <= start_q + climb_q[25:10] + 16'(climb_q[9]);

    if (valid_q[0]) begin
      climb_q <= rise * $signed({1'b0, fraction_q});
      start_q <= start;
    end

    if (valid_i) begin
      automatic logic [5:0] segment = argument_i[15:10];
      fraction_q <= argument_i[9:0];
      entries_q <= '0;
      unique case (curve_i)
        CurveGelu:       entries_q[0] <= dtrans_tables_pkg::Gelu[segment];
        CurveSilu:       entries_q[0] <= dtrans_tables_pkg::Silu[segment];
        CurveErfGelu:    entries_q[1] <= dtrans_tables_pkg::ErfGelu[segment];
        CurveTanh:       entries_q[1] <= dtrans_tables_pkg::Tanh[segment];
        CurveReciprocal: entries_q[2] <= dtrans_tables_pkg::Reciprocal[segment];
        default:         entries_q[2] <= dtrans_tables_pkg::InverseRoot[segment];
      endcase
    end
    valid_q <= {valid_q[0], valid_i};
  end

  if (InterpolateCycles != 3) begin : gen_depth_check
    $error("InterpolateCycles in hw/pipeline.toml is not this unit's depth");
  end
endmodule

// Holds reset until every pipeline has emptied, so that pipelines need no reset of their own.
// A host cannot reach `rst_ni` on a board, so it may ask for a reset instead. That one spares the
// control port, and waits until memory has answered every request, since memory is not reset with the core.
module dtrans_reset_stretcher
  import dtrans_pipeline_pkg::*;
(
    input  logic clk_i,
    input  logic rst_ni,
    input  logic stop_i,
    input  logic quiet_i,     // Halted, with nothing in flight.
    output logic stopping_o,  // From `stop_i` until that reset has ended.
    output logic rst_o,
    output logic port_rst_o
);
  logic [$clog2(ResetCycles):0] count_q;
  logic has_ended, waits_q, quiet_q;

  assign has_ended = count_q[$clog2(ResetCycles)];

  always_ff @(posedge clk_i) begin
    if (!rst_ni || (waits_q && quiet_q)) count_q <= '0;
    else if (!has_ended) count_q <= count_q + 1'b1;
    rst_o <= !rst_ni || !has_ended;
    port_rst_o <= !rst_ni || (port_rst_o && !has_ended);

    quiet_q <= quiet_i;
    waits_q <= !port_rst_o && (stop_i || (waits_q && !quiet_q));
    stopping_o <= !port_rst_o && (stop_i || waits_q || (stopping_o && !has_ended));
  end

  if (ResetCycles <= SumLanded + larger(QuantisedAt, NormFactorAt)) begin : gen_depth_check
    $error("ResetCycles in hw/pipeline.toml is too short to empty the pipelines");
  end
endmodule

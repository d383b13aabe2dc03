// Cuts a run of lines into bursts. They stop at multiples of their size, so none crosses 4 KiB.
module dtrans_burst_splitter
  import dtrans_core_pkg::*;
#(
    parameter int BurstLines = 4
) (
    input  logic        clk_i,
    input  logic        rst_i,
    input  logic        start_i,
    input  line_t       line_i,
    input  line_t       lines_i,
    output logic        busy_o,
    output logic        valid_o,
    output line_t       line_o,
    output logic  [4:0] lines_o,
    input  logic        pop_i
);
  typedef enum logic [1:0] {
    Idle,
    Measure,  // Finds the next burst's length.
    Offer
  } state_e;

  state_e state_d, state_q;
  line_t left_q;
  logic [4:0] to_boundary;
  logic ends, ends_q;

  assign to_boundary = 5'(BurstLines - int'(line_o) % BurstLines);
  assign ends = left_q[$bits(line_t)-1:5] == '0 && left_q[4:0] <= to_boundary;
  assign busy_o = state_q inside {Measure, Offer};
  assign valid_o = state_q == Offer;

  always_comb begin
    state_d = state_q;
    unique case (state_q)
      Measure: state_d = Offer;
      Offer: if (pop_i) state_d = ends_q ? Idle : Measure;
      default: state_d = start_i ? Measure : Idle;
    endcase
  end

  always_ff @(posedge clk_i) state_q <= rst_i ? Idle : state_d;

  always_ff @(posedge clk_i) begin
    ends_q  <= ends;
    lines_o <= ends ? left_q[4:0] : to_boundary;
    if (start_i) {line_o, left_q} <= {line_i, lines_i};
    if (pop_i) begin
      line_o <= line_o + line_t'(lines_o);
      left_q <= left_q - line_t'(lines_o);
    end
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      StartsWhenIdle: assert (start_i -> !busy_o) else $stop;
      RequestHasLines: assert (start_i -> lines_i != '0) else $stop;
      PopsWhatIsOffered: assert (pop_i -> valid_o) else $stop;
    end
  end
`endif
endmodule

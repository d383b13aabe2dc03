// Takes f32 values from the lane's table, one a cycle: gains and a convolution's history, which go
// to the centre as results, or the delta rule's state.
module dtrans_lane_floats
  import dtrans_core_pkg::*;
  import dtrans_lane_pkg::*;
(
    input  logic                 clk_i,
    input  op_t                  op_i,           // At MultiplyAt.
    input  logic         [127:0] entry_i,        // A cycle later.
    input  delta_op_t            delta_i,
    input  logic                 takes_value_i,
    output element_out_t         element_o,
    output result_t              result_o
);
  op_t at_entry;
  result_t sent_q, answered;
  logic unused_fields;

  assign unused_fields = ^at_entry;

  always_ff @(posedge clk_i) begin
    sent_q.valid <= at_entry.step == StepSend;
    if (at_entry.takes_float) begin
      sent_q.tag   <= at_entry.tag;
      sent_q.value <= at_entry.clears ? '0 : entry_i[32*at_entry.position[1:0]+:32];
    end
    at_entry <= op_i;
  end

  if (HasDelta) begin : gen_delta
    dtrans_lane_delta u_delta (
        .clk_i,
        .op_i     (delta_i),
        .takes_value_i,
        .element_i(sent_q.value),
        .element_o,
        .result_o (answered)
    );
  end else begin : gen_no_delta
    logic unused_inputs;
    assign unused_inputs = ^{delta_i, takes_value_i};
    assign {element_o, answered} = '0;
  end

  assign result_o = answered.valid ? answered : sent_q;
endmodule

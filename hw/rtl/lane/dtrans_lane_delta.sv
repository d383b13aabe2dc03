// numerics::delta_rule for a lane's columns of the state, one element a cycle. Chains columns are
// interleaved as a group, so that each sum keeps its order and the adders stay busy. A group is
// passed twice: it is recalled as it streams in, and updated while the next one is recalled.
//
//   recall    recalled += state * key
//   update    state = flushed(state * decay + key * delta);  output += state * query
//   correct   delta = limited(limited(recalled * -decay + 1 * value) * beta)
//
// The last has the form of the update, and uses its multipliers between the two passes.
module dtrans_lane_delta
  import dtrans_pipeline_pkg::*;
  import dtrans_float_pkg::*;
  import dtrans_lane_pkg::*;
(
    input  logic         clk_i,
    input  delta_op_t    op_i,
    input  logic         takes_value_i,  // At AnswerAt.
    input  float_t       element_i,      // At FloatAt.
    output element_out_t element_o,      // At UpdatedAt.
    output result_t      result_o        // At AnswerAt.
);
  localparam int ProductAt = FloatAt + MultiplyCycles, SumAt = ProductAt + AddCycles;
  localparam int OutputSumAt = AnswerAt + AddCycles;

  delta_step_t [OutputSumAt:DeltaAt+1] at;
  logic unused_fields;

  assign unused_fields = ^at;

  always_ff @(posedge clk_i) at <= {at[OutputSumAt-1:DeltaAt+1], op_i.step};

  // Plain vectors, since Vivado builds a memory of structs from flip-flops.
  logic [31:0] recalls[Chains], outputs[Chains];
  logic [31:0] deltas[2*Chains];  // A column's value, until its delta replaces it.
  float_t recalled_q, read, recall, held, state_q, delta_q;
  float_t decayed, written, updated, updated_q, answer, output_q, output_sum, kept_q;
  element_t element;
  chain_t recalled_chain;
  logic keeps_q;

  dtrans_delay #($bits(element), FloatAt - DeltaAt) u_element (
      .clk_i,
      .data_i(op_i.element),
      .data_o(element)
  );

  dtrans_ram #(32, GroupFloats) u_group (
      .clk_i,
      .write_i        (at[FloatAt].recalls),
      .write_address_i(element),
      .data_i         (element_i),
      .read_i         (op_i.step.updates),
      .read_address_i (op_i.element),
      .data_o         (held)
  );

  dtrans_float_multiply u_read (
      .clk_i,
      .valid_i (at[FloatAt].recalls),
      .a_i     (element_i),
      .b_i     (op_i.key),
      .result_o(read)
  );
  dtrans_float_add u_recall (
      .clk_i,
      .valid_i (at[ProductAt].recalls),
      .a_i     (recalled_q),
      .b_i     (read),
      .result_o(recall)
  );

  dtrans_float_multiply u_decay (
      .clk_i,
      .valid_i (at[FloatAt].updates || at[FloatAt].corrects),
      .a_i     (state_q),
      .b_i     (op_i.decay),
      .result_o(decayed)
  );
  dtrans_float_multiply u_write (
      .clk_i,
      .valid_i (at[FloatAt].updates || at[FloatAt].corrects),
      .a_i     (delta_q),
      .b_i     (op_i.update_key),
      .result_o(written)
  );
  dtrans_float_add u_update (
      .clk_i,
      .valid_i (at[ProductAt].updates || at[ProductAt].corrects),
      .a_i     (decayed),
      .b_i     (written),
      .result_o(updated)
  );
  dtrans_float_multiply u_answer (
      .clk_i,
      .valid_i (at[UpdatedAt].updates || at[UpdatedAt].corrects),
      .a_i     (updated_q),
      .b_i     (op_i.query),
      .result_o(answer)
  );
  dtrans_float_add u_output (
      .clk_i,
      .valid_i (at[AnswerAt].updates),
      .a_i     (output_q),
      .b_i     (answer),
      .result_o(output_sum)
  );

  assign element_o = '{valid: at[UpdatedAt].updates, value: updated_q};
  assign result_o = '{valid: at[AnswerAt].sends, tag: op_i.tag, value: output_q};
  assign recalled_chain = at[FloatAt-2].corrects ? at[FloatAt-2].chain : at[ProductAt-1].chain;

  always_ff @(posedge clk_i) begin
    if (keeps_q) deltas[{at[AnswerAt+1].bank, at[AnswerAt+1].chain}] <= kept_q;
    keeps_q <= at[AnswerAt].corrects || takes_value_i;
    kept_q  <= at[AnswerAt].corrects ? limited_if(1'b1, answer) : op_i.value;

    if (at[OutputSumAt].updates) outputs[at[OutputSumAt].chain] <= output_sum;
    if (at[AnswerAt-1].updates || at[AnswerAt-1].sends) begin
      output_q <= at[AnswerAt-1].first ? '0 : outputs[at[AnswerAt-1].chain];
    end

    if (at[SumAt].updates || at[SumAt].corrects) begin
      updated_q <= limited(updated, 1'b1, at[SumAt].corrects);
    end
    if (at[FloatAt-1].updates || at[FloatAt-1].corrects) begin
      state_q <= at[FloatAt-1].corrects ? limited_if(1'b1, recalled_q) : held;
      delta_q <= deltas[{at[FloatAt-1].bank^at[FloatAt-1].updates, at[FloatAt-1].chain}];
    end

    if (at[SumAt].recalls) recalls[at[SumAt].chain] <= recall;
    if (at[ProductAt-1].recalls || at[FloatAt-2].corrects) begin
      recalled_q <= at[ProductAt-1].first ? '0 : recalls[recalled_chain];
    end
  end

  if (Chains < AddCycles + 2 || UpdatedAt != SumAt + 1) begin : gen_depth_check
    $error("Chains or UpdatedAt in hw/pipeline.toml does not suit the float adder's depth");
  end
endmodule

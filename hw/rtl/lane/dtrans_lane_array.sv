// A lane's multipliers: two beats of the stream by `Tokens` rows of operands. The products of
// a block's slices are summed here, so that what follows is the same for any width of beat.
module dtrans_lane_array
  import dtrans_hardware_pkg::*;
  import dtrans_axi_pkg::beat_t;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::HasDouble;
  import dtrans_lane_pkg::*;
(
    input  logic               clk_i,
    input  logic               matmul_i,                  // All at MultiplyAt.
    input  logic               scores_i,
    input  logic               pv_valid_i,
    input  logic               first_slice_i,
    input  beat_t              even_i,
    input  beat_t              odd_i,
    input  beat_t [Tokens-1:0] even_operands_i,
    input  beat_t [Tokens-1:0] odd_operands_i,
    input  logic               both_i,                    // This and `totals_i` come a cycle before BlockAt.
    input  total_t [1:0]       totals_i,
    output products_t [AttendRows-1:0] pv_products_o,     // A cycle later.
    output dot_t               blocks_o[TokenRows]        // At BlockAt: even, then odd.
);
  localparam int Packed = Tokens == 1 ? 1 : 2;

  logic first_slice;
  dtrans_delay #(1, DotCycles) u_first (.clk_i, .data_i(first_slice_i), .data_o(first_slice));

  for (genvar odd = 0; odd < 2; odd++) begin : gen_beat
    for (genvar token = 0; token + Packed <= Tokens; token += Packed) begin : gen_tokens
      products_t [AttendRows-1:0] products;
      logic [Packed-1:0][31:0] dots;
      logic sums, unused_bits;

      assign unused_bits = ^{products, dots};

      assign sums = matmul_i || (scores_i && odd == 0 && token == 0);

      dtrans_lane_dot #(Packed) u_dot (
          .clk_i,
          .multiply_i(sums || (pv_valid_i && odd == 1 && token == 0)),
          .sum_i     (sums),
          .weights_i (odd == 1 ? odd_i : even_i),
          .tokens_i  (odd == 1 ? odd_operands_i[token+:Packed] : even_operands_i[token+:Packed]),
          .products_o(products),
          .dots_o    (dots)
      );

      if (odd == 1 && token == 0) begin : gen_pv
        assign pv_products_o = products;
      end

      logic has_dots;
      dtrans_delay #(1, DotCycles) u_valid (.clk_i, .data_i(sums), .data_o(has_dots));

      for (genvar i = 0; i < Packed; i++) begin : gen_block
        dot_t block_q;
        always_ff @(posedge clk_i) begin
          if (has_dots && HasDouble && both_i && token + i == 0) begin
            // Takes out the 8 that dtrans_lane_operands added to each weight.
            block_q <= (dot_t'(dots[i]) - (dot_t'($signed(totals_i[odd])) << 3)) << 4;
          end else if (has_dots) begin
            block_q <= (Slices == 1 || first_slice ? '0 : block_q) + dot_t'(dots[i]);
          end
        end
        assign blocks_o[odd*Tokens+token+i] = block_q;
      end
    end
  end

  // A token that is left over has its two outputs share each multiplier.
  if (Tokens % Packed == 1) begin : gen_odd_token
    products_t [AttendRows-1:0] unused_products;
    logic [1:0][31:0] dots;
    logic has_dots, unused_bits;

    assign unused_bits = ^{dots, odd_operands_i[Tokens-1]};

    dtrans_lane_dot #(.Borrows(1'b1)) u_dot (
        .clk_i,
        .multiply_i(matmul_i),
        .sum_i     (matmul_i),
        .weights_i (even_operands_i[Tokens-1]),
        .tokens_i  ({odd_i, even_i}),
        .products_o(unused_products),
        .dots_o    (dots)
    );

    dtrans_delay #(1, DotCycles) u_valid (.clk_i, .data_i(matmul_i), .data_o(has_dots));

    for (genvar odd = 0; odd < 2; odd++) begin : gen_block
      dot_t block_q;
      always_ff @(posedge clk_i) begin
        if (has_dots) block_q <= (Slices == 1 || first_slice ? '0 : block_q) + dot_t'(dots[odd]);
      end
      assign blocks_o[odd*Tokens+Tokens-1] = block_q;
    end
  end
endmodule

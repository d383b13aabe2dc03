// Given products that each hold two tokens' fields, the unit gives each token's sum, on time.
// The multipliers are cut out of this proof: lane_dot_bench.sv tries all of their inputs.
module lane_dot_proof
  import dtrans_hardware_pkg::BeatBytes;
  import dtrans_axi_pkg::beat_t;
  import dtrans_pipeline_pkg::DotCycles;
  import dtrans_lane_pkg::products_t;
#(
    parameter int Packed = 2
) (
    input logic               clk_i,
    input logic               multiply_i,
    input logic               sum_i,
    input beat_t              weights_i,
    input beat_t [Packed-1:0] tokens_i
);
  localparam int Field = 18;
  localparam int Levels = $clog2(BeatBytes);
  localparam int Largest = 127 * 127;

  products_t unused_products;
  logic [Packed-1:0][31:0] dots;
  logic [DotCycles:1] valid_q = '0;  // By the cycles since `sum_i`.

  dtrans_lane_dot #(Packed) u_dot (.*, .products_o(unused_products), .dots_o(dots));

  always_ff @(posedge clk_i) valid_q <= {valid_q[DotCycles-1:1], sum_i};

  // Each token's plain sum of 2^level products, delayed to when the unit holds that sum.
  for (genvar level = 0; level <= Levels; level++) begin : gen_level
    localparam bit IsHeld = level != 1 && (level <= 3 || level % 2 == 1 || level == Levels);
    localparam int Age = level <= 3 ? (level == 0 ? 1 : level) : 4 + (level - 2) / 2;

    for (genvar i = 0; i < BeatBytes >> level; i++) begin : gen_node
      logic signed [Field+3:0] low, high;
      logic is_small;
      logic [Packed*Field-1:0] both;

      assign both = $bits(both)'(64'(low) + (64'(high) <<< Field));
      assign is_small = int'(low) inside {[-(Largest << level) : Largest << level]} &&
          int'(high) inside {[-(Largest << level) : Largest << level]};

      if (level == 0) begin : gen_product
        logic signed [2*Field-1:0] product;
        assign product = $bits(product)'(u_dot.gen_product[i].product_q);
        assign low = $bits(low)'($signed(product[Field-1:0]));
        assign high = $bits(high)'((product - $bits(product)'(low)) >>> Field);
        always_comb assume (is_small && both == u_dot.gen_product[i].product_q);
      end else begin : gen_sum
        logic signed [Field+3:0] low_sum, high_sum;
        assign low_sum = gen_level[level-1].gen_node[2*i].low + gen_level[level-1].gen_node[2*i+1].low;
        assign high_sum = gen_level[level-1].gen_node[2*i].high + gen_level[level-1].gen_node[2*i+1].high;

        // The unit spends a cycle on taking the fields of its sums of eight apart.
        dtrans_delay #($bits({low, high}), int'(IsHeld) + int'(level == 4)) u_wait (
            .clk_i,
            .data_i({low_sum, high_sum}),
            .data_o({low, high})
        );

        if (level == 2) begin : gen_four
          always_comb if (valid_q[Age]) assert (is_small && both == u_dot.gen_four[i].four_q);
        end else if (level == 3) begin : gen_eight
          always_comb if (valid_q[Age]) assert (is_small && both == u_dot.gen_eight[i].eight_q);
        end else if (IsHeld) begin : gen_apart
          logic unused_bits;
          assign unused_bits = ^{both, is_small};
          for (genvar token = 0; token < Packed; token++) begin : gen_token
            always_comb begin
              if (valid_q[Age]) begin
                assert (int'(u_dot.gen_token[token].gen_level[level-3].gen_node[i].value) ==
                        int'(token == 0 ? low : high));
              end
            end
          end
        end else begin : gen_between
          logic unused_bits;
          assign unused_bits = ^{both, is_small};
        end
      end
    end
  end

  logic signed [Field+3:0] totals[2];

  dtrans_delay #(2 * (Field + 4), int'(Levels == 3)) u_total (
      .clk_i,
      .data_i({gen_level[Levels].gen_node[0].low, gen_level[Levels].gen_node[0].high}),
      .data_o({totals[0], totals[1]})
  );

  for (genvar token = 0; token < Packed; token++) begin : gen_token
    always_comb if (valid_q[DotCycles]) assert (dots[token] == 32'(totals[token]));
  end
endmodule

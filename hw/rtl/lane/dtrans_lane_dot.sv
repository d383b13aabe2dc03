// One beat of weights times one or two tokens. Two tokens share each multiplier, 18 bits apart,
// and stay packed while eight products are summed: operands within ±127 cannot overflow that.
// A narrower DSP block holds them 17 bits apart, which lasts for four products.
module dtrans_lane_dot
  import dtrans_hardware_pkg::*;
  import dtrans_axi_pkg::beat_t;
  import dtrans_pipeline_pkg::*;
  import dtrans_lane_pkg::*;
#(
    parameter int Packed = 2,
    // The second token lacks the correction that `operands_t` describes, so it is made here.
    parameter bit Borrows = 1'b0
) (
    input  logic                       clk_i,
    input  logic                       multiply_i,
    input  logic                       sum_i,
    input  beat_t                      weights_i,
    input  beat_t     [    Packed-1:0] tokens_i,
    output products_t [AttendRows-1:0] products_o,  // A cycle later. A negative one borrows from the next.
    output logic    [Packed-1:0][31:0] dots_o       // DotCycles later.
);
  localparam int Field = 18, Apart = DspBits < Field + 8 ? Field - 1 : Field;
  localparam int Eights = BeatBytes / 8;
  localparam int Levels = $clog2(Eights);
  typedef logic signed [Packed*Field-1:0] packed_t;

  // Idle stages hold still, which saves power and simulation time.
  logic [DotCycles-2:0] sum_q;
  always_ff @(posedge clk_i) sum_q <= $bits(sum_q)'({sum_q, sum_i});

  for (genvar i = 0; i < BeatBytes; i++) begin : gen_product
    logic signed [(Packed-1)*Apart+7+int'(Borrows):0] operand;
    packed_t product_q;

    if (Borrows) begin : gen_borrow
      assign operand = {9'($signed(tokens_i[1][i])) - 9'(tokens_i[0][i][7]), Apart'($signed(tokens_i[0][i]))};
    end else if (Packed == 2) begin : gen_pair
      assign operand = {tokens_i[1][i], Apart'($signed(tokens_i[0][i]))};
    end else begin : gen_single
      assign operand = tokens_i[0][i];
    end

    always_ff @(posedge clk_i) if (multiply_i) product_q <= operand * $signed(weights_i[i]);

    for (genvar row = 0; row < AttendRows; row++) begin : gen_row
      assign products_o[row][i] = product_q[row*Apart+:16];
    end
  end

  for (genvar i = 0; i < 2 * Eights; i++) begin : gen_four
    packed_t four_q, spaced;

    // The lower field's sign fills the bit between the two.
    assign spaced = Apart == Field || Packed == 1 ? four_q : packed_t'({four_q >>> Apart - 1, four_q[Apart-1:0]});

    always_ff @(posedge clk_i) begin
      if (sum_q[0]) begin
        four_q <= (gen_product[4*i].product_q + gen_product[4*i+1].product_q) +
            (gen_product[4*i+2].product_q + gen_product[4*i+3].product_q);
      end
    end
  end

  for (genvar i = 0; i < Eights; i++) begin : gen_eight
    packed_t eight_q;
    always_ff @(posedge clk_i) begin
      if (sum_q[1]) eight_q <= gen_four[2*i].spaced + gen_four[2*i+1].spaced;
    end
  end

  // Each token's fields, and then a tree that adds up to four of them in a cycle.
  for (genvar token = 0; token < Packed; token++) begin : gen_token
    for (genvar level = 0; level <= Levels; level++) begin : gen_level
      for (genvar i = 0; i < Eights >> level; i++) begin : gen_node
        dot_t value;

        if (level == 0) begin : gen_field
          logic signed [Field-1:0] field;
          logic borrowed;  // A negative field below this one borrowed from it.
          assign field = gen_eight[i].eight_q[token*Field+:Field];
          assign borrowed = token == 1 && gen_eight[i].eight_q[Field-1];
          always_ff @(posedge clk_i) if (sum_q[2]) value <= dot_t'(field) + dot_t'(borrowed);
        end else begin : gen_sum
          dot_t sum;
          assign sum = gen_level[level-1].gen_node[2*i].value + gen_level[level-1].gen_node[2*i+1].value;

          if (level % 2 == 0 || level == Levels) begin : gen_register
            always_ff @(posedge clk_i) if (sum_q[2+(level+1)/2]) value <= sum;
          end else begin : gen_wire
            assign value = sum;
          end
        end
      end
    end

    assign dots_o[token] = 32'(gen_level[Levels].gen_node[0].value);
  end

  if (DotCycles != 4 + tree_cycles(Eights)) begin : gen_depth_check
    $error("DotCycles in hw/pipeline.toml is not this unit's depth");
  end
endmodule

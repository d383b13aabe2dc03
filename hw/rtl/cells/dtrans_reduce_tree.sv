// Joins `Count` values into one, tree_cycles(Count) later, or a cycle for each level if
// `LevelsPerCycle` is 1.
module dtrans_reduce_tree
  import dtrans_core_pkg::*;
#(
    parameter int  Count   = 4,
    parameter type value_t = logic [7:0],
    parameter join_e Join = JoinSum,
    parameter int LevelsPerCycle = 2
) (
    input  logic   clk_i,
    input  value_t values_i[Count],
    output value_t result_o
);
  localparam int Levels = $clog2(Count);
  localparam int Bits = $bits(value_t);

  // A borrow comes from the carry chain, where Yosys would build a wide `>` from a chain of LUTs.
  function automatic logic is_larger(value_t left, value_t right);
    return Bits > 16 ? 1'(({1'b0, right} - {1'b0, left}) >> Bits) : left > right;
  endfunction

  for (genvar level = 0; level <= Levels; level++) begin : gen_level
    for (genvar i = 0; i < Count >> level; i++) begin : gen_node
      value_t value;

      if (level == 0) begin : gen_leaf
        assign value = values_i[i];
      end else begin : gen_branch
        value_t left, right, joined;
        assign left   = gen_level[level-1].gen_node[2*i].value;
        assign right  = gen_level[level-1].gen_node[2*i+1].value;
        assign joined = Join == JoinSum ? left + right
                      : Join == JoinOr ? left | right : is_larger(left, right) ? left : right;

        if (level % LevelsPerCycle == 0 || level == Levels) begin : gen_register
          always_ff @(posedge clk_i) value <= joined;
        end else begin : gen_wire
          assign value = joined;
        end
      end
    end
  end

  assign result_o = gen_level[Levels].gen_node[0].value;

  logic unused_clk;
  assign unused_clk = clk_i;
endmodule

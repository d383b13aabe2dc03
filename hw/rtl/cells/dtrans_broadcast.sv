// A tree of registers, each of which feeds four more, so that no wire reaches every lane in one
// cycle. It takes tree_cycles(Count) cycles, and output i is for lanes 4i to 4i + 3.
module dtrans_broadcast #(
    parameter int Width = 1,
    parameter int Count = 4
) (
    input  logic             clk_i,
    input  logic [Width-1:0] data_i,
    output logic [Width-1:0] data_o[(Count+3)/4]
);
  localparam int Levels = dtrans_pipeline_pkg::tree_cycles(Count);

  for (genvar level = 1; level <= Levels; level++) begin : gen_level
    for (genvar i = 0; i * 4 ** level < Count; i++) begin : gen_node
      // Without `keep`, synthesis would merge the copies again.
      (* keep *) logic [Width-1:0] data_q;

      if (level == Levels) begin : gen_root
        (* keep *) always_ff @(posedge clk_i) data_q <= data_i;
      end else begin : gen_branch
        (* keep *) always_ff @(posedge clk_i) data_q <= gen_level[level+1].gen_node[i/4].data_q;
      end
    end
  end

  for (genvar i = 0; 4 * i < Count; i++) begin : gen_leaf
    assign data_o[i] = gen_level[1].gen_node[i].data_q;
  end
endmodule

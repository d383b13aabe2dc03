// Sends values to consecutive addresses, one a cycle. They must hold still from the cycle after
// `start_i` until the last has left.
module dtrans_lane_serialiser
  import dtrans_core_pkg::*;
  import dtrans_lane_pkg::*;
#(
    parameter int Count = 2
) (
    input  logic                   clk_i,
    input  logic                   start_i,
    input  result_tag_t            tag_i,  // Its address is a multiple of `Count`.
    input  logic [Count-1:0][31:0] values_i,
    output result_t                result_o
);
  logic [$clog2(Count)-1:0] index_q;
  logic sending_q;  // No reset: it runs out by itself.
  result_tag_t tag_q;

  always_ff @(posedge clk_i) begin
    result_o.valid <= sending_q;
    if (sending_q) begin
      result_o.value <= values_i[index_q];
      result_o.tag.address <= tag_q.address | gather_address_t'(index_q);
      result_o.tag.ends_page <= tag_q.ends_page && &index_q;
    end

    if (start_i) tag_q <= tag_i;
    index_q   <= start_i ? '0 : index_q + 1'b1;
    sending_q <= start_i || (sending_q && !(&index_q));
  end
endmodule

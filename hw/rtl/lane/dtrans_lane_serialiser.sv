// Sends values one a cycle: `Rows` rows of an output, and then those of the output `Step` later.
// They must hold still from the cycle after `start_i` until the last has left.
module dtrans_lane_serialiser
  import dtrans_core_pkg::*;
  import dtrans_lane_pkg::*;
#(
    parameter int Count = 2,
    parameter int Rows  = 1,
    parameter int Step  = 1
) (
    input  logic                   clk_i,
    input  logic                   start_i,
    input  result_tag_t            tag_i,
    input  logic [Count-1:0][31:0] values_i,
    output result_t                result_o
);
  logic [$clog2(Count)-1:0] index_q;
  logic sending_q;  // No reset: it runs out by itself.
  logic is_last;
  result_tag_t tag_q;

  assign is_last = int'(index_q) == Count - 1;

  always_ff @(posedge clk_i) begin
    result_o.valid <= sending_q;
    if (sending_q) begin
      result_o.value <= values_i[index_q];
      result_o.tag <= '{
          ends_page: tag_q.ends_page && is_last,
          page: tag_q.page,
          gated: tag_q.gated,
          first: tag_q.first + 8'(index_q) / 8'(Rows) * 8'(Step),
          row: tag_q.row + row_t'(8'(index_q) % 8'(Rows))
      };
    end

    if (start_i) tag_q <= tag_i;
    index_q   <= start_i ? '0 : index_q + 1'b1;
    sending_q <= start_i || (sending_q && !is_last);
  end
endmodule

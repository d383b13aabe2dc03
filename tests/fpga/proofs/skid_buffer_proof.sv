// A skid buffer loses, repeats and changes nothing, keeps AXI's rules, and adds no bubble.
module skid_buffer_proof (
    input logic       clk_i,
    input logic       rst_i,
    input logic       valid_i,
    input logic [3:0] data_i,
    input logic       ready_i
);
  logic ready, valid, was_reset_q = 1'b0;
  logic [3:0] data, oldest_q, offered_q;
  logic [1:0] held_q;
  logic was_refused_q;

  dtrans_skid_buffer #(4) u_buffer (.*, .ready_o(ready), .valid_o(valid), .data_o(data));

  always_ff @(posedge clk_i) begin
    was_reset_q <= was_reset_q || rst_i;
    held_q <= held_q + 2'(valid_i && ready) - 2'(valid && ready_i);
    if (valid_i && ready) oldest_q <= data_i;
    {was_refused_q, offered_q} <= {valid && !ready_i, data};
    if (rst_i) {held_q, was_refused_q} <= '0;
  end

  always_comb begin
    if (was_reset_q) begin
      assert (held_q <= 2'd1 && ready == (held_q == '0));
      assert (valid == (valid_i || held_q != '0));
      if (valid) assert (data == (held_q != '0 ? oldest_q : data_i));
      if (was_refused_q) assert (valid && data == offered_q);
    end
  end
endmodule

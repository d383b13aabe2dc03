// Any one entry leaves a FIFO unchanged, in its turn and on time; its count is right.
module fifo_proof (
    input logic       clk_i,
    input logic       rst_i,
    input logic       push_i,
    input logic [1:0] data_i,
    input logic       pop_i,
    input logic       watch_i  // The solver's choice of that entry.
);
  localparam int Depth = 4;

  logic valid, was_reset_q = 1'b0;
  logic [1:0] data, watched_q;
  logic [2:0] count, count_q, ahead_q;
  logic watching_q, was_empty_q, had_settled_q;

  dtrans_fifo #(2, Depth) u_fifo (.*, .valid_o(valid), .data_o(data), .count_o(count));

  logic [1:0] stored, place;
  assign stored = u_fifo.write_q - u_fifo.read_q;
  assign place  = u_fifo.read_q + 2'(ahead_q) - 2'(valid);

  always_ff @(posedge clk_i) begin
    was_reset_q <= was_reset_q || rst_i;
    count_q <= count_q + 3'(push_i) - 3'(pop_i);
    was_empty_q <= count_q == 3'(pop_i);
    had_settled_q <= count_q > 3'(pop_i);
    if (watching_q && pop_i) {watching_q, ahead_q} <= {ahead_q != '0, ahead_q - 1'b1};
    if (!watching_q && push_i && watch_i) begin
      {watching_q, watched_q, ahead_q} <= {1'b1, data_i, count_q - 3'(pop_i)};
    end
    if (rst_i) {count_q, watching_q, was_empty_q, had_settled_q} <= '0;
  end

  always_comb begin
    if (!was_reset_q) assume (rst_i);
    if (was_reset_q) begin
      assume (!(push_i && count_q == 3'(Depth)) && !(pop_i && !valid));
      assert (count == count_q);
      assert (!valid || (count_q != '0 && !was_empty_q));
      assert (valid || !had_settled_q);
      if (watching_q && ahead_q == '0 && valid) assert (data == watched_q);

      // These only make the induction hold.
      assert (count_q <= 3'(Depth) && (valid || count_q <= 3'd1));
      assert (3'(stored) == count_q - 3'(valid));
      if (watching_q) assert (ahead_q < count_q);
      if (watching_q && ahead_q >= 3'(valid)) assert (u_fifo.entries[place] == watched_q);
    end
  end
endmodule

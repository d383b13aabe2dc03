// Writes an `all_gather`'s blocks to the activation buffer, in the cycles that the epilogue leaves
// free, and makes their rows' norm factors. The blocks come in any order.
module dtrans_ring_writer
  import dtrans_hardware_pkg::*;
  import dtrans_axi_pkg::beat_t;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_epilogue_pkg::*;
  import dtrans_control_pkg::is_last_slice;
  import dtrans_ring_pkg::*;
(
    input  logic            clk_i,
    input  logic            rst_i,
    input  norm_constants_t norms_i[Norms],
    input  logic            starts_i,
    input  gather_t         gather_i,
    input  logic            has_block_i,
    input  ring_block_t     block_i,
    output logic            is_writing_o,
    input  logic            yields_i,
    output buffer_write_t   buffer_o,
    output factor_write_t   factor_o
);
  block_t counts[TileTokens];  // Each row's blocks so far, where `has_any_q` is set.
  logic [TileTokens-1:0] has_any_q;
  block_t count;
  row_t row;
  slice_t slice_q;
  beat_t [Slices-1:0] beats;
  logic has_squares_q, restarts_q, closes_q, side_q, unused_fields;
  norm_label_t unused_label;

  assign unused_fields = ^{gather_i, block_i};
  assign row = row_t'(block_i.row);
  assign count = has_any_q[row] ? counts[row] + 1'b1 : block_t'(1);
  assign beats = block_i.values;

  always_ff @(posedge clk_i) begin
    if (is_writing_o && !yields_i) {is_writing_o, slice_q} <= {!is_last_slice(slice_q), slice_q + 1'b1};
    has_squares_q <= has_block_i && gather_i.norm;
    side_q <= gather_i.destination != '0;
    if (has_block_i) begin
      {is_writing_o, slice_q} <= {1'b1, slice_t'(0)};
      {restarts_q, closes_q} <= {!has_any_q[row], count == gather_i.blocks};
      counts[row] <= count;
      has_any_q[row] <= 1'b1;
    end
    if (starts_i) has_any_q <= '0;
    if (rst_i) is_writing_o <= 1'b0;
  end

  assign buffer_o = '{
          has_beat: is_writing_o,
          has_exponent: is_writing_o && slice_q == '0,
          is_for_ring: 1'b0,
          side: side_q,
          restarts: restarts_q,
          row: row,
          block: buffer_block_t'(gather_i.destination + block_i.index),
          slice: slice_q,
          exponent: block_i.exponent,
          beat: beats[slice_q]
      };

  dtrans_norm_factor u_factor (
      .clk_i,
      .constants_i(norms_i),
      .valid_i    (has_squares_q),
      .row_i      (row),
      .label_i    ('{constants: norm_index_t'(gather_i.norm_constants), default: '0}),
      .restarts_i (restarts_q),
      .closes_i   (closes_q),
      .squares_i  (block_i.squares),
      .valid_o    (factor_o.valid),
      .row_o      (factor_o.row),
      .label_o    (unused_label),
      .factor_o   (factor_o.value)
  );

  // An `all_gather` retires before its factors are there, and nothing waits for them.
  if (NormFactorAt - SquaresAt >= SumLanded + InputScaleAt - 2) begin : gen_norm_check
    $error("a matmul could need its norm's factor before the ring has made it");
  end
endmodule

// Where the lanes' results wait for the drain: a bank for each lane, in pages.
// A `matmul` gives each lane every Lanes-th output, so a word of the banks is in index order.
// In `attend`, and in a `load` of lines, a lane makes a whole block, which is transposed by rotating
// it in and out.
module dtrans_gather
  import dtrans_hardware_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_lane_pkg::*;
  import dtrans_epilogue_pkg::*;
(
    input  logic                           clk_i,
    input  logic                           rst_i,
    input  logic                           transposes_i,
    input  result_t                        results_i[Lanes],
    input  side_t                          sides_i[Lanes],
    output logic                           landed_o,
    input  gather_read_t                   read_i,
    output constants_t [EpilogueWidth-1:0] constants_o,  // At ConstantsAt.
    output logic [Lanes-1:0][31:0]         values_o      // At MergeAt.
);
  // Lanes run in lockstep, so the first one's tags stand for all.
  logic [Lanes-1:0][31:0] arriving, rotated, banks;
  logic writes, transposes;
  result_tag_t tag;
  gather_read_t read, unrotate;

  dtrans_rotator #(Lanes) u_in (
      .clk_i,
      .valid_i (results_i[0].valid),
      .amount_i(transposes_i ? -lane_t'(results_i[0].tag.address) : '0),
      .values_i(arriving),
      .values_o(rotated)
  );

  dtrans_delay #(2 + $bits(tag), RotateCycles) u_tag (
      .clk_i,
      .data_i({results_i[0].valid, transposes_i, results_i[0].tag}),
      .data_o({writes, transposes, tag})
  );

  dtrans_delay #($bits(read), MergeAt - RotateCycles - RamCycles) u_read (
      .clk_i,
      .data_i(read_i),
      .data_o(read)
  );
  dtrans_delay #($bits(read), RamCycles) u_unrotate (.clk_i, .data_i(read), .data_o(unrotate));

  logic unused_fields;
  assign unused_fields = ^unrotate;

  constants_address_t next_entry_q;
  constants_t entries[Lanes];

  // A dense entry comes from the first lane alone. Its two floats are the next two banks' scales.
  logic has_entry, dense;
  lane_t dense_bank_q, next_dense_bank;

  assign {has_entry, dense} = {sides_i[0].valid, sides_i[0].dense};
  assign next_dense_bank = dense ? dense_bank_q + lane_t'(2) : '0;

  for (genvar bank = 0; bank < Lanes; bank++) begin : gen_bank
    lane_t sender;
    gather_address_t transposed;
    constants_t entry;
    logic unused_tags;

    always_comb begin
      entry = sides_i[bank].payload;
      if (dense) entry.scale = bank % 2 == 0 ? sides_i[0].payload.scale : sides_i[0].payload.bias;
    end

    assign unused_tags = ^{results_i[bank], sides_i[bank]};
    assign arriving[bank] = results_i[bank].value;
    assign sender = lane_t'(bank) - lane_t'(tag.address);
    assign transposed = {tag.address[$bits(transposed)-1:6], sender, tag.address[5:$bits(lane_t)]};

    dtrans_ram #(32, Pages * PageWords) u_values (
        .clk_i,
        .write_i        (writes),
        .write_address_i(transposes ? transposed : tag.address),
        .data_i         (rotated[bank]),
        .read_i         (read.valid),
        .read_address_i (read.address),
        .data_o         (banks[bank])
    );

    dtrans_ram #($bits(constants_t), ConstantsDepth) u_constants (
        .clk_i,
        .write_i        (has_entry && (!dense || int'(dense_bank_q) == bank / 2 * 2)),
        .write_address_i(next_entry_q),
        .data_i         (entry),
        .read_i         (read_i.has_constants),
        .read_address_i (read_i.constants),
        .data_o         (entries[bank])
    );
  end

  dtrans_rotator #(Lanes) u_out (
      .clk_i,
      .valid_i (unrotate.valid),
      .amount_i(unrotate.rotation),
      .values_i(banks),
      .values_o
  );

  always_ff @(posedge clk_i) begin
    if (read.valid) begin
      for (int i = 0; i < EpilogueWidth; i++) begin
        constants_o[i] <= entries[read.first_lane&~lane_t'(EpilogueWidth-1)|lane_t'(i)];
      end
    end
    landed_o <= writes && tag.ends_page;
    if (has_entry) dense_bank_q <= next_dense_bank;
    if (has_entry && next_dense_bank == '0) next_entry_q <= next_entry_q + 1'b1;
    if (rst_i) {next_entry_q, dense_bank_q} <= '0;
  end

  if (ConstantsAt != RamCycles + 1 || MergeAt != 2 * RamCycles + RotateCycles) begin : gen_check
    $error("ConstantsAt or MergeAt in hw/pipeline.toml is not when this unit delivers");
  end

`ifndef SYNTHESIS
  // A page has the same addresses in every bank, so the first bank stands for all.
  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      PageIsNotReadAsWritten:
      assert (!gen_bank[0].u_values.collides && !gen_bank[0].u_constants.collides)
      else $stop;
    end
  end
`endif
endmodule

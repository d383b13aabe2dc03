// A memory with one write port and one read port, and the output register that block RAM needs
// to be fast: data follows its address by two cycles. A word that is read as it is written is
// undefined in block RAM, though a simulator gives its old value.
module dtrans_ram
  import dtrans_pipeline_pkg::*;
#(
    parameter int Width = 8,
    parameter int Depth = 2,
    parameter int UltraDepth = 4096  // The least depth that takes URAM, which has 4096 words of 72 bits.
) (
    input  logic                     clk_i,
    input  logic                     write_i,
    input  logic [$clog2(Depth)-1:0] write_address_i,
    input  logic [        Width-1:0] data_i,
    input  logic                     read_i,
    input  logic [$clog2(Depth)-1:0] read_address_i,
    output logic [        Width-1:0] data_o
);
  logic [Width-1:0] word_q;
  logic read_q;

  // Vivado picks URAM only when it is told to.
  if (dtrans_hardware_pkg::HasUram && Depth >= UltraDepth && Width >= 64) begin : gen_ultra
    (* no_rw_check, ram_style = "ultra" *) logic [Width-1:0] words[Depth];

    always_ff @(posedge clk_i) begin
      if (read_i) word_q <= words[read_address_i];
      if (write_i) words[write_address_i] <= data_i;
    end
  end else begin : gen_any
    (* no_rw_check *) logic [Width-1:0] words[Depth];

    always_ff @(posedge clk_i) begin
      if (read_i) word_q <= words[read_address_i];
      if (write_i) words[write_address_i] <= data_i;
    end
  end

  always_ff @(posedge clk_i) begin
    if (read_q) data_o <= word_q;
    read_q <= read_i;
  end

  if (RamCycles != 2) begin : gen_depth_check
    $error("RamCycles in hw/pipeline.toml is not this unit's depth");
  end

`ifndef SYNTHESIS
  // For an assertion in a module that has a reset. Some collisions are harmless: a `load` reads
  // its lane's queue, and a query its group's other rows, and neither uses the data.
  logic collides, unused_collides;

  assign collides = write_i && read_i && write_address_i == read_address_i;
  assign unused_collides = collides;
`endif
endmodule

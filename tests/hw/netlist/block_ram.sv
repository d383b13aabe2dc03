// The ECP5's DP16KD without output registers, after Lattice's memory guide (TN1264), with its pins
// joined into buses. Yosys has no model of it. At 36 bits, A writes, B reads, and they share pins.
module block_ram #(
    parameter int DATA_WIDTH_A = 18,
    parameter int DATA_WIDTH_B = 18,
    parameter logic [1023:0][19:0] INITVAL = 20480'd0
) (
    input logic CLKA,
    input logic CEA, CEB, WEA, WEB, RSTA, RSTB,
    input logic [13:0] ADA, ADB,
    input logic [17:0] DIA, DIB,
    output logic [17:0] DOA, DOB
);
  logic [8:0] bytes[2048];
  initial for (int i = 0; i < 2048; i++) bytes[i] = INITVAL[i/2][i%2*9+:9];

  function automatic logic [10:0] byte_of(int width, logic [10:0] address, int index);
    return width <= 9 ? address : address & ~11'(width / 9 - 1) | 11'(index % 4);
  endfunction

  function automatic logic [35:0] read(int width, logic [13:0] address);
    logic [35:0] word = '0;
    for (int i = 0; i * 9 < width; i++) word[i*9+:9] = bytes[byte_of(width, address[13:3], i)];
    return width >= 9 ? word : word >> (address[2:0] & ~3'(width - 1));
  endfunction

  // A wide port's lowest address bits enable its bytes.
  function automatic logic [8:0] written(int width, logic [13:0] address, logic [35:0] data,
                                         int index);
    logic [8:0] old = bytes[byte_of(width, address[13:3], index)];
    logic [2:0] shift = address[2:0] & ~3'(width - 1);
    logic [8:0] mask = 9'((1 << width) - 1) << shift;
    if (width < 9) return old & ~mask | data[8:0] << shift & mask;
    return width == 9 || address[index] ? data[index*9+:9] : old;
  endfunction

  logic [17:0] from_a;
  logic [35:0] from_b;
  assign {DOB, DOA} = DATA_WIDTH_B == 36 ? from_b : {from_b[17:0], from_a};

  // The core has one clock.
  always @(posedge CLKA) begin
    if (CEA && !WEA) from_a <= 18'(read(DATA_WIDTH_A, ADA));
    if (CEB && !WEB) from_b <= read(DATA_WIDTH_B, ADB);
    if (RSTA) from_a <= '0;
    if (RSTB) from_b <= '0;
    for (int i = 0; i < 4; i++) begin
      if (CEA && WEA && i * 9 < DATA_WIDTH_A)
        bytes[byte_of(DATA_WIDTH_A, ADA[13:3], i)] <= written(DATA_WIDTH_A, ADA, {DIB, DIA}, i);
      if (CEB && WEB && i * 9 < DATA_WIDTH_B)
        bytes[byte_of(DATA_WIDTH_B, ADB[13:3], i)] <= written(DATA_WIDTH_B, ADB, 36'(DIB), i);
    end
  end
endmodule

// Reads the program well ahead of the planner, through the first lane's port, a line at a time.
module dtrans_instruction_queue
  import dtrans_hardware_pkg::BeatBytes;
  import dtrans_isa_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_control_pkg::*;
  import dtrans_lane_pkg::fragment_t;
(
    input  logic         clk_i,
    input  logic         rst_i,
    input  logic         start_i,
    input  line_t        program_i,
    input  count_t       length_i,
    output logic         wants_o,
    output line_t        line_o,
    input  logic         granted_i,
    input  fragment_t    fragment_i,
    output logic         valid_o,
    output instruction_t instruction_o,
    input  logic         pop_i
);
  localparam int Depth = ProgramLines * LineInstructions;
  localparam int FragmentBits = 8 * BeatBytes, Fragments = $bits(instruction_t) / FragmentBits;

  logic [$bits(instruction_t)-1:0] assembled_q;
  logic [index_bits(Fragments)-1:0] fragment_q;
  logic [$clog2(Depth):0] room_q, unused_count;
  count_t unasked_q, unreceived_q;
  logic whole_q, keeps;
  logic [$clog2(LineInstructions):0] asked;

  assign asked = $bits(asked)'(int'(unasked_q) < LineInstructions ? int'(unasked_q)
                                                                  : LineInstructions);
  assign keeps = whole_q && unreceived_q != '0;  // The rest of the last line is padding.

  // One of the reserved bits says whether any is set, so that the rest need no memory.
  instruction_t assembled;

  always_comb begin
    assembled = assembled_q;
    assembled.reserved = $bits(assembled.reserved)'(assembled.reserved != '0);
  end

  dtrans_fifo #($bits(instruction_t), Depth) u_instructions (
      .clk_i,
      .rst_i,
      .push_i (keeps),
      .data_i (assembled),
      .pop_i,
      .valid_o,
      .data_o (instruction_o),
      .count_o(unused_count)
  );

  always_ff @(posedge clk_i) begin
    if (fragment_i.valid) begin
      assembled_q <= $bits(assembled_q)'({fragment_i.bits, assembled_q} >> FragmentBits);
    end
    whole_q <= fragment_i.valid && (Fragments == 1 || &fragment_q);
    fragment_q <= fragment_q + $bits(fragment_q)'(fragment_i.valid);
    room_q  <= room_q + $bits(room_q)'(pop_i) - (granted_i ? $bits(room_q)'(asked) : '0);
    wants_o <= unasked_q != '0 && int'(room_q) >= LineInstructions && !granted_i;
    if (keeps) unreceived_q <= unreceived_q - 1'b1;
    if (granted_i) begin
      line_o <= line_o + 1'b1;
      unasked_q <= unasked_q - count_t'(asked);
    end

    if (start_i) {line_o, unasked_q, unreceived_q} <= {program_i, length_i, length_i};
    if (rst_i) begin
      {fragment_q, unasked_q, unreceived_q} <= '0;
      room_q <= $bits(room_q)'(Depth);
    end
  end
endmodule

// What passes between the units that run a program.
package dtrans_control_pkg;
  import dtrans_isa_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_lane_pkg::held_t;
  import dtrans_epilogue_pkg::job_t;

  localparam int LineInstructions = LineBytes * 8 / $bits(instruction_t);

  // Lanes work in teams of 2^team. The first `members` lanes of the first `heads` teams take part.
  typedef struct packed {
    logic [2:0] team;
    lane_t      more_heads;
    lane_t      more_members;
  } lane_set_t;

  typedef struct packed {
    lane_set_t lane_set;
    line_t line;
    line_t lines;
  } request_t;

  // An `attend` goes through the KV cache a tile at a time: one block of positions in each lane.
  typedef struct packed {
    lane_set_t          lane_set;
    tile_lines_t        lines;
    logic [5:0]         place;        // Where the first row's position lies in its block of 64.
    logic signed [17:0] hidden;       // The team's positions that lie before that row's window.
    buffer_block_t      block;        // Where the first team's queries lie in the activation buffer.
    logic               first_round;
    logic               last_round;
    logic               last;
  } tile_t;

  typedef struct packed {
    instruction_t instruction;
    count_t       index;
    count_t       needs;        // Instructions that must have retired.
    tile_t        tile;
    logic [3:0]   token_byte;   // Which of a table's tokens a `load` takes.
    line_t        line;         // Where it writes.
    logic         clears;       // Its history is from before position 0.
  } task_t;

  // The positions of a tile that a row sees.
  typedef struct packed {
    logic [5:0]  place;   // Where the row's own position lies in its block of 64.
    logic [11:0] hidden;  // The team's positions that lie before its window.
  } view_t;

  // One query for each team and each of the job's rows, against one tile, for one pair of the
  // values' blocks.
  typedef struct packed {
    job_t                   job;
    queue_pointer_t         start;
    queue_pointer_t         words;
    queue_address_t         first_key;
    head_pair_t             pair;
    logic                   two_parts;      // The pair has both its blocks.
    view_t [AttendRows-1:0] views;
    logic [5:0]             last_position;
    logic                   one_position;
    logic                   serial;
    logic                   closes_tile;
  } query_t;

  // The delta rule's writes of its state, by all the lanes at once.
  typedef struct packed {
    // Reserves room for a write that comes StateStored cycles later.
    logic                           reserves;
    logic                           valid;
    dtrans_lane_pkg::beat_address_t address;
  } state_order_t;

  typedef struct packed {
    logic          valid;
    logic          query;  // Reads AttendRows rows for one team, in place of a group of rows for all lanes.
    logic          both;   // Reads two blocks of one row, as the first two tokens.
    logic          side;
    row_t          row;
    buffer_block_t block;
    slice_t        slice;
    held_t         held;
    logic [2:0]    team;
    lane_t         head;
  } buffer_read_t;

  function automatic lane_t member_of(lane_t lane, logic [2:0] team);
    return lane & ~(lane_t'('1) << team);
  endfunction

  function automatic count_t all_but(count_t count, logic [4:0] some);
    return count > count_t'(some) ? count - count_t'(some) : '0;
  endfunction

  function automatic logic is_last_slice(slice_t slice);
    return Slices == 1 || &slice;
  endfunction

  function automatic slice_t next_slice(slice_t slice);
    return is_last_slice(slice) ? '0 : slice + 1'b1;
  endfunction

  function automatic held_t held_index(logic bank, part_t part, slice_t slice);
    return held_t'((int'(bank) * Parts + int'(part)) * Slices + int'(slice));
  endfunction

  function automatic logic is_for_vector_unit(opcode_e opcode);
    return HasVector && opcode inside {OpcodeVector, OpcodeRoute, OpcodeDecay};
  endfunction

  function automatic logic is_for_ring(opcode_e opcode);
    return HasRing && opcode == OpcodeAllGather;
  endfunction

  function automatic part_t last_part_of(logic [2:0] field);
    return part_t'(int'(field) % Parts);
  endfunction
endpackage

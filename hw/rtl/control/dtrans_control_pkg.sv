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
    lane_set_t         lane_set;
    logic [6:0]    lines;
    logic [5:0]    place;        // Of the first row's position, in its block.
    buffer_block_t block;        // Of the first team's queries.
    logic          first_round;
    logic          last_round;
    logic          last;
  } tile_t;

  typedef struct packed {
    instruction_t instruction;
    count_t       needs;        // Instructions that must have retired.
    tile_t        tile;
    logic [3:0]   token_byte;   // Which of a table's tokens a `load` takes.
  } task_t;

  // One query for each team, against one tile.
  typedef struct packed {
    job_t           job;
    queue_pointer_t start;
    queue_pointer_t words;
    logic [5:0]     place;
    logic [5:0]     last_position;
    logic           serial;
    logic           closes_tile;
  } query_t;

  typedef struct packed {
    logic          valid;
    logic          query;  // One row for one team, or else a group of rows for all lanes.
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

  function automatic held_t held_index(logic bank, logic part, slice_t slice);
    return held_t'((int'(bank) * Parts + int'(part)) * Slices + int'(slice));
  endfunction
endpackage

// Cards that split a model's tensors pass their shares of each activation round a ring.
// docs/several-cards.md has the frames.
package dtrans_ring_pkg;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;

  typedef logic [15:0] link_count_t;  // Frames since the reset. It wraps round.

  // The widths are fixed, so that a frame is the same for every core.
  typedef struct packed {
    logic [4:0]         hops;   // The hops that it has yet to make.
    logic [6:0]         row;
    block_t             index;  // Which block of its row it is.
    squares_t           squares;
    exponent_t          exponent;
    logic [8*Block-1:0] values;
  } ring_block_t;

  // What an `all_gather` needs of its task.
  typedef struct packed {
    count_t     index;
    count_t     needs;
    logic [7:0] rows;
    block_t     own_blocks;  // This card's blocks of a row.
    block_t     blocks;      // All the cards' blocks of a row.
    block_t     destination;
    logic       norm;
    logic [2:0] norm_constants;
    logic [4:0] hops;
  } gather_t;

  typedef struct packed {
    logic        has_task;  // It has a task that has not retired.
    count_t      index;     // That task's index.
    logic        finishes;
    logic        moves;
    logic        waits;     // It waits for another card.
    logic        bad_block;
    logic        bad_credits;
    logic [31:0] next_link;
    logic [31:0] previous_link;
  } ring_status_t;
endpackage

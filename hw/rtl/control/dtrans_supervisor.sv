// Says when a program runs and ends, counts the instructions that have retired, and keeps the first
// fault.
module dtrans_supervisor
  import dtrans_hardware_pkg::*;
  import dtrans_isa_pkg::*;
  import dtrans_pipeline_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_lane_pkg::events_t;
  import dtrans_ring_pkg::ring_status_t;
(
    input  logic           clk_i,
    input  logic           rst_i,
    input  logic           start_i,
    input  count_t         length_i,
    input  logic    [31:0] patience_i,
    input  logic           finishes_i,       // An instruction finishes.
    input  logic           is_vector_i,      // That instruction is the vector unit's.
    input  logic           has_vector_i,     // The vector unit has an instruction that has not retired.
    input  count_t         vector_index_i,   // That instruction's index.
    output logic           vector_retires_o,
    input  ring_status_t ring_i,
    output logic    gather_retires_o,
    input  logic           consumed_i,       // All that was fetched has been used.
    input  logic           moves_i,
    input  logic           illegal_i,
    input  count_t         planned_i,
    input  events_t        events_i  [Lanes],
    output logic           running_o,
    output logic           ends_o,
    output count_t         retired_o,
    output fault_e         fault_o,
    output count_t         culprit_o
);
  typedef enum logic [1:0] {
    Idle,
    Run,
    End    // One cycle, which sets `done`.
  } state_e;

  state_e state_d, state_q;
  logic [Lanes-1:0] read_errors_q, write_errors_q;
  logic [31:0] still_q;
  logic moves_q, hangs_q, read_error_q, write_error_q;
  lane_t erring_d, erring_q;

  // The array's instructions, the vector unit's and the ring's each finish in order, but any may be
  // ahead. One retires when all before it have.
  logic [2:0][5:0] early_q;
  logic [2:0] finishes, is_next, retires_one;
  logic is_vector_next, is_ring_next, retires, unused_fields;

  assign finishes[1:0] = {2{finishes_i}} & (HasVector && is_vector_i ? 2'b10 : 2'b01);
  assign finishes[2] = ring_i.finishes;
  assign is_vector_next = HasVector && has_vector_i && vector_index_i == retired_o;
  assign is_ring_next = HasRing && ring_i.has_task && ring_i.index == retired_o;
  assign is_next = {is_ring_next, is_vector_next, !is_ring_next && !is_vector_next};
  assign retires = retires_one != '0;
  assign unused_fields = ^ring_i;

  // A unit's index is a cycle late after these, so nothing retires in that cycle.
  always_ff @(posedge clk_i) {gather_retires_o, vector_retires_o} <= rst_i ? '0 : retires_one[2:1];

  for (genvar i = 0; i < 3; i++) begin : gen_kind
    assign retires_one[i] = !vector_retires_o && !gather_retires_o && is_next[i] &&
        (finishes[i] || early_q[i] != '0);

    always_ff @(posedge clk_i) begin
      if (rst_i || !(HasVector || HasRing)) early_q[i] <= '0;
      else if (finishes[i] != retires_one[i]) early_q[i] <= early_q[i] + (finishes[i] ? 6'd1 : '1);
    end
  end

  always_comb begin
    erring_d = '0;
    for (int i = Lanes - 1; i >= 0; i--) begin
      if (read_errors_q[i] || write_errors_q[i]) erring_d = lane_t'(i);
    end
  end

  always_ff @(posedge clk_i) begin
    erring_q <= erring_d;
    read_error_q <= read_errors_q != '0;
    write_error_q <= write_errors_q != '0;
    for (int i = 0; i < Lanes; i++) begin
      read_errors_q[i]  <= events_i[i].read_error;
      write_errors_q[i] <= events_i[i].write_error;
    end

    moves_q <= moves_i || retires;
    hangs_q <= running_o && still_q >= patience_i;
    still_q <= moves_q || !running_o ? '0 : still_q + 1'b1;
    retired_o <= start_i ? '0 : retired_o + count_t'(retires);
  end

  // A write's error takes this long to become a fault, so the end waits for it.
  logic [EndCycles-3:0] complete_q;
  logic is_complete;

  assign is_complete = retired_o == length_i && consumed_i;
  assign running_o = state_q != Idle;
  assign ends_o = state_q == End;

  always_comb begin
    state_d = state_q;
    unique case (state_q)
      Idle: if (start_i) state_d = Run;
      Run: if (complete_q[EndCycles-3] || fault_o != FaultNone) state_d = End;
      default: state_d = Idle;
    endcase
  end

  always_ff @(posedge clk_i) state_q <= rst_i ? Idle : state_d;

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      {complete_q, culprit_o} <= '0;
      fault_o <= FaultNone;
    end else begin
      complete_q <= running_o ? $bits(complete_q)'({complete_q, is_complete}) : '0;

      if (fault_o == FaultNone) begin
        if (read_error_q || write_error_q) begin
          fault_o   <= read_error_q ? FaultReadError : FaultWriteError;
          culprit_o <= count_t'(erring_q);
        end else if (ring_i.bad_block || ring_i.bad_credits) begin
          fault_o   <= FaultLinkError;
          culprit_o <= count_t'(ring_i.bad_credits);
        end else if (illegal_i || hangs_q) begin
          fault_o   <= illegal_i ? FaultIllegalInstruction : ring_i.waits ? FaultLinkTimeout : FaultHang;
          culprit_o <= illegal_i ? planned_i : retired_o;
        end
      end
    end
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      WriteErrorComesBeforeTheEnd:
      assert (write_error_q && fault_o == FaultNone -> running_o)
      else $stop;
    end
  end
`endif
endmodule

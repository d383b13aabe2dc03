// Says when a program runs and ends, and keeps its first fault.
module dtrans_supervisor
  import dtrans_hardware_pkg::*;
  import dtrans_isa_pkg::*;
  import dtrans_core_pkg::*;
  import dtrans_lane_pkg::events_t;
(
    input  logic           clk_i,
    input  logic           rst_i,
    input  logic           start_i,
    input  count_t         length_i,
    input  logic    [31:0] patience_i,
    input  logic           retires_i,
    input  logic           consumed_i,       // All that was fetched.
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
  logic [Lanes-1:0] read_errors_q, write_errors_q;
  logic [31:0] still_q;
  logic moves_q, hangs_q, read_error_q, write_error_q;
  lane_t erring_d, erring_q;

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

    moves_q <= moves_i || retires_i;
    hangs_q <= running_o && still_q >= patience_i;
    still_q <= moves_q || !running_o ? '0 : still_q + 1'b1;
    retired_o <= start_i ? '0 : retired_o + count_t'(retires_i);
  end

  // A write's error takes this long to become a fault, and must not come after the end.
  logic [2:0] complete_q;

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      {running_o, ends_o, complete_q, culprit_o} <= '0;
      fault_o <= FaultNone;
    end else begin
      complete_q <= running_o ? {complete_q[1:0], retired_o == length_i && consumed_i} : '0;
      ends_o <= running_o && !ends_o && (complete_q[2] || fault_o != FaultNone);
      running_o <= start_i || (running_o && !ends_o);

      if (fault_o == FaultNone) begin
        if (read_error_q || write_error_q) begin
          fault_o   <= read_error_q ? FaultReadError : FaultWriteError;
          culprit_o <= count_t'(erring_q);
        end else if (illegal_i || hangs_q) begin
          fault_o   <= illegal_i ? FaultIllegalInstruction : FaultHang;
          culprit_o <= illegal_i ? planned_i : retired_o;
        end
      end
    end
  end
endmodule

// The ECP5's MULT18X18D without registers, with its pins joined into buses.
module multiplier (
    input  logic [17:0] A,
    input  logic [17:0] B,
    input  logic        SIGNEDA,
    input  logic        SIGNEDB,
    output logic [35:0] P
);
  assign P = {{18{SIGNEDA && A[17]}}, A} * {{18{SIGNEDB && B[17]}}, B};
endmodule

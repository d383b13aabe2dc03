// The packets between a host and a board. docs/udp.md describes the protocol.
package dtrans_udp_pkg;
  localparam logic [15:0] RequestMagic = 16'h7464;  // "dt"
  localparam logic [15:0] ReplyMagic = 16'h5444;  // "DT"
  localparam logic [7:0] ProtocolVersion = 8'd1;

  localparam int HeaderWords = 5;
  localparam int PayloadWords = 320;  // At most.
  localparam int Window = 8;  // Requests that the board can hold.

  typedef logic [8:0] word_index_t;

  typedef enum logic [7:0] {
    OpcodeQuery,
    OpcodeOpen,
    OpcodeClose,
    OpcodeHeartbeat,
    OpcodeReadRegister,
    OpcodeWriteRegister,
    OpcodeReadMemory,
    OpcodeWriteMemory
  } opcode_e;

  typedef enum logic [3:0] {
    StatusDone,
    StatusEarly,    // A request before it is missing.
    StatusHeld,     // Another session holds the board.
    StatusNotOpen,
    StatusIllegal,
    StatusNoDram
  } status_e;

  typedef struct packed {
    logic [31:0] value;  // A register's value, or a number of bytes.
    logic [31:0] address;
    logic [31:0] number;  // The sequence number.
    logic [31:0] session;
    logic [7:0]  opcode;
    logic [7:0]  version;
    logic [15:0] magic;
  } request_t;

  typedef struct packed {
    logic [31:0] ip;
    logic [15:0] port;
  } peer_t;

  localparam logic [31:0] CrcStart = '1;

  // Ethernet's CRC-32, after four more bytes. A packet ends with its complement.
  function automatic logic [31:0] crc_after(logic [31:0] crc, logic [31:0] word);
    logic [31:0] next;
    next = crc ^ word;
    for (int i = 0; i < 32; i++) next = next >> 1 ^ (next[0] ? 32'hEDB88320 : '0);
    return next;
  endfunction
endpackage

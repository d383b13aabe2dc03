// A whole board in Verilator, behind a UDP port on loopback. Each datagram crosses a simulated
// cable as an Ethernet frame, a byte in each of the core's cycles.
#pragma once

#include <fpga/board_simulation/board.h>

#include <deque>
#include <map>
#include <memory>

#include "base/support/clock.h"
#include "devices/udp/socket.h"
#include "dtrans/board.h"
#include "fpga/backend/sources.h"
#include "fpga/board/ethernet.h"

namespace dtrans::board {

class Simulator {
 public:
  /// Builds the simulator, unless the cache has it.
  Simulator(const backend::Hardware& hardware, const BoardSimulationOptions& options);

  /// Where it listens, as HOST:PORT.
  [[nodiscard]] const std::string& address() const { return address_; }

  /// Runs a few cycles. An idle board first waits for a packet, for up to a tenth of a second.
  void advance();

  /// Straight into the memory model, which takes no cycle.
  void write_dram(std::uint64_t address, std::span<const std::uint8_t> bytes) {
    board_->write_dram(address, bytes.data(), bytes.size());
  }

 private:
  void receive(double seconds);
  void put_on_cable(const Frame& frame);
  void cycle(bool ticks);
  void take_frame(const Frame& frame);
  void print(char character);

  Monitor monitor_;
  std::vector<backend::SourceFile> files_;
  udp::Socket socket_;
  std::string address_;
  std::unique_ptr<Verilated> board_;
  EthernetHost host_;
  std::map<std::uint16_t, sockaddr_in> peers_;  // Keyed by UDP port, which frames carry.

  std::deque<Byte> to_board_;
  Frame from_board_;
  std::string console_line_;
  std::uint64_t quiet_cycles_ = 0;
  Clock::time_point ticked_ = Clock::now();
};

}  // namespace dtrans::board

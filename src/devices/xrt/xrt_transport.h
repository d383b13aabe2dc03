// A card on an AMD board, through XRT. It has run only against a stand-in for the board.
#pragma once

#include <filesystem>
#include <memory>

#include "devices/xrt/board.h"
#include "dtrans/transport.h"

namespace dtrans::xrt {

class XrtTransport final : public Transport {
 public:
  /// Loads XRT, opens the board and programs it.
  XrtTransport(std::size_t index, const std::filesystem::path& xclbin, double deadline_seconds);

  [[nodiscard]] std::optional<double> clock_mhz() const;

  [[nodiscard]] std::optional<double> deadline_seconds() const override { return deadline_; }
  [[nodiscard]] std::optional<BoardHealth> health() const override;
  std::uint32_t read_register(std::size_t offset) override;
  void write_register(std::size_t offset, std::uint32_t value) override;
  std::uint64_t allocate(std::size_t lane, std::size_t bytes) override;
  void write_memory(std::size_t lane, std::size_t line,
                    std::span<const std::uint8_t> bytes) override;
  void read_memory(std::size_t lane, std::size_t line, std::span<std::uint8_t> bytes) override;

 private:
  template <class Call>
  auto attempt(std::string_view deed, const Call& call) const;

  std::size_t index_;
  double deadline_;
  std::unique_ptr<Board> board_;
};

}  // namespace dtrans::xrt

#include "devices/xrt/xrt_transport.h"

#include <dlfcn.h>

#include "base/support/fail.h"
#include "base/support/file.h"
#include "base/support/signature.h"
#include "devices/xrt/sensors.h"
#include "fpga/backend/hardware.h"
#include "fpga/backend/isa.h"

namespace dtrans::xrt {
namespace {

// XRT trusts the length in the header.
void require_xclbin(const std::filesystem::path& path) {
  constexpr std::size_t kLengthOffset = 304;
  const File file(path);
  const std::string start = file.read_start();
  refuse_impostor(start, path, "an xclbin");
  if (!start.starts_with("xclbin2"))
    fail(ErrorKind::bad_input, "{} is not an xclbin", quote_path(path));
  std::uint64_t length = kLengthOffset + sizeof length;
  if (file.size() >= length)
    file.read_at(kLengthOffset, std::as_writable_bytes(std::span(&length, 1)));
  if (length > file.size()) {
    fail(ErrorKind::bad_input, "{} is cut short: it has {} of {} bytes", quote_path(path),
         file.size(), length);
  }
}

// It stays loaded: XRT leaves threads and destructors behind.
OpenBoard load_module() {
  void* const handle = ::dlopen(kModule, RTLD_NOW | RTLD_LOCAL);
  void* const open = handle != nullptr ? ::dlsym(handle, kOpenBoard) : nullptr;
  if (open == nullptr) {
    fail(ErrorKind::not_found,
         "the xrt device needs XRT, and {} from a dtrans that was built with it (on Debian, "
         "libxrt-dev and uuid-dev): {}",
         kModule, ::dlerror());
  }
  return reinterpret_cast<OpenBoard>(open);
}

}  // namespace

template <class Call>
auto XrtTransport::attempt(std::string_view deed, const Call& call) const {
  try {
    return call();
  } catch (const std::exception& error) {
    fail(ErrorKind::device, "XRT cannot {} board {}: {}", deed, index_, error.what());
  }
}

XrtTransport::XrtTransport(std::size_t index, const std::filesystem::path& xclbin,
                           double deadline_seconds)
    : index_(index), deadline_(deadline_seconds) {
  if (xclbin.empty()) fail(ErrorKind::invalid_argument, "the xrt device needs an xclbin");
  require_xclbin(xclbin);
  const OpenBoard open = load_module();
  board_.reset(attempt("open", [&] { return open(static_cast<unsigned>(index)); }));
  attempt(fmt::format("load {} on", quote_path(xclbin)), [&] { board_->load(xclbin); });
}

std::optional<double> XrtTransport::clock_mhz() const {
  const double clock = board_->clock_mhz();
  return clock > 0 ? std::optional(clock) : std::nullopt;
}

std::optional<BoardHealth> XrtTransport::health() const { return read_sensors(*board_); }

// PCIe reads all ones from a board that has gone, and these registers never do.
std::uint32_t XrtTransport::read_register(std::size_t offset) {
  const std::uint32_t value = attempt("read a register of", [&] {
    return board_->read_register(static_cast<std::uint32_t>(offset));
  });
  if (value == ~std::uint32_t{0} &&
      (offset == isa::kControlRegister || offset == isa::kResetRegister))
    fail(ErrorKind::device, "board {} does not answer", index_);
  return value;
}

void XrtTransport::write_register(std::size_t offset, std::uint32_t value) {
  attempt("write a register of",
          [&] { board_->write_register(static_cast<std::uint32_t>(offset), value); });
}

std::uint64_t XrtTransport::allocate(std::size_t lane, std::size_t bytes) {
  const std::uint64_t address = attempt(fmt::format("give lane {} its {} bytes on", lane, bytes),
                                        [&] { return board_->allocate(lane, bytes); });
  if (address % backend::kBaseAlignment != 0)
    fail(ErrorKind::device, "XRT put a buffer at {:#x}, which does not start a page", address);
  return address;
}

void XrtTransport::write_memory(std::size_t lane, std::size_t line,
                                std::span<const std::uint8_t> bytes) {
  attempt("write the memory of", [&] { board_->write(lane, line * kLineBytes, bytes); });
}

void XrtTransport::read_memory(std::size_t lane, std::size_t line, std::span<std::uint8_t> bytes) {
  attempt("read the memory of", [&] { board_->read(lane, line * kLineBytes, bytes); });
}

}  // namespace dtrans::xrt

// Preloaded, this replaces the three classes of XRT that need a board with a Verilated core.
// XRT's own library still parses the xclbin, whose bitstream is a hardware file.
// It refuses what XRT 2.13 refuses, in the same words where they are known.
//
// $STAND_IN_FAULT names a fault, which strikes at the start of program $STAND_IN_PROGRAM.
// $STAND_IN_VERSION is what the `version` register reads.
// $STAND_IN_TRANSCRIPT names a file for all that the host does.
#include <experimental/xrt_ip.h>
#include <fmt/format.h>
#include <xrt/xrt_bo.h>
#include <xrt/xrt_device.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <stdexcept>

#include "base/support/environment.h"
#include "devices/rtl/simulation.h"
#include "fpga/backend/isa.h"

namespace {

using dtrans::first_set;
using dtrans::backend::kLineBytes;

struct Board {
  void start_program() {
    if (std::to_string(programs++) != first_set({"STAND_IN_PROGRAM"})) return;
    fault = first_set({"STAND_IN_FAULT"});
    core->port(1).faults = {.fails_reads = fault == "ecc", .is_silent = fault == "silent memory"};
  }

  std::size_t lane_behind(xrt::memory_group group) const {
    const auto arguments = file.get_ips().at(0).get_args();
    for (std::size_t lane = 0; lane < arguments.size(); ++lane) {
      if (arguments[lane].get_mems().at(0).get_index() == static_cast<int>(group)) return lane;
    }
    throw std::bad_alloc();
  }

  xrt::xclbin file;
  std::unique_ptr<dtrans::rtl::Simulation> core;
  std::size_t programs = 0;
  std::string fault;
  std::ofstream transcript{first_set({"STAND_IN_TRANSCRIPT"})};
};

// Never destroyed, since Verilator's runtime may be gone by then.
Board& board() {
  static auto* const it = new Board;
  return *it;
}

template <class... Args>
void record(fmt::format_string<Args...> format, Args&&... args) {
  if (board().transcript.is_open())
    board().transcript << fmt::format(format, std::forward<Args>(args)...) << '\n' << std::flush;
}

void require_register(std::uint32_t offset) {
  if (offset + sizeof offset > board().file.get_ips().at(0).get_size())
    throw std::out_of_range("Cannot read or write outside kernel register space");
}

}  // namespace

namespace xrt {

device::device(unsigned int didx) {
  if (didx != 0)
    throw std::runtime_error(fmt::format("Could not open device with index '{}'", didx));
}

device::operator xclDeviceHandle() const { return &board(); }

// NOLINTBEGIN(readability-convert-member-functions-to-static): XRT declares them.
uuid device::load_xclbin(const xclbin& xclbin) {
  const axlf* const top = xclbin.get_axlf();
  const axlf_section_header* const bitstream = ::xclbin::get_axlf_section(top, BITSTREAM);
  const auto hardware = dtrans::backend::parse_hardware(
      {reinterpret_cast<const char*>(top) + bitstream->m_sectionOffset, bitstream->m_sectionSize},
      "bitstream");
  board().file = xclbin;
  // Verilator and make must not load this library: under a sanitizer, they could not.
  ::unsetenv("LD_PRELOAD");
  board().core =
      std::make_unique<dtrans::rtl::Simulation>(hardware, dtrans::rtl::SimulationOptions());
  (*board().core).reset();
  return xclbin.get_uuid();
}

// Shaped as in info_memory.cpp and sensor.cpp. A bank without ECC has no such keys.
std::any device::get_info_std(info::device param, const detail::abi& /*version*/) const {
  if (!first_set({"STAND_IN_NO_SENSORS"}).empty()) {
    if (param == info::device::electrical) throw std::runtime_error("No such query request");
    return std::string(R"({"thermals": "", "board": {"memory": {"memories": [{"tag": "DDR"}]}}})");
  }
  const auto bank = [](int corrected) {
    return fmt::format(
        R"({{"extended_info": {{"ecc": {{"error": {{"correctable": {{"count": "{}"}},)"
        R"("uncorrectable": {{"count": "0"}}}}}}}}}})",
        corrected);
  };
  if (param == info::device::memory) {
    return fmt::format(
        R"({{"board": {{"memory": {{"memories": [{}, {{"tag": "PLRAM[0]"}}, {}]}}}}}})", bank(2),
        bank(3));
  }
  if (param == info::device::electrical)
    return std::string(R"({"power_consumption_watts": "41.5"})");
  return std::string(R"({"thermals": [{"temp_C": "0", "is_present": "false"},
      {"temp_C": "61", "is_present": "true"}, {"temp_C": "48", "is_present": "true"}]})");
}

// A name without braces would be taken for a kernel's.
ip::ip(const device& /*device*/, const uuid& xclbin_id, const std::string& name) {
  std::string wanted = board().file.get_ips().at(0).get_name() + "}";
  wanted.insert(wanted.find(':') + 1, "{");
  if (xclbin_id != board().file.get_uuid() || name != wanted)
    throw std::runtime_error("No IP matching '" + name + "'");
}

void ip::write_register(std::uint32_t offset, std::uint32_t data) {
  require_register(offset);
  record("set {} {}", offset, data);
  if (offset == dtrans::isa::kControlRegister) board().start_program();
  if (offset == dtrans::isa::kResetRegister && board().fault == "ecc")
    board().core->port(1).faults.fails_reads = false;
  const bool is_patience = offset == dtrans::isa::kPatienceRegister;
  board().core->write_register(offset, is_patience ? 5000 : data);
}

// Time passes only while the host looks.
std::uint32_t ip::read_register(std::uint32_t offset) const {
  require_register(offset);
  record("get {}", offset);
  if (const std::string version = first_set({"STAND_IN_VERSION"});
      offset == dtrans::isa::kVersionRegister && !version.empty())
    return static_cast<std::uint32_t>(std::stoul(version));
  if (board().fault == "gone") return ~std::uint32_t{0};
  if (board().fault == "stopped clock") return offset == dtrans::isa::kRetiredRegister ? 3 : 1;
  board().core->pause();
  return board().core->read_register(offset);
}
// NOLINTEND(readability-convert-member-functions-to-static)

class bo_impl {
 public:
  std::span<std::uint8_t> range(std::size_t size, std::size_t offset) {
    if (size + offset > host.size()) throw std::runtime_error("attempting to go past buffer size");
    return std::span(host).subspan(offset, size);
  }

  std::size_t lane = 0;
  std::uint64_t address = 0;
  std::vector<std::uint8_t> host;
};

bo::bo(xclDeviceHandle /*device*/, std::size_t size, flags /*flags*/, memory_group grp)
    : handle(std::make_shared<bo_impl>()) {
  handle->lane = board().lane_behind(grp);
  handle->address = board().core->allocate(handle->lane, size);
  handle->host.resize(size, 0xA5);
}

std::uint64_t bo::address() const { return handle->address; }

void bo::write(const void* src, std::size_t size, std::size_t seek) {
  std::memcpy(handle->range(size, seek).data(), src, size);
}

void bo::read(void* dst, std::size_t size, std::size_t skip) {
  std::memcpy(dst, handle->range(size, skip).data(), size);
}

void bo::sync(xclBOSyncDirection dir, std::size_t sz, std::size_t offset) {
  const std::span<std::uint8_t> bytes = handle->range(sz, offset);
  const bool writes = dir == XCL_BO_SYNC_BO_TO_DEVICE;
  if (writes) {
    board().core->write_memory(handle->lane, offset / kLineBytes, bytes);
  } else {
    board().core->read_memory(handle->lane, offset / kLineBytes, bytes);
    if (board().fault == "stuck bit" && handle->lane == 1) bytes[0] ^= 1;
  }
  record("{} {} {} {:02x}", writes ? "write" : "read", handle->lane, handle->address + offset,
         fmt::join(bytes, ""));
}

}  // namespace xrt

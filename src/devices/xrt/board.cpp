// Every call that dtrans makes to XRT. The comments say what XRT 2.13's source does with them.
#include "devices/xrt/board.h"

#if __has_include(<xrt/experimental/xrt_ip.h>) && !__has_include(<experimental/xrt_ip.h>)
#include <xrt/experimental/xrt_ip.h>
#else
#include <experimental/xrt_ip.h>
#endif
#include <xrt/xrt_bo.h>
#include <xrt/xrt_device.h>

// XRT 2026.1 deprecates load_xclbin, and Debian's 2.13 has nothing else.
#if __has_include(<xrt/xrt_hw_context.h>)
#include <xrt/xrt_hw_context.h>
#define DTRANS_HAS_HW_CONTEXT
#endif

#include <map>
#include <stdexcept>

#include "fpga/backend/kernel.h"

namespace dtrans::xrt {
namespace {

using backend::kComputeUnit;
using backend::kKernel;

class XrtBoard final : public Board {
 public:
  explicit XrtBoard(unsigned index) : device_(index) {}

  // The two classes spell a name differently, and get_ip returns nothing for one it lacks.
  // xrt::ip opens an exclusive context, unless xrt.ini says rw_shared.
  void load(const std::string& xclbin) override {
    file_ = ::xrt::xclbin(xclbin);
    layout_ = file_.get_ip(fmt::format("{}:{}", kKernel, kComputeUnit));
    if (!layout_) throw std::runtime_error(fmt::format("it holds no {}", kKernel));
    const std::string name = fmt::format("{}:{{{}}}", kKernel, kComputeUnit);
#ifdef DTRANS_HAS_HW_CONTEXT
    context_ = ::xrt::hw_context(device_, device_.register_xclbin(file_),
                                 ::xrt::hw_context::access_mode::exclusive);
    core_ = ::xrt::ip(context_, name);
#else
    core_ = ::xrt::ip(device_, device_.load_xclbin(file_), name);
#endif
  }

  // A Zynq's xclbin may have no such section, and then XRT throws.
  [[nodiscard]] double clock_mhz() const override {
    const clock_freq_topology* clocks = nullptr;
    try {
      clocks = file_.get_axlf_section<const clock_freq_topology*>(CLOCK_FREQ_TOPOLOGY);
    } catch (const std::runtime_error&) {
      return 0;
    }
    if (clocks == nullptr) return 0;
    for (const clock_freq& clock : std::span(&clocks->m_clock_freq[0], clocks->m_count)) {
      if (clock.m_type == CT_DATA) return clock.m_freq_Mhz;
    }
    return 0;
  }

  std::uint32_t read_register(std::uint32_t offset) override { return core_.read_register(offset); }
  void write_register(std::uint32_t offset, std::uint32_t value) override {
    core_.write_register(offset, value);
  }

  // The old buffer goes first, or the channel might not hold both.
  std::uint64_t allocate(std::size_t lane, std::size_t bytes) override {
    const auto memories = layout_.get_arg(static_cast<std::int32_t>(lane)).get_mems();
    if (memories.empty()) throw std::runtime_error("its port is linked to no memory");
    buffers_.erase(lane);
    const auto group = static_cast<::xrt::memory_group>(memories.back().get_index());
    return buffers_.try_emplace(lane, owner(), bytes, group).first->second.address();
  }

  // write and read reach only the buffer's copy in the host; sync moves that range.
  void write(std::size_t lane, std::size_t offset, std::span<const std::uint8_t> bytes) override {
    ::xrt::bo& buffer = buffers_.at(lane);
    buffer.write(bytes.data(), bytes.size(), offset);
    buffer.sync(XCL_BO_SYNC_BO_TO_DEVICE, bytes.size(), offset);
  }

  void read(std::size_t lane, std::size_t offset, std::span<std::uint8_t> bytes) override {
    ::xrt::bo& buffer = buffers_.at(lane);
    buffer.sync(XCL_BO_SYNC_BO_FROM_DEVICE, bytes.size(), offset);
    buffer.read(bytes.data(), bytes.size(), offset);
  }

  [[nodiscard]] std::string report(Report which) const override {
    using Info = ::xrt::info::device;
    if (which == Report::memory) return device_.get_info<Info::memory>();
    if (which == Report::thermal) return device_.get_info<Info::thermal>();
    return device_.get_info<Info::electrical>();
  }

 private:
#ifdef DTRANS_HAS_HW_CONTEXT
  [[nodiscard]] const ::xrt::hw_context& owner() const { return context_; }
#else
  [[nodiscard]] const ::xrt::device& owner() const { return device_; }
#endif

  ::xrt::device device_;
  ::xrt::xclbin file_;
  ::xrt::xclbin::ip layout_;
#ifdef DTRANS_HAS_HW_CONTEXT
  ::xrt::hw_context context_;
#endif
  ::xrt::ip core_;
  std::map<std::size_t, ::xrt::bo> buffers_;
};

}  // namespace
}  // namespace dtrans::xrt

extern "C" __attribute__((visibility("default"))) dtrans::xrt::Board* dtrans_open_board(
    unsigned index) {
  return new dtrans::xrt::XrtBoard(index);
}

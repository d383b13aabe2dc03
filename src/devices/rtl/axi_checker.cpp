#include "devices/rtl/axi_checker.h"

#include <algorithm>
#include <utility>

#include "base/support/fail.h"

namespace dtrans::rtl {
namespace {

constexpr std::uint64_t kBoundary = 4096;
constexpr unsigned kIncrementing = 1;

void require_of_control(bool holds, const char* rule) {
  if (!holds)
    fail(ErrorKind::device, "the core broke the AXI protocol on its control port: {}", rule);
}

}  // namespace

void MemoryPortChecker::require(bool holds, const char* channel, const char* rule) const {
  if (holds) return;
  fail(ErrorKind::device, "the core broke the AXI protocol on lane {}'s {} channel: {}", lane_,
       channel, rule);
}

void MemoryPortChecker::check_address(const char* channel, const AddressPins& pins,
                                      Address& last) const {
  const bool is_valid = pins.valid[lane_] != 0;
  require(is_valid || !last.waits, channel, "valid fell before ready");
  if (!is_valid) return;

  const Address now{pins.ready[lane_] == 0, pins.address[lane_], pins.shape[lane_]};
  require(!last.waits || (now.address == last.address && now.shape == last.shape), channel,
          "a burst changed while it waited");
  require(now.shape >> 11 == kIncrementing, channel, "a burst is not INCR");
  require(std::size_t{1} << (now.shape >> 8 & 7) == beat_bytes_, channel,
          "a burst is not full width");
  require(now.address % beat_bytes_ == 0, channel, "a burst is not aligned");
  require(now.address % kBoundary + beats_of(now.shape) * beat_bytes_ <= kBoundary, channel,
          "a burst crosses 4 KiB");
  last = now;
}

void MemoryPortChecker::check_data() {
  const bool is_valid = pins_.w_valid[lane_] != 0;
  require(is_valid || !w_waits_, "W", "valid fell before ready");
  if (!is_valid) return;

  const std::uint8_t* const data = pins_.w_data + lane_ * beat_bytes_;
  require(!w_waits_ || (std::equal(data, data + beat_bytes_, w_data_.begin()) &&
                        w_strobe_ == pins_.w_strobe[lane_] && w_last_ == pins_.w_last[lane_]),
          "W", "a beat changed while it waited");
  std::copy_n(data, beat_bytes_, w_data_.begin());
  w_strobe_ = pins_.w_strobe[lane_];
  w_last_ = pins_.w_last[lane_];
  w_waits_ = pins_.w_ready[lane_] == 0;
  if (w_waits_) return;

  ++beats_;
  if (w_last_ != 0) sent_.push_back(std::exchange(beats_, 0));
}

void MemoryPortChecker::check() {
  check_address("AR", pins_.ar, ar_);
  check_address("AW", pins_.aw, aw_);
  check_data();
  if (pins_.aw.valid[lane_] != 0 && !aw_.waits) announced_.push_back(beats_of(aw_.shape));
  if (announced_.empty()) return;

  require(sent_.empty() ? beats_ < announced_.front() : sent_.front() == announced_.front(), "W",
          "last is not on a burst's last beat");
  if (sent_.empty()) return;
  sent_.pop_front();
  announced_.pop_front();
}

void MemoryPortChecker::check_in_reset() {
  ar_.waits = aw_.waits = w_waits_ = false;
  announced_.clear();
  sent_.clear();
  beats_ = 0;
  require(pins_.ar.valid[lane_] == 0, "AR", "valid is high in reset");
  require(pins_.aw.valid[lane_] == 0, "AW", "valid is high in reset");
  require(pins_.w_valid[lane_] == 0, "W", "valid is high in reset");
}

void ControlPortChecker::check() {
  const bool b_valid = *pins_.b_valid != 0;
  const bool r_valid = *pins_.r_valid != 0;
  require_of_control(!b_valid || (addresses_ > 0 && words_ > 0), "B answers no write");
  require_of_control(!r_valid || reads_ > 0, "R answers no read");
  require_of_control(!b_waits_ || (b_valid && *pins_.b_response == b_response_),
                     "B changed while it waited");
  require_of_control(
      !r_waits_ || (r_valid && *pins_.r_response == r_response_ && *pins_.r_data == r_data_),
      "R changed while it waited");

  b_waits_ = b_valid && *pins_.b_ready == 0;
  r_waits_ = r_valid && *pins_.r_ready == 0;
  b_response_ = *pins_.b_response;
  r_response_ = *pins_.r_response;
  r_data_ = *pins_.r_data;

  const int answers_write = *pins_.b_valid & *pins_.b_ready;
  addresses_ += (*pins_.aw_valid & *pins_.aw_ready) - answers_write;
  words_ += (*pins_.w_valid & *pins_.w_ready) - answers_write;
  reads_ += (*pins_.ar_valid & *pins_.ar_ready) - (*pins_.r_valid & *pins_.r_ready);
}

void ControlPortChecker::check_in_reset() {
  addresses_ = words_ = reads_ = 0;
  b_waits_ = r_waits_ = false;
  require_of_control(*pins_.b_valid == 0 && *pins_.r_valid == 0, "valid is high in reset");
}

}  // namespace dtrans::rtl

#include "devices/rtl/memory_port.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/support/fail.h"
#include "devices/rtl/axi_checker.h"

namespace dtrans::rtl {
namespace {

using backend::kLineBytes;
using timing::Access;

constexpr std::size_t kNarrowestBeat = 8;
constexpr std::size_t kPrefetchedBytes = 128;

constexpr Pin kOkay = 0;
constexpr Pin kSlaveError = 2;
constexpr Pin kDecodeError = 3;

// Just below 4 GiB, so that addresses carry into their upper half.
constexpr std::uint64_t kFirstBase = 0xFFFF'0000;

}  // namespace

MemoryPort::MemoryPort(const MemoryPins& pins, std::size_t lane, const backend::Hardware& hardware,
                       timing::Channel& channel, Stalls& stalls)
    : pins_(pins),
      lane_(lane),
      beat_bytes_(hardware.beat_bytes),
      outstanding_(hardware.memory.outstanding_bursts),
      channel_(channel),
      beat_ns_(channel.transfer_ns(hardware.beat_bytes)),
      stalls_(stalls),
      base_(kFirstBase + lane * hardware.lane_bytes()) {}

std::uint64_t MemoryPort::allocate(std::size_t bytes) {
  copy_reads_of(0, bytes_);
  contents_ = Pages(bytes, "the simulated card's memory");
  bytes_ = bytes;
  is_written_.assign(bytes / kLineBytes, false);
  return base_;
}

void MemoryPort::require_within(std::size_t offset, std::size_t bytes) const {
  if (offset + bytes <= bytes_) return;
  fail(ErrorKind::device, "bytes {} to {} are outside lane {}'s {}", offset, offset + bytes, lane_,
       bytes_);
}

void MemoryPort::write(std::size_t offset, std::span<const std::uint8_t> bytes) {
  require_within(offset, bytes.size());
  copy_reads_of(offset, bytes.size());
  std::ranges::copy(bytes, contents_.at<std::uint8_t>(offset));
  std::fill_n(is_written_.begin() + static_cast<std::ptrdiff_t>(offset / kLineBytes),
              bytes.size() / kLineBytes, true);
}

void MemoryPort::require_written(std::size_t offset, std::size_t bytes) const {
  for (std::size_t at = offset; at < offset + bytes; at += kLineBytes) {
    if (is_written_[at / kLineBytes]) continue;
    fail(ErrorKind::device,
         "line {} of lane {} was read before it was written, which can hang a card",
         at / kLineBytes, lane_);
  }
}

void MemoryPort::read(std::size_t offset, std::span<std::uint8_t> bytes) const {
  require_within(offset, bytes.size());
  require_written(offset, bytes.size());
  std::copy_n(contents_.at<std::uint8_t>(offset), bytes.size(), bytes.begin());
}

// A read gives what memory held when it was asked for, so this comes before every change.
void MemoryPort::copy_reads_of(std::size_t offset, std::size_t bytes) {
  const std::uint8_t* const first = contents_.at<std::uint8_t>(offset);
  for (Read& read : reads_) {
    const std::uint8_t* const end = read.next + read.beats_left * beat_bytes_;
    if (!read.copy.empty() || end <= first || read.next >= first + bytes) continue;
    read.copy.assign(read.next, end);
    read.next = read.copy.data();
  }
}

Pin MemoryPort::response_to(std::uint64_t address, std::size_t bytes, bool fails) const {
  if (address < base_ || address - base_ + bytes > bytes_) return kDecodeError;
  return fails ? kSlaveError : kOkay;
}

void MemoryPort::prefetch() const {
  if (reads_.empty()) return;
  const std::uint8_t* const next = reads_.front().next;
  __builtin_prefetch(next);
  __builtin_prefetch(next + kPrefetchedBytes);
}

void MemoryPort::exchange(double now_ns) {
  deliver_read(now_ns);
  accept_read(now_ns);
  answer_write(now_ns);
  accept_write(now_ns);
}

void MemoryPort::accept_read(double now_ns) {
  const bool is_ready = !stalls_.holds(ar_stall_) && reads_.size() < outstanding_;
  pins_.ar.ready[lane_] = static_cast<Pin>(is_ready);
  if (!is_ready || pins_.ar.valid[lane_] == 0) return;

  const std::uint64_t address = pins_.ar.address[lane_];
  const std::size_t beats = beats_of(pins_.ar.shape[lane_]);
  const std::size_t bytes = beats * beat_bytes_;
  const Pin response = response_to(address, bytes, faults.fails_reads);
  if (response == kOkay) require_written(address - base_, bytes);
  traffic.read_bytes += bytes;
  const double start_ns = channel_.serve(now_ns, Access::read, address, bytes);
  Read& read = reads_.emplace_back(Read{start_ns + beat_ns_, beats, response, nullptr, {}});
  if (response != kOkay) read.copy.resize(bytes);
  read.next = response == kOkay ? contents_.at<std::uint8_t>(address - base_) : read.copy.data();
}

void MemoryPort::deliver_read(double now_ns) {
  if (!offers_beat_ && !stalls_.holds(r_stall_) && !reads_.empty() &&
      reads_.front().next_ns <= now_ns + timing::kSlackNs && !faults.is_silent) {
    const Read& read = reads_.front();
    for (std::size_t at = 0; at < beat_bytes_; at += kNarrowestBeat) {
      std::memcpy(pins_.r_data + lane_ * beat_bytes_ + at, read.next + at, kNarrowestBeat);
    }
    pins_.r_last[lane_] = static_cast<Pin>(read.beats_left == 1);
    pins_.r_response[lane_] = read.response;
    offers_beat_ = true;
  }
  pins_.r_valid[lane_] = static_cast<Pin>(offers_beat_);
  if (!offers_beat_ || pins_.r_ready[lane_] == 0) return;

  offers_beat_ = false;
  Read& read = reads_.front();
  read.next_ns += beat_ns_;
  read.next += beat_bytes_;
  if (--read.beats_left == 0) reads_.pop_front();
}

void MemoryPort::accept_write(double now_ns) {
  const bool has_room = writes_.size() < outstanding_;
  pins_.aw.ready[lane_] = static_cast<Pin>(!stalls_.holds(aw_stall_) && has_room && !address_);
  pins_.w_ready[lane_] = static_cast<Pin>(!stalls_.holds(w_stall_) && has_room && !beat_);

  if ((pins_.aw.valid[lane_] & pins_.aw.ready[lane_]) != 0) {
    if (beats_of(pins_.aw.shape[lane_]) != 1)
      fail(ErrorKind::unsupported, "the simulated memory takes only writes of one beat");
    address_ = pins_.aw.address[lane_];
  }
  if ((pins_.w_valid[lane_] & pins_.w_ready[lane_]) != 0) {
    beat_ = Beat{pins_.w_strobe[lane_], {}};
    std::copy_n(pins_.w_data + lane_ * beat_bytes_, beat_bytes_, beat_->data.begin());
  }
  if (!address_ || !beat_) return;

  const bool is_whole = static_cast<std::size_t>(std::popcount(beat_->strobe)) == beat_bytes_;
  const double start_ns = channel_.serve(now_ns, is_whole ? Access::write : Access::partial_write,
                                         *address_, beat_bytes_);
  writes_.push_back({start_ns + beat_ns_, *address_, *beat_});
  traffic.written_bytes += beat_bytes_;
  address_.reset();
  beat_.reset();
}

void MemoryPort::answer_write(double now_ns) {
  if (!offers_answer_ && !stalls_.holds(b_stall_) && !writes_.empty() &&
      writes_.front().answer_ns <= now_ns + timing::kSlackNs && !faults.is_silent) {
    const auto& [answer_ns, address, beat] = writes_.front();
    const std::uint64_t end = traffic.written_bytes - (writes_.size() - 1) * beat_bytes_;
    pins_.b_response[lane_] =
        response_to(address, beat_bytes_, faults.fails_writes || faults.failing_write_end == end);
    if (pins_.b_response[lane_] == kOkay) {
      copy_reads_of(address - base_, beat_bytes_);
      for (std::size_t i = 0; i < beat_bytes_; ++i) {
        if ((beat.strobe >> i & 1) != 0)
          *contents_.at<std::uint8_t>(address - base_ + i) = beat.data[i];
      }
      is_written_[(address - base_) / kLineBytes] = true;
    }
    offers_answer_ = true;
  }
  pins_.b_valid[lane_] = static_cast<Pin>(offers_answer_);
  if (!offers_answer_ || pins_.b_ready[lane_] == 0) return;
  offers_answer_ = false;
  writes_.pop_front();
}

void MemoryPort::reset() {
  reads_.clear();
  address_.reset();
  beat_.reset();
  writes_.clear();
  offers_beat_ = offers_answer_ = false;
  faults = {};
  for (Pin* const pins :
       {pins_.ar.ready, pins_.r_valid, pins_.aw.ready, pins_.w_ready, pins_.b_valid})
    pins[lane_] = 0;
}

}  // namespace dtrans::rtl

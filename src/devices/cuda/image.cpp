#include "devices/cuda/image.h"

#include <algorithm>
#include <cstring>

#include "base/support/counting.h"
#include "base/support/fail.h"
#include "base/support/thread_pool.h"

namespace dtrans::cuda {
namespace {

using compiler::Matmul;
using compiler::Program;
using compiler::Region;

constexpr std::size_t kLine = kStrip * sizeof(Quad);
// Holds a band of the longest row in f32.
constexpr std::size_t kStagingBytes = numerics::kLongestRow * numerics::kBlock * sizeof(float);

struct Constant {
  Region region;
  const Matmul* matrix = nullptr;  // If these are its weights.
};

std::vector<Constant> constants_of(const Program& program) {
  std::vector<Constant> constants;
  constants.reserve(program.rope_tables.size() + program.operations.size());
  for (const compiler::RopeTable& table : program.rope_tables) constants.push_back({table.angles});
  for (const compiler::Operation& operation : program.operations) {
    const Matmul* const matmul = operation.matmul();
    for (const Region& region : compiler::regions_of(operation)) {
      const bool is_matrix = matmul != nullptr && region.offset == matmul->weights.offset;
      constants.push_back({region, is_matrix ? matmul : nullptr});
    }
  }
  return constants;
}

// `Unit` is what a step holds for one output. `flip` takes the offset off integers.
template <class Unit>
void band_to_strips(const Unit* band, std::size_t steps, Unit flip, Unit* strips) {
  constexpr std::size_t kInQuad = sizeof(Quad) / sizeof(Unit);
  for (std::size_t first = 0; first < steps; first += kInQuad) {
    for (std::size_t output = 0; output < numerics::kBlock; ++output) {
      Unit* const quad =
          strips + (output / kStrip * steps + first) * kStrip + output % kStrip * kInQuad;
      for (std::size_t i = 0; i < kInQuad; ++i)
        quad[i] = band[(first + i) * numerics::kBlock + output] ^ flip;
    }
  }
}

void convert_band(DType dtype, std::size_t inputs, const std::byte* band, std::byte* strips) {
  const std::size_t steps = inputs / compiler::step_inputs(dtype);
  if (dtype == DType::f16) {
    band_to_strips(reinterpret_cast<const std::uint16_t*>(band), steps, std::uint16_t{0},
                   reinterpret_cast<std::uint16_t*>(strips));
    return;
  }
  const std::uint32_t offsets = dtype == DType::int4 ? 0x88888888 : 0x80808080;
  band_to_strips(reinterpret_cast<const std::uint32_t*>(band), steps,
                 is_integer(dtype) ? offsets : 0, reinterpret_cast<std::uint32_t*>(strips));
}

// Fills the GPU's memory from its start, through two pinned buffers in turn.
class Uploader {
 public:
  Uploader(std::byte* target, std::size_t total)
      : target_(target), size_(std::min(total, kStagingBytes)), staging_(2 * size_) {}

  [[nodiscard]] std::size_t offset() const { return sent_ + held_; }

  /// Room for as many of `count` runs of `bytes` as fit at once. The caller fills it.
  std::span<std::byte> take(std::size_t bytes, std::size_t count) {
    if (held_ + bytes > size_) send();
    const std::span room(current() + held_, std::min(count, (size_ - held_) / bytes) * bytes);
    held_ += room.size();
    return room;
  }

  /// Pads it to whole lines.
  void add(std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
      const std::span<std::byte> room = take(kLine, divide_up(bytes.size(), kLine));
      const std::size_t count = std::min(room.size(), bytes.size());
      std::memcpy(room.data(), bytes.data(), count);
      std::ranges::fill(room.subspan(count), std::byte{});
      bytes = bytes.subspan(count);
    }
  }

  void finish() {
    send();
    copied_[1 - turn_].wait();
  }

 private:
  [[nodiscard]] std::byte* current() const { return staging_.data() + turn_ * size_; }

  void send() {
    stream_.upload(target_ + sent_, current(), held_);
    copied_[turn_].record(stream_);
    sent_ += std::exchange(held_, 0);
    turn_ = 1 - turn_;
    copied_[turn_].wait();
  }

  std::byte* target_;
  std::size_t size_;
  std::size_t sent_ = 0;
  std::size_t held_ = 0;
  std::size_t turn_ = 0;
  PinnedBuffer<std::byte> staging_;
  std::array<Event, 2> copied_;
  Stream stream_;
};

void add_matrix(const Program& program, const Matmul& matrix, Uploader& uploader,
                ThreadPool& pool) {
  const std::size_t bands = matrix.outputs / numerics::kBlock;
  const std::size_t bytes = matrix.weights.bytes / bands;
  for (std::size_t first = 0; first < bands;) {
    const std::span<std::byte> room = uploader.take(bytes, bands - first);
    pool.for_each(room.size() / bytes, [&](std::size_t band) {
      convert_band(program.dtype, matrix.inputs,
                   program.at<std::byte>(matrix.weights) + (first + band) * bytes,
                   &room[band * bytes]);
    });
    first += room.size() / bytes;
  }
}

}  // namespace

std::size_t Image::bytes_for(const Program& program) {
  std::size_t bytes = round_up(sizeof(Tables), kLine);
  for (const Constant& it : constants_of(program)) bytes += round_up(it.region.bytes, kLine);
  return bytes;
}

Image::Image(const Program& program, std::size_t threads, const Monitor& monitor)
    : memory_(bytes_for(program)) {
  const std::size_t total = bytes_for(program);
  ThreadPool pool(threads);
  Uploader uploader(memory_.data(), total);
  const Tables tables{numerics::kReciprocal, numerics::kInverseRoot, numerics::kSoftmaxPowers,
                      numerics::kGelu, numerics::kSilu};
  uploader.add(std::as_bytes(std::span(&tables, 1)));
  for (const auto& [region, matrix] : constants_of(program)) {
    throw_if_cancelled(monitor);
    offsets_[region.offset] = uploader.offset();
    if (matrix != nullptr) {
      add_matrix(program, *matrix, uploader, pool);
    } else {
      uploader.add({program.at<std::byte>(region), region.bytes});
    }
    report(monitor, {"uploading", uploader.offset(), total});
  }
  uploader.finish();
}

}  // namespace dtrans::cuda

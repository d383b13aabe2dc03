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

constexpr std::size_t kLine = 128;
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

// Where each step of a strip's fragments is in a tile of the program's, in bytes.
std::vector<std::uint16_t> places_of_steps(DType dtype) {
  const std::size_t step = compiler::step_inputs(dtype);
  const std::size_t in_word = 32 / compiler::weight_bits(dtype);
  const std::size_t in_quad = kBlock / quads_in_block(compiler::operand_dtype(dtype));
  std::vector<std::uint16_t> places;
  for (std::size_t first = 0; first < kStrip * numerics::kBlock; first += step) {
    const std::size_t word = first / in_word;
    const std::size_t lane = word / 4 % kWarp;
    const std::size_t own_word = word / 4 / kWarp * 4 + word % 4;
    const std::size_t own_input = own_word / 2 * in_word + first % in_word;
    const std::size_t quad = own_input / in_quad * kOutputLanes + lane % kOutputLanes;
    places.push_back(static_cast<std::uint16_t>(
        compiler::place_in_band(dtype, lane / kOutputLanes + own_word % 2 * kStrip / 2,
                                quad * in_quad + own_input % in_quad)));
  }
  return places;
}

// `Step` is what a step holds for one output. `flip` takes the offset off integers.
template <class Step>
void band_to_strips(std::span<const std::uint16_t> places, std::size_t blocks,
                    const std::byte* band, Step flip, Step* strips) {
  constexpr std::size_t kStrips = kBlock / kStrip;
  for (std::size_t block = 0; block < blocks; ++block) {
    const std::byte* const tile = band + block * kStrips * places.size() * sizeof(Step);
    for (std::size_t strip = 0; strip < kStrips; ++strip) {
      const std::byte* const from = tile + strip * kStrip * sizeof(Step);
      Step* to = strips + (strip * blocks + block) * places.size();
      for (const std::size_t place : places)
        *to++ = *reinterpret_cast<const Step*>(from + place) ^ flip;
    }
  }
}

void convert_band(DType dtype, std::span<const std::uint16_t> places, std::size_t blocks,
                  const std::byte* band, std::byte* strips) {
  if (dtype == DType::f16) {
    band_to_strips(places, blocks, band, std::uint16_t{0},
                   reinterpret_cast<std::uint16_t*>(strips));
    return;
  }
  const std::uint32_t offsets = dtype == DType::int4 ? 0x88888888 : 0x80808080;
  band_to_strips(places, blocks, band, is_integer(dtype) ? offsets : 0,
                 reinterpret_cast<std::uint32_t*>(strips));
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

std::size_t bytes_of(const Program& program, const Matmul& matrix) {
  return compiler::bytes_of(program.whole_dtype(matrix), matrix.outputs * matrix.inputs);
}

// A band of any width, as int8 lays it out.
std::vector<std::byte> widened(const Program& program, const Matmul& matrix, std::size_t band) {
  std::vector<std::byte> tiles(numerics::kBlock * matrix.inputs);
  std::vector<std::int8_t> row(matrix.inputs);
  std::vector<std::uint8_t> stored(matrix.inputs);
  for (std::size_t output = 0; output < numerics::kBlock; ++output) {
    program.weights_of(matrix).read_row(band * numerics::kBlock + output, row);
    std::ranges::transform(row, stored.begin(), compiler::to_stored);
    compiler::Weights{DType::int8, tiles.data()}.write_row(output, stored);
  }
  return tiles;
}

void add_matrix(const Program& program, const Matmul& matrix, Uploader& uploader,
                ThreadPool& pool) {
  const std::size_t bands = matrix.outputs / numerics::kBlock;
  const std::size_t bytes = bytes_of(program, matrix) / bands;
  const DType dtype = program.whole_dtype(matrix);
  const std::vector<std::uint16_t> places = places_of_steps(dtype);
  for (std::size_t first = 0; first < bands;) {
    const std::span<std::byte> room = uploader.take(bytes, bands - first);
    pool.for_each(room.size() / bytes, [&](std::size_t band) {
      std::vector<std::byte> wide;
      if (!matrix.bands.empty()) wide = widened(program, matrix, first + band);
      convert_band(dtype, places, numerics::blocks_in(matrix.inputs),
                   wide.empty() ? program.at<std::byte>(matrix.weights) + (first + band) * bytes
                                : wide.data(),
                   &room[band * bytes]);
    });
    first += room.size() / bytes;
  }
}

}  // namespace

std::size_t Image::bytes_for(const Program& program) {
  std::size_t bytes = round_up(sizeof(Tables), kLine);
  for (const auto& [region, matrix] : constants_of(program))
    bytes += round_up(matrix != nullptr ? bytes_of(program, *matrix) : region.bytes, kLine);
  return bytes;
}

Image::Image(const Program& program, std::size_t threads, const Monitor& monitor)
    : memory_(bytes_for(program)) {
  const std::size_t total = bytes_for(program);
  ThreadPool pool(threads);
  Uploader uploader(memory_.data(), total);
  const Tables tables{numerics::kReciprocal, numerics::kInverseRoot, numerics::kSoftmaxPowers,
                      numerics::kGelu,       numerics::kSilu,        numerics::kErfGelu,
                      numerics::kTanh,       numerics::kExp2Series,  numerics::kLogSeries};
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

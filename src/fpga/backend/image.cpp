#include "fpga/backend/image.h"

#include <algorithm>
#include <cstring>

#include "compiler/ir/layout.h"

namespace dtrans::backend {
namespace {

using compiler::Epilogue;
using compiler::Matmul;
using numerics::kBlock;

// The constants of one output. Adding minus zero changes nothing, not even the sign of a zero.
struct Entry {
  float scale = 0;
  float bias = -0.0F;
  float gain = 0;
  std::int32_t value = 0;  // Only its low byte counts.
};
static_assert(sizeof(Entry) * kTableEntries == kLineBytes);

template <class EntryOf>
Bytes tables(std::size_t outputs, std::size_t lane, std::size_t lanes, const EntryOf& entry_of) {
  Bytes bytes(divide_up(outputs / lanes, kTableEntries) * kLineBytes);
  for (std::size_t index = 0; index < outputs / lanes; ++index) {
    const Entry entry = entry_of(index * lanes + lane);
    std::memcpy(&bytes[index * sizeof entry], &entry, sizeof entry);
  }
  return bytes;
}

// Writes a stream. A word is a beat of one output's weights and a beat of the next one's; in int4,
// two such words share one, the first in the low halves of its bytes.
class StreamWriter {
 public:
  StreamWriter(std::uint8_t* start, std::size_t beat_bytes, DType dtype)
      : word_(start), beat_bytes_(beat_bytes), packs_(dtype == DType::int4) {}

  // Eight pairs of outputs lie between two tables, so those start on a whole word.
  void add_table(const std::uint8_t* line) { word_ = std::copy_n(line, kLineBytes, word_); }

  void add_pair(std::span<const std::int8_t> even, std::span<const std::int8_t> odd) {
    for (std::size_t input = 0; input < even.size(); input += beat_bytes_) {
      const int shift = packs_ && !is_half_full_ ? 4 : 0;
      add_beat(even.subspan(input, beat_bytes_), shift, word_);
      add_beat(odd.subspan(input, beat_bytes_), shift, word_ + beat_bytes_);
      is_half_full_ = shift != 0;
      if (!is_half_full_) word_ += 2 * beat_bytes_;
    }
  }

 private:
  static void add_beat(std::span<const std::int8_t> weights, int shift, std::uint8_t* out) {
    for (std::size_t i = 0; i < weights.size(); ++i)
      out[i] |= static_cast<std::uint8_t>(static_cast<std::uint8_t>(weights[i]) >> shift);
  }

  std::uint8_t* word_;
  std::size_t beat_bytes_;
  bool packs_;
  bool is_half_full_ = false;
};

}  // namespace

const float* Image::next_gain(std::size_t operation) const {
  for (; operation < program_.operations.size(); ++operation) {
    const auto* const matmul = program_.operations.at(operation).matmul();
    if (matmul != nullptr && matmul->prologue) return program_.at<float>(matmul->gain());
  }
  return nullptr;
}

Bytes Image::stream(const Stream& stream, std::size_t lane) const {
  const auto& matmul = std::get<Matmul>(program_.operations[stream.operation].kind);
  const bool is_gated = matmul.epilogue == Epilogue::swiglu;
  const std::size_t outputs = stream.blocks * kBlock * (is_gated ? 2 : 1);
  const float* const scales = program_.at<float>(matmul.scales);
  const float* const biases = program_.at<float>(matmul.bias);
  const float* const gains =
      matmul.epilogue == Epilogue::add_residual ? next_gain(stream.operation + 1) : nullptr;

  // The core takes a block of gates and then its block of outputs; the program alternates them.
  const auto row_of = [&](std::size_t output) {
    if (!is_gated) return stream.first_output + output;
    return output / (2 * kBlock) * 2 * kBlock + output % kBlock * 2 + output / kBlock % 2;
  };
  const Bytes constants = tables(outputs, lane, hardware_.lanes, [&](std::size_t output) {
    const std::size_t row = row_of(output);
    return Entry{.scale = scales[row],
                 .bias = biases != nullptr ? biases[row] : Entry().bias,
                 .gain = gains != nullptr ? gains[row] : 0};
  });

  Bytes bytes(stream.lines * kLineBytes);
  StreamWriter writer(bytes.data(), hardware_.beat_bytes, program_.dtype);
  std::vector<std::int8_t> even(matmul.inputs);
  std::vector<std::int8_t> odd(matmul.inputs);
  for (std::size_t index = 0; index < outputs / hardware_.lanes; index += 2) {
    if (index % kTableEntries == 0) writer.add_table(&constants[index * sizeof(Entry)]);
    program_.weights_of(matmul).read_row(row_of(index * hardware_.lanes + lane), even);
    program_.weights_of(matmul).read_row(row_of((index + 1) * hardware_.lanes + lane), odd);
    writer.add_pair(even, odd);
  }
  return bytes;
}

Bytes Image::embedding(const engine::Row& row, std::size_t lane) const {
  const std::size_t width = program_.width();
  const float* const gains = next_gain(0);
  if (!program_.takes_tokens) {
    return tables(width, lane, hardware_.lanes,
                  [&](std::size_t i) { return Entry{.bias = row.residual[i], .gain = gains[i]}; });
  }
  const compiler::Embedding& embedding = program_.embedding;
  const auto token = static_cast<std::size_t>(row.token);
  const std::uint8_t* const values = program_.at<std::uint8_t>(embedding.tokens) + token * width;
  const float* const positions = program_.at<float>(embedding.positions);
  return tables(width, lane, hardware_.lanes, [&](std::size_t i) {
    return Entry{.scale = program_.at<float>(embedding.scales)[token],
                 .bias = positions != nullptr ? positions[row.position * width + i] : Entry().bias,
                 .gain = gains[i],
                 .value = compiler::from_stored(values[i])};
  });
}

Bytes Image::rope_angles(std::size_t position, std::size_t lane) const {
  const compiler::RopeTable& table = program_.rope_tables[0];
  const float* const row = program_.at<float>(table.angles) + position * table.head_size;
  return tables(table.head_size, lane, hardware_.lanes,
                [&](std::size_t i) { return Entry{.bias = row[i]}; });
}

}  // namespace dtrans::backend

#include "backend/image.h"

#include <cstring>

#include "compiler/layout.h"

namespace dtrans::backend {
namespace {

using compiler::Finish;
using compiler::Linear;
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

// Copies a row of weights to every other beat from `out` on.
void spread_row(const std::uint8_t* weights, std::size_t row, std::size_t inputs,
                std::size_t beat_bytes, std::uint8_t* out) {
  constexpr std::uint32_t kOffsets = compiler::kWeightOffset * 0x01010101U;
  for (std::size_t input = 0; input < inputs; input += sizeof kOffsets) {
    std::uint32_t four = 0;
    std::memcpy(&four, weights + compiler::index_in_matrix<std::uint8_t>(row, input, inputs),
                sizeof four);
    four ^= kOffsets;
    std::memcpy(out + input + (input & ~(beat_bytes - 1)), &four, sizeof four);
  }
}

}  // namespace

const float* Image::next_gain(std::size_t operation) const {
  for (;; ++operation) {
    const auto* const linear = std::get_if<Linear>(&program_.operations.at(operation));
    if (linear != nullptr && linear->has_norm()) return program_.at<float>(linear->gain);
  }
}

Bytes Image::stream(const Stream& stream, std::size_t lane) const {
  const auto& linear = std::get<Linear>(program_.operations[stream.operation]);
  const bool is_gated = linear.finish == Finish::gated_silu;
  const std::size_t outputs = stream.blocks * kBlock * (is_gated ? 2 : 1);
  const float* const scales = program_.at<float>(linear.scales);
  const float* const biases = program_.at<float>(linear.bias);
  const float* const gains =
      linear.finish == Finish::add_residual ? next_gain(stream.operation + 1) : nullptr;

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
  std::uint8_t* out = bytes.data();
  for (std::size_t index = 0; index < outputs / hardware_.lanes; index += 2) {
    if (index % kTableEntries == 0) {
      std::memcpy(out, &constants[index * sizeof(Entry)], kLineBytes);
      out += kLineBytes;
    }
    for (std::size_t odd = 0; odd < 2; ++odd) {
      spread_row(program_.at<std::uint8_t>(linear.weights),
                 row_of((index + odd) * hardware_.lanes + lane), linear.inputs,
                 hardware_.beat_bytes, out + odd * hardware_.beat_bytes);
    }
    out += 2 * linear.inputs;
  }
  return bytes;
}

Bytes Image::embedding(Token token, std::size_t position, std::size_t lane) const {
  const compiler::Embedding& embedding = program_.embedding;
  const std::size_t width = program_.width;
  const std::uint8_t* const values = program_.at<std::uint8_t>(embedding.tokens) + token * width;
  const float* const positions = program_.at<float>(embedding.positions);
  const float* const gains = next_gain(0);
  return tables(width, lane, hardware_.lanes, [&](std::size_t i) {
    return Entry{.scale = program_.at<float>(embedding.scales)[token],
                 .bias = positions != nullptr ? positions[position * width + i] : Entry().bias,
                 .gain = gains[i],
                 .value = compiler::from_stored(values[i])};
  });
}

Bytes Image::turns(std::size_t position, std::size_t lane) const {
  const float* const row = program_.at<float>(program_.rotary) + position * program_.head_size;
  return tables(program_.head_size, lane, hardware_.lanes,
                [&](std::size_t i) { return Entry{.bias = row[i]}; });
}

}  // namespace dtrans::backend

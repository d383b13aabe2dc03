#include "devices/cpu/reference_device.h"

#include <map>

#include "base/numerics/attend.h"
#include "base/numerics/f32.h"
#include "base/numerics/half.h"
#include "base/numerics/matmul.h"
#include "base/numerics/nonlinear.h"
#include "base/support/fail.h"
#include "base/support/match.h"
#include "compiler/ir/layout.h"

namespace dtrans::cpu {
namespace {

using compiler::Attention;
using compiler::Epilogue;
using compiler::HeadNorm;
using compiler::Matmul;
using compiler::Operation;
using compiler::Program;
using numerics::kBlock;
using numerics::Rotation;
using Vector = std::vector<float>;

std::span<const float> floats_at(const Program& program, const compiler::Region& region) {
  return {program.at<float>(region), region.bytes / sizeof(float)};
}

struct Int8Arithmetic {
  using Head = numerics::Head;
  static constexpr auto kActivate = numerics::activate;
  static constexpr auto kAttend = numerics::attend;
  static constexpr auto kNormFactor = numerics::norm_factor;

  static Head head(std::span<const float> values, Rotation rotation) {
    Head blocks;
    for (std::size_t block = 0; block < values.size() / kBlock; ++block) {
      blocks.push_back(numerics::quantise(numerics::block_of(values, block), rotation));
    }
    return blocks;
  }

  static Vector multiply(const Program& program, const Matmul& matmul, const Vector& row) {
    const float norm_factor =
        matmul.prologue ? numerics::norm_factor(row, matmul.prologue->constants) : 1;
    const auto input = numerics::matmul_input(row, floats_at(program, matmul.gain()), norm_factor);
    std::vector<std::int8_t> weights(matmul.inputs);
    Vector outputs;
    for (const float weight_scale : floats_at(program, matmul.scales)) {
      program.weights_of(matmul).read_row(outputs.size(), weights);
      const auto sum = static_cast<float>(numerics::matmul_sum(input, weights));
      outputs.push_back(numerics::matmul_output(sum, weight_scale, input.scale));
    }
    return outputs;
  }
};

struct F32Arithmetic {
  using Head = numerics::f32::Head;
  static constexpr auto kActivate = numerics::f32::activate;
  static constexpr auto kAttend = numerics::f32::attend;
  static constexpr auto kNormFactor = numerics::f32::norm_factor;

  static Head head(std::span<const float> values, Rotation /*int8 only*/) {
    return {values.begin(), values.end()};
  }

  static Vector multiply(const Program& program, const Matmul& matmul, Vector row) {
    const float norm_factor =
        matmul.prologue ? numerics::f32::norm_factor(row, matmul.prologue->constants) : 1;
    const std::span<const float> gain = floats_at(program, matmul.gain());
    for (std::size_t i = 0; i < gain.size(); ++i) row[i] *= gain[i];
    if (program.dtype == DType::bf16) {
      for (float& value : row) value = numerics::from_bf16(numerics::to_bf16(value));
    }
    Vector weights(matmul.inputs);
    Vector outputs;
    for (const float weight_scale : floats_at(program, matmul.scales)) {
      program.weights_of(matmul).read_row(outputs.size(), weights);
      const float sum = numerics::f32::dot(row, weights);
      outputs.push_back(numerics::matmul_output(sum, weight_scale, norm_factor));
    }
    return outputs;
  }
};

template <class Arithmetic>
class ReferenceDevice final : public engine::Device {
 public:
  explicit ReferenceDevice(const Program& program) : program_(program) {}

  // It takes them one by one, so any number would do.
  [[nodiscard]] std::size_t pass_rows() const override { return kBlock; }

 private:
  using Head = typename Arithmetic::Head;

  struct History {
    std::vector<Head> keys;    // [positions, head_size]
    std::vector<Head> values;  // [positions, head_size]
  };

  engine::Logits run(std::span<const engine::Row> rows, const Monitor& monitor,
                     const engine::Observer& observer) override {
    outputs_.clear();
    for (const engine::Row& row : rows) {
      throw_if_cancelled(monitor);
      forward(row, observer);
    }
    engine::Logits logits;
    for (const Vector& it : outputs_) logits.push_back({it});
    return logits;
  }

  void forward(const engine::Row& row, const engine::Observer& observer) {
    std::vector<Vector> buffers(program_.buffers.size());
    Vector& residual = buffers[compiler::kResidual];  // [width]
    residual.resize(program_.width());
    engine::start_row(program_, row, residual);
    if (observer) observer({compiler::kEmbedding, row.position, 0, residual});

    for (std::size_t index = 0; index < program_.operations.size(); ++index) {
      const Operation& operation = program_.operations[index];
      if (program_.is_head(operation) && !row.wants_logits()) return;
      const Vector& source = buffers[operation.source];
      Vector& result = buffers[operation.result];
      result = match(
          operation.kind, [&](const Matmul& it) { return matmul(it, row, source, result); },
          [&](const HeadNorm& it) { return head_norm(it, row, source); },
          [&](const Attention& it) { return attention(it, row, source); });
      if (observer && !program_.is_head(operation)) observer({index, row.position, 0, result});
    }
    outputs_.push_back(buffers[program_.output_buffer()]);
    outputs_.back().resize(program_.outputs());
  }

  // [inputs] -> [outputs], or [outputs / 2] after SwiGLU
  [[nodiscard]] Vector matmul(const Matmul& it, const engine::Row& row, const Vector& source,
                              const Vector& residual) const {
    Vector outputs = Arithmetic::multiply(program_, it, source);
    const std::span<const float> bias = floats_at(program_, it.bias);
    for (std::size_t i = 0; i < bias.size(); ++i) outputs[i] += bias[i];
    switch (it.epilogue) {
      case Epilogue::none: break;
      case Epilogue::rope: rope(it.rope, row.position, outputs); break;
      case Epilogue::gelu:
        for (float& output : outputs) output = Arithmetic::kActivate(numerics::kGelu, output);
        break;
      case Epilogue::swiglu:
        for (std::size_t i = 0; i < outputs.size() / 2; ++i)
          outputs[i] = Arithmetic::kActivate(numerics::kSilu, outputs[2 * i]) * outputs[2 * i + 1];
        outputs.resize(outputs.size() / 2);
        break;
      case Epilogue::add_residual:
        for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i] += residual[i];
        break;
    }
    return outputs;
  }

  // [heads, head_size], and then values that stay as they are
  [[nodiscard]] Vector head_norm(const HeadNorm& it, const engine::Row& row, Vector values) const {
    const std::span<const float> gain = floats_at(program_, it.norm.gain);
    for (std::size_t first = 0; first < it.heads * it.head_size; first += it.head_size) {
      numerics::rms_norm(std::span(values).subspan(first, it.head_size), gain.subspan(first),
                         it.norm.constants, Arithmetic::kNormFactor);
    }
    if (it.rope) rope(*it.rope, row.position, values);
    return values;
  }

  // [heads, head_size / 2, 2], in place
  void rope(const compiler::Rope& it, std::size_t position, Vector& values) const {
    const compiler::RopeTable& table = program_.rope_tables[it.table];
    const std::span angles = floats_at(program_, table.angles).subspan(position * table.head_size);
    for (std::size_t i = 0; i < it.values; i += 2) {
      const std::size_t pair = i % table.head_size;
      const auto rotated = numerics::rope(values[i], values[i + 1], angles[pair], angles[pair + 1]);
      values[i] = rotated[0];
      values[i + 1] = rotated[1];
    }
  }

  // [heads + 2 * kv_heads, head_size] -> [heads, head_size]
  Vector attention(const Attention& it, const engine::Row& row, std::span<const float> qkv) {
    const compiler::KvCache& shape = program_.kv_caches[it.cache];
    const auto head_at = [&](std::size_t index, Rotation rotation) {
      return Arithmetic::head(qkv.subspan(index * shape.head_size, shape.head_size), rotation);
    };
    for (std::size_t head = 0; head < shape.kv_heads; ++head) {
      auto& [keys, values] = histories_[{row.slot, it.cache, head}];
      keys.resize(row.position);
      values.resize(row.position);
      keys.push_back(head_at(it.heads + head, Rotation::hadamard));
      values.push_back(head_at(it.heads + shape.kv_heads + head, Rotation::none));
    }
    Vector attended;
    for (std::size_t head = 0; head < it.heads; ++head) {
      const std::size_t kv_head = head / (it.heads / shape.kv_heads);
      const auto& [keys, values] = histories_[{row.slot, it.cache, kv_head}];
      const Vector result = Arithmetic::kAttend(head_at(head, Rotation::hadamard), keys, values);
      attended.insert(attended.end(), result.begin(), result.end());
    }
    return attended;
  }

  const Program& program_;
  std::map<std::array<std::size_t, 3>, History> histories_;  // By slot, cache and KV head.
  std::vector<Vector> outputs_;
};

}  // namespace

std::unique_ptr<engine::Device> make_reference_device(const Program& program) {
  if (is_integer(program.dtype)) return std::make_unique<ReferenceDevice<Int8Arithmetic>>(program);
  return std::make_unique<ReferenceDevice<F32Arithmetic>>(program);
}

}  // namespace dtrans::cpu

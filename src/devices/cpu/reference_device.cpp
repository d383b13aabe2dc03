#include "devices/cpu/reference_device.h"

#include <map>

#include "base/numerics/attend.h"
#include "base/numerics/f32.h"
#include "base/numerics/half.h"
#include "base/numerics/linear.h"
#include "base/numerics/nonlinear.h"
#include "base/support/fail.h"
#include "compiler/ir/layout.h"

namespace dtrans::cpu {
namespace {

using compiler::Finish;
using compiler::Linear;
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

  static Head head(std::span<const float> values, Rotation rotation) {
    Head blocks;
    for (std::size_t part = 0; part < values.size() / kBlock; ++part) {
      blocks.push_back(numerics::quantise(numerics::block_of(values, part), rotation));
    }
    return blocks;
  }

  static Vector multiply(const Program& program, const Linear& linear, const Vector& row) {
    const float norm_factor = linear.has_norm() ? numerics::norm_factor(row, program.norm) : 1;
    const auto input = numerics::linear_input(row, floats_at(program, linear.gain), norm_factor);
    std::vector<std::int8_t> weights(linear.inputs);
    Vector outputs;
    for (const float weight_scale : floats_at(program, linear.scales)) {
      program.weights_of(linear).read_row(outputs.size(), weights);
      const auto sum = static_cast<float>(numerics::linear_sum(input, weights));
      outputs.push_back(numerics::linear_output(sum, weight_scale, input.scale));
    }
    return outputs;
  }
};

struct F32Arithmetic {
  using Head = numerics::f32::Head;
  static constexpr auto kActivate = numerics::f32::activate;
  static constexpr auto kAttend = numerics::f32::attend;

  static Head head(std::span<const float> values, Rotation /*int8 only*/) {
    return {values.begin(), values.end()};
  }

  static Vector multiply(const Program& program, const Linear& linear, Vector row) {
    const float norm_factor = linear.has_norm() ? numerics::f32::norm_factor(row, program.norm) : 1;
    const std::span<const float> gain = floats_at(program, linear.gain);
    for (std::size_t i = 0; i < gain.size(); ++i) row[i] *= gain[i];
    if (program.dtype == DType::bf16) {
      for (float& value : row) value = numerics::from_bf16(numerics::to_bf16(value));
    }
    Vector weights(linear.inputs);
    Vector outputs;
    for (const float weight_scale : floats_at(program, linear.scales)) {
      program.weights_of(linear).read_row(outputs.size(), weights);
      const float sum = numerics::f32::dot(row, weights);
      outputs.push_back(numerics::linear_output(sum, weight_scale, norm_factor));
    }
    return outputs;
  }
};

template <class Arithmetic>
class ReferenceDevice final : public engine::Device {
 public:
  explicit ReferenceDevice(const Program& program) : program_(program) {}

  [[nodiscard]] std::size_t pass_rows() const override { return 1; }

  engine::Logits step(std::span<const engine::Row> rows, const Monitor& monitor) override {
    return trace(rows, monitor, [](const engine::Outputs& /*unwatched*/) {});
  }

  engine::Logits trace(std::span<const engine::Row> rows, const Monitor& monitor,
                       const engine::Observer& shown) override {
    logits_.clear();
    for (const engine::Row& row : rows) {
      throw_if_cancelled(monitor);
      forward(row, shown);
    }
    return {logits_.begin(), logits_.end()};
  }

 private:
  using Head = typename Arithmetic::Head;

  struct History {
    std::vector<Head> keys;
    std::vector<Head> values;
  };

  void forward(const engine::Row& row, const engine::Observer& shown) {
    Vector residual(program_.width);
    engine::start_row(program_, row, residual);
    Vector passed;  // From one operation to the next.
    shown({compiler::kEmbedding, row.position, 0, residual});
    for (std::size_t index = 0; index < program_.operations.size(); ++index) {
      const compiler::Operation& operation = program_.operations[index];
      if (const auto* attention = std::get_if<compiler::Attend>(&operation)) {
        passed = attend(row, attention->layer, passed);
        shown({index, row.position, 0, passed});
        continue;
      }
      const auto& linear = std::get<Linear>(operation);
      if (linear.finish == Finish::logits && !row.wants_logits) return;
      passed = Arithmetic::multiply(program_, linear, linear.has_norm() ? residual : passed);
      const std::span<const float> bias = floats_at(program_, linear.bias);
      for (std::size_t i = 0; i < bias.size(); ++i) passed[i] += bias[i];
      finish(row, linear, passed, residual);
      if (linear.finish == Finish::logits) return;
      shown({index, row.position, 0, linear.finish == Finish::add_residual ? residual : passed});
    }
    logits_.push_back(residual);
  }

  void finish(const engine::Row& row, const Linear& linear, Vector& outputs, Vector& residual) {
    switch (linear.finish) {
      case Finish::split_heads:
        turn(row.position, outputs);
        append(row, linear.layer, outputs);
        break;
      case Finish::add_residual:
        for (std::size_t i = 0; i < outputs.size(); ++i) residual[i] += outputs[i];
        break;
      case Finish::gelu:
        for (float& output : outputs) output = Arithmetic::kActivate(numerics::kGelu, output);
        break;
      case Finish::gated_silu:
        for (std::size_t i = 0; i < outputs.size() / 2; ++i) {
          outputs[i] = Arithmetic::kActivate(numerics::kSilu, outputs[2 * i]) * outputs[2 * i + 1];
        }
        outputs.resize(outputs.size() / 2);
        break;
      case Finish::logits:
        outputs.resize(program_.vocabulary);
        logits_.push_back(outputs);
        break;
    }
  }

  void turn(std::size_t position, Vector& qkv) const {
    const std::span<const float> table = floats_at(program_, program_.rotary);
    for (std::size_t i = 0; i < program_.rotary_outputs(); i += 2) {
      const std::size_t pair = position * program_.head_size + i % program_.head_size;
      const auto [first, second] = numerics::turn(qkv[i], qkv[i + 1], table[pair], table[pair + 1]);
      qkv[i] = first;
      qkv[i + 1] = second;
    }
  }

  [[nodiscard]] Head head_of(std::span<const float> qkv, std::size_t index,
                             Rotation rotation) const {
    return Arithmetic::head(qkv.subspan(index * program_.head_size, program_.head_size), rotation);
  }

  void append(const engine::Row& row, std::size_t layer, const Vector& qkv) {
    for (std::size_t head = 0; head < program_.kv_heads; ++head) {
      auto& [keys, values] = histories_[{row.slot, layer, head}];
      keys.resize(row.position);
      values.resize(row.position);
      keys.push_back(head_of(qkv, program_.heads + head, Rotation::hadamard));
      values.push_back(head_of(qkv, program_.heads + program_.kv_heads + head, Rotation::none));
    }
  }

  Vector attend(const engine::Row& row, std::size_t layer, const Vector& qkv) {
    Vector attended;
    for (std::size_t head = 0; head < program_.heads; ++head) {
      const std::size_t kv_head = head / (program_.heads / program_.kv_heads);
      const auto& [keys, values] = histories_[{row.slot, layer, kv_head}];
      const Vector result =
          Arithmetic::kAttend(head_of(qkv, head, Rotation::hadamard), keys, values);
      attended.insert(attended.end(), result.begin(), result.end());
    }
    return attended;
  }

  const Program& program_;
  std::map<std::array<std::size_t, 3>, History> histories_;  // By slot, layer and KV head.
  std::vector<Vector> logits_;
};

}  // namespace

std::unique_ptr<engine::Device> make_reference_device(const Program& program) {
  if (is_integer(program.dtype)) return std::make_unique<ReferenceDevice<Int8Arithmetic>>(program);
  return std::make_unique<ReferenceDevice<F32Arithmetic>>(program);
}

}  // namespace dtrans::cpu

#include "devices/cpu/reference_device.h"

#include <map>

#include "base/numerics/attend.h"
#include "base/numerics/f32.h"
#include "base/numerics/half.h"
#include "base/numerics/matmul.h"
#include "base/numerics/nonlinear.h"
#include "base/numerics/recurrent.h"
#include "base/support/fail.h"
#include "base/support/match.h"
#include "compiler/ir/layout.h"

namespace dtrans::cpu {
namespace {

using compiler::Attention;
using compiler::Epilogue;
using compiler::Matmul;
using compiler::Operation;
using compiler::Program;
using numerics::kBlock;
using numerics::limited;
using numerics::Rotation;
using Vector = std::vector<float>;

std::span<const float> floats_at(const Program& program, const compiler::Region& region) {
  return {program.at<float>(region), region.bytes / sizeof(float)};
}

/// What a row meets of a matrix: all of it, or one expert's.
struct Share {
  std::size_t first_output = 0;
  float weight = 1;

  [[nodiscard]] std::span<const float> of(std::span<const float> all, const Matmul& matmul) const {
    return all.empty() ? all : all.subspan(first_output, matmul.own_outputs());
  }
};

struct Int8Arithmetic {
  using Head = numerics::Head;
  static constexpr auto kActivate = numerics::activate;
  static constexpr auto kSigmoid = numerics::sigmoid;
  static float erf_gelu(float x) { return numerics::activate(numerics::kErfGelu, x); }
  static constexpr auto kAttend = numerics::attend;
  static constexpr auto kNormFactor = numerics::norm_factor;

  static Head head(std::span<const float> values, Rotation rotation) {
    Head blocks;
    for (std::size_t block = 0; block < values.size() / kBlock; ++block) {
      blocks.push_back(numerics::quantise(numerics::block_of(values, block), rotation));
    }
    return blocks;
  }

  static Vector multiply(const Program& program, const Matmul& matmul, Share share,
                         const Vector& row) {
    const float norm_factor =
        matmul.prologue ? numerics::norm_factor(row, matmul.prologue->constants) : 1;
    const auto input = numerics::matmul_input(row, floats_at(program, matmul.gain()), norm_factor);
    std::vector<std::int8_t> weights(matmul.inputs);
    Vector outputs;
    for (const float weight_scale : share.of(floats_at(program, matmul.scales), matmul)) {
      program.weights_of(matmul).read_row(share.first_output + outputs.size(), weights);
      const auto sum = static_cast<float>(numerics::matmul_sum(input, weights));
      outputs.push_back(numerics::matmul_output(sum, weight_scale, share.weight * input.scale));
    }
    return outputs;
  }
};

struct F32Arithmetic {
  using Head = numerics::f32::Head;
  static constexpr auto kActivate = numerics::f32::activate;
  static constexpr auto kSigmoid = numerics::f32::sigmoid;
  static float erf_gelu(float x) { return numerics::f32::erf_gelu(x); }
  static constexpr auto kAttend = numerics::f32::attend;
  static constexpr auto kNormFactor = numerics::f32::norm_factor;

  static Head head(std::span<const float> values, Rotation /*int8 only*/) {
    return {values.begin(), values.end()};
  }

  static Vector multiply(const Program& program, const Matmul& matmul, Share share, Vector row) {
    const float norm_factor =
        matmul.prologue ? numerics::f32::norm_factor(row, matmul.prologue->constants) : 1;
    const std::span<const float> gain = floats_at(program, matmul.gain());
    for (std::size_t i = 0; i < gain.size(); ++i) row[i] *= gain[i];
    if (program.dtype == DType::bf16) {
      for (float& value : row) value = numerics::from_bf16(numerics::to_bf16(value));
    }
    Vector weights(matmul.inputs);
    Vector outputs;
    for (const float weight_scale : share.of(floats_at(program, matmul.scales), matmul)) {
      program.weights_of(matmul).read_row(share.first_output + outputs.size(), weights);
      const float sum = numerics::f32::dot(row, weights);
      outputs.push_back(numerics::matmul_output(sum, weight_scale, share.weight * norm_factor));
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
    buffers_.clear();
    for (const compiler::Buffer& buffer : program_.buffers) buffers_.emplace_back(buffer.width);
    engine::start_row(program_, row, buffers_[compiler::kResidual]);  // [width]
    if (const auto& it = program_.layer_embedding)
      engine::start_layer_inputs(program_, row, buffers_[it->buffer].data());
    if (observer) observer({compiler::kEmbedding, row.position, 0, buffers_[compiler::kResidual]});

    for (std::size_t index = 0; index < program_.operations.size(); ++index) {
      const Operation& operation = program_.operations[index];
      if (program_.is_head(operation) && !row.wants_logits()) return;
      Vector& state = states_[{row.slot, index}];
      if (row.position == 0) state.clear();
      state.resize(compiler::state_floats(operation));
      const std::span<const float> source = buffers_[operation.source];
      const Vector result = match(
          operation.kind, [&](const Matmul& it) { return matmul(it, row, source); },
          [&](const compiler::VectorOp& it) { return vector(it, row, source.subspan(it.first)); },
          [&](const Attention& it) { return attention(it, row, source); },
          [&](const compiler::Convolution& it) { return convolution(it, source, state); },
          [&](const compiler::DeltaRule& it) { return delta_rule(it, source, state); },
          [&](const compiler::Route& it) { return route(it, source); });
      std::ranges::copy(result, &buffers_[operation.result][operation.first_result()]);
      if (observer && !program_.is_head(operation)) observer({index, row.position, 0, result});
    }
    outputs_.push_back(buffers_[program_.output_buffer()]);
    outputs_.back().resize(program_.outputs());
  }

  // [inputs] -> [results], or with experts, perhaps [chosen, inputs] -> [chosen, results]
  [[nodiscard]] Vector matmul(const Matmul& it, const engine::Row& row,
                              std::span<const float> source) const {
    if (!it.experts) return one_matrix(it, row, {}, source);
    const Vector& routes = buffers_[it.experts->routes];
    const bool is_down = it.experts->is_down;
    Vector all;
    for (std::size_t rank = 0; rank < it.experts->chosen; ++rank) {
      const Share share{static_cast<std::size_t>(routes[rank]) * it.own_outputs(),
                        is_down ? routes[numerics::kMostChosen + rank] : 1};
      const Vector own = one_matrix(it, row, share, source.subspan(is_down ? rank * it.inputs : 0));
      all.insert(all.end(), own.begin(), own.end());
    }
    return all;
  }

  // [inputs] -> [outputs], or [outputs / 2] after a gate
  [[nodiscard]] Vector one_matrix(const Matmul& it, const engine::Row& row, Share share,
                                  std::span<const float> source) const {
    source = source.first(it.inputs);
    Vector outputs = Arithmetic::multiply(program_, it, share, {source.begin(), source.end()});
    const std::span<const float> bias = share.of(floats_at(program_, it.bias), it);
    for (std::size_t i = 0; i < bias.size(); ++i) outputs[i] += bias[i];
    const auto gate = [&](const numerics::Activation& activation) {
      for (std::size_t i = 0; i < outputs.size() / 2; ++i)
        outputs[i] = Arithmetic::kActivate(activation, outputs[2 * i]) * outputs[2 * i + 1];
      outputs.resize(outputs.size() / 2);
    };
    switch (it.epilogue) {
      case Epilogue::none: break;
      case Epilogue::rope: rope(it.rope, row.position, outputs); break;
      case Epilogue::gelu:
        for (float& output : outputs) output = Arithmetic::kActivate(numerics::kGelu, output);
        break;
      case Epilogue::erf_gelu:
        for (float& output : outputs) output = Arithmetic::erf_gelu(output);
        break;
      case Epilogue::swiglu: gate(numerics::kSilu); break;
      case Epilogue::geglu: gate(numerics::kGelu); break;
      case Epilogue::soft_cap:
        for (float& output : outputs)
          output = numerics::soft_capped(Arithmetic::kSigmoid(numerics::kTanh, output), it.cap);
        break;
      case Epilogue::add_residual:
        std::ranges::transform(outputs, buffers_[compiler::kResidual], outputs.begin(),
                               std::plus());
        break;
    }
    return outputs;
  }

  // [terms, values] -> [values]
  [[nodiscard]] Vector vector(const compiler::VectorOp& it, const engine::Row& row,
                              std::span<const float> source) const {
    Vector values(it.values);
    for (std::size_t i = 0; i < it.terms * it.values; ++i)
      values[i % it.values] = limited(values[i % it.values] + limited(source[i]));
    for (std::size_t first = 0; it.norm && first < it.values; first += it.group) {
      const std::span<const float> gain = floats_at(program_, it.norm->gain);
      const float factor =
          Arithmetic::kNormFactor(std::span(values).subspan(first, it.group), it.norm->constants);
      for (std::size_t i = first; i < first + it.group; ++i)
        values[i] = values[i] * factor * gain[i];
    }
    if (it.rope) rope(*it.rope, row.position, values);
    for (std::size_t i = 0; i < it.values; ++i) {
      float value = limited(values[i]);
      if (const auto& second = it.second)
        value =
            combine(second->combine, value, limited(buffers_[second->buffer][second->first + i]));
      values[i] = limited(it.scale.is_present() ? value * *program_.at<float>(it.scale) : value);
    }
    return values;
  }

  static float combine(compiler::Combine how, float value, float second) {
    switch (how) {
      case compiler::Combine::add: return value + second;
      case compiler::Combine::multiply: break;
      case compiler::Combine::sigmoid_gate:
        return value * Arithmetic::kSigmoid(numerics::kSilu, second);
      case compiler::Combine::silu_gate:
        return value * Arithmetic::kActivate(numerics::kSilu, second);
    }
    return value * second;
  }

  // [channels] -> [channels], with a state of [channels, taps - 1]
  [[nodiscard]] Vector convolution(const compiler::Convolution& it, std::span<const float> source,
                                   std::span<float> state) const {
    const std::span<const float> bias = floats_at(program_, it.bias);
    Vector taps(it.taps);
    Vector results;
    for (std::size_t channel = 0; channel < it.channels; ++channel) {
      for (std::size_t tap = 0; tap < it.taps; ++tap)
        taps[tap] = floats_at(program_, it.weights)[tap * it.channels + channel];
      const float sum =
          numerics::convolve(taps, bias.empty() ? 0 : bias[channel],
                             state.subspan(channel * (it.taps - 1), it.taps - 1), source[channel]);
      results.push_back(it.has_silu ? Arithmetic::kActivate(numerics::kSilu, sum) : sum);
    }
    return results;
  }

  // -> [value_heads, value_size], with a state of [value_heads, value_size, key_size]
  [[nodiscard]] Vector delta_rule(const compiler::DeltaRule& it, std::span<const float> source,
                                  std::span<float> state) const {
    Vector results;
    for (std::size_t head = 0; head < it.value_heads; ++head) {
      const std::size_t first = head / (it.value_heads / it.key_heads) * it.key_size;
      const numerics::DeltaInputs inputs{
          .query = source.subspan(first),
          .key = source.subspan(it.first_key() + first),
          .decay = numerics::decay_of(source[it.first_decay() + head],
                                      floats_at(program_, it.rates)[head]),
          .beta = Arithmetic::kSigmoid(numerics::kSilu, limited(source[it.first_beta() + head]))};
      for (std::size_t i = head * it.value_size; i < (head + 1) * it.value_size; ++i) {
        results.push_back(numerics::delta_rule(inputs, source[it.first_value() + i],
                                               state.subspan(i * it.key_size, it.key_size)));
      }
    }
    return results;
  }

  // [experts] -> numerics::Routes
  [[nodiscard]] Vector route(const compiler::Route& it, std::span<const float> scores) const {
    const numerics::Routes routes = numerics::route(scores.first(it.experts), it.chosen,
                                                    it.renormalises, is_integer(program_.dtype));
    return {routes.begin(), routes.end()};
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
    for (std::size_t head = 0; it.appends && head < shape.kv_heads; ++head) {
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
      const Vector result = Arithmetic::kAttend(head_at(head, Rotation::hadamard), keys, values,
                                                numerics::window_start(row.position, shape.window));
      attended.insert(attended.end(), result.begin(), result.end());
    }
    return attended;
  }

  const Program& program_;
  std::map<std::array<std::size_t, 3>, History> histories_;  // By slot, cache and KV head.
  std::map<std::array<std::size_t, 2>, Vector> states_;      // By slot and operation.
  std::vector<Vector> buffers_;
  std::vector<Vector> outputs_;
};

}  // namespace

std::unique_ptr<engine::Device> make_reference_device(const Program& program) {
  if (is_integer(program.dtype)) return std::make_unique<ReferenceDevice<Int8Arithmetic>>(program);
  return std::make_unique<ReferenceDevice<F32Arithmetic>>(program);
}

}  // namespace dtrans::cpu

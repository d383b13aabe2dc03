#include "compiler/quantiser/sensitivity.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/numerics/elementary.h"
#include "base/support/fail.h"
#include "compiler/quantiser/matrix.h"
#include "devices/cpu/cpu_device.h"
#include "engine/softmax.h"

namespace dtrans::quantiser {
namespace {

using compiler::Program;
using numerics::kBlock;

// Any change to a weight also changes how later activations round, which would drown the error of
// one matrix at its true size.
constexpr float kMagnification = 4;

constexpr std::size_t kProbeSequences = 3;
constexpr std::size_t kProbeLength = 64;

// Runs the same few tokens again and again.
class Probe {
 public:
  Probe(const Program& program, std::span<const std::vector<Token>> sequences, Kernels kernels,
        ThreadPool& pool)
      : pool_(pool), device_(cpu::make_device(program, {kernels, pool.size(), kProbeSequences})) {
    for (std::size_t slot = 0; slot < kProbeSequences; ++slot) {
      const std::vector<Token>& tokens = sequences[slot * sequences.size() / kProbeSequences];
      for (std::size_t at = 0; at < std::min({kProbeLength, tokens.size(), program.context}); ++at)
        rows_.push_back({slot, at, tokens[at], engine::Wants::all});
    }
    for (const engine::RowLogits& it : device_->step(rows_, {}))
      references_.emplace_back(it.values.begin(), it.values.end());
  }

  // From the logits that the model had at first.
  [[nodiscard]] double mean_divergence() const {
    const engine::Logits logits = device_->step(rows_, {});
    std::vector<double> each(rows_.size());
    pool_.for_each(each.size(), [&](std::size_t row) {
      each[row] = engine::divergence(references_[row], logits[row].values);
    });
    return std::accumulate(each.begin(), each.end(), 0.0) / static_cast<double>(each.size());
  }

 private:
  ThreadPool& pool_;
  std::unique_ptr<engine::Device> device_;
  std::vector<engine::Row> rows_;
  std::vector<std::vector<float>> references_;
};

// Gives a band its magnified error, and returns the squared error that its outputs would have.
double perturb(const Matrix& matrix, std::size_t band, const Triangles& factor,
               cpu::AddProduct add_product) {
  BandTiles weights = matrix.read(band);
  const RoundedBand rounded = round_band(weights, factor, add_product, {}, 1);
  for (std::size_t block = 0; block < weights.size(); ++block) {
    for (std::size_t input = 0; input < kBlock; ++input) {
      for (std::size_t i = 0; i < kBlock; ++i) {
        float& weight = weights[block].rows[input][i];
        weight +=
            kMagnification * (rounded.levels[block].rows[input][i] * rounded.steps[i] - weight);
        weight = std::min(std::max(weight, -127.0F), 127.0F) + numerics::kRoundingShift -
                 numerics::kRoundingShift;
      }
    }
  }
  matrix.write(band, weights, 1);
  double error = 0;
  for (std::size_t i = 0; const double scale : matrix.scales_of(band))
    error += rounded.loss[i++] * scale * scale;
  return error;
}

// The first band of each part that is measured alone, and the end. An attention's values differ
// from its queries and keys.
std::vector<std::size_t> parts_of(const Program& program, std::size_t index) {
  const compiler::Operation& operation = program.operations[index];
  const std::size_t bands = operation.matmul()->outputs / kBlock;
  for (const compiler::Operation& later : std::span(program.operations).subspan(index + 1)) {
    if (later.matmul() != nullptr) break;
    const auto* const attention = std::get_if<compiler::Attention>(&later.kind);
    if (attention == nullptr || !attention->appends || later.source != operation.result) continue;
    const compiler::KvCache& cache = program.kv_caches[attention->cache];
    return {0, (attention->heads + cache.kv_heads) * cache.head_size / kBlock, bands};
  }
  return {0, bands};
}

// A logit's error matters as often as its token is likely.
void weigh_by_use(std::span<const std::vector<Token>> sequences, std::span<double> errors) {
  std::vector<double> uses(errors.size(), 1);
  for (const std::vector<Token>& tokens : sequences) {
    for (const Token token : tokens) ++uses[static_cast<std::size_t>(token) / kBlock];
  }
  for (std::size_t band = 0; band < errors.size(); ++band) errors[band] *= uses[band];
}

}  // namespace

Losses measure_losses(const Program& int8, const Calibration& calibration, Kernels kernels,
                      const Workers& workers, const Monitor& monitor) {
  // The scalar kernels take fewer rows in a step.
  const Probe probe(int8, calibration.sequences,
                    kernels == Kernels::reference ? Kernels::portable : kernels, workers.pool);
  Losses losses;
  for (const auto& entry : calibration.moments) {
    const std::size_t index = entry.first;
    throw_if_cancelled(monitor);
    report(monitor, {"choosing widths", losses.size(), calibration.moments.size(),
                     Progress::Unit::matrices});
    const Matrix matrix(int8, index);
    const std::span weights(int8.at<std::byte>(matrix.matmul.weights), matrix.matmul.weights.bytes);
    const std::vector<std::byte> kept(weights.begin(), weights.end());
    const std::vector<std::size_t> parts = parts_of(int8, index);
    losses[index].resize(matrix.bands());
    for (std::size_t part = 0; part + 1 < parts.size(); ++part) {
      const std::size_t first = parts[part];
      const std::span own = std::span(losses[index]).subspan(first, parts[part + 1] - first);
      workers.pool.for_each(own.size(), [&](std::size_t band) {
        own[band] = perturb(matrix, first + band, entry.second, workers.add_product);
      });
      const double loss =
          std::max(probe.mean_divergence(), 0.0) / (kMagnification * kMagnification);
      std::ranges::copy(kept, weights.begin());
      if (int8.is_head(int8.operations[index])) weigh_by_use(calibration.sequences, own);
      const double total = std::accumulate(own.begin(), own.end(), 0.0);
      for (double& error : own) error = total > 0 ? loss * error / total : 0;
    }
  }
  report(monitor, {"choosing widths", losses.size(), losses.size(), Progress::Unit::matrices});
  return losses;
}

}  // namespace dtrans::quantiser

#include "compiler/quantiser/int4.h"

#include <algorithm>
#include <cstring>

#include "base/support/fail.h"
#include "compiler/lowering/compile.h"
#include "compiler/lowering/rounding.h"
#include "compiler/quantiser/budget.h"
#include "compiler/quantiser/matrix.h"
#include "devices/cpu/cpu_device.h"

namespace dtrans::quantiser {
namespace {

using compiler::Matmul;
using compiler::Program;
using compiler::Region;
using numerics::kBlock;

// Plain int4 keeps the first release's damping, so that its bytes stay the same. `bits` takes more,
// which generalises better to other texts.
constexpr double kDamping = 0.05;
constexpr double kPlainDamping = 0.02;

void convert_band(const Matrix& from, const Matrix& to, std::size_t band, const Triangles& factor,
                  cpu::AddProduct add_product) {
  const std::size_t bits = to.matmul.bands.empty() ? 4 : to.matmul.bands[band].bits;
  if (bits == 8) {
    to.write(band, from.read(band), 1);
    return;
  }
  const Grid grid{bits, bits == 4 && !to.matmul.bands.empty()};
  const RoundedBand rounded = round_band(from.read(band), factor, add_product, grid);
  const int step = grid.is_coded ? 1 : 1 << (8 - bits);
  to.write(band, rounded.levels, step);
  for (std::size_t output = 0; float& scale : to.scales_of(band))
    scale = compiler::constant(scale * rounded.steps[output++] / static_cast<float>(step), to.name);
}

// Many short sequences are more varied, and share each pass over the weights among more tokens.
// But learned positions must all be seen.
Sample sample_for(const model::Spec& spec, const Options& options) {
  constexpr std::size_t kShortSample = 256;
  if (options.bits == 0) return {options.tokens};
  return {2 * options.tokens, spec.learned_positions ? kLongestSample : kShortSample, options.text};
}

// Copies the regions that have one size in both programs: all but the int4 weights.
void copy_the_rest(const Program& int8, Program& int4) {
  const std::vector<Region> sources = compiler::regions_of(int8);
  for (std::size_t index = 0; const Region& region : compiler::regions_of(int4)) {
    const Region& source = sources[index++];
    if (region.bytes == source.bytes)
      std::memcpy(int4.at<std::byte>(region), int8.at<std::byte>(source), source.bytes);
  }
}

std::size_t working_bytes(const Program& int8, const Program& int4) {
  std::size_t bytes = int8.data_bytes + int4.data_bytes;
  for (const compiler::Operation& operation : int8.operations) {
    if (const Matmul* matmul = operation.matmul())
      bytes += Triangles::bytes_for(matmul->inputs / kBlock);
  }
  return bytes;
}

}  // namespace

Program compile_int4(const model::Model& model, const Options& options, const Monitor& monitor) {
  const std::size_t context = compiler::checked_context(model.spec, options.context);
  const std::size_t tabled =
      std::max(context, std::min(compiler::checked_context(model.spec, 0), kLongestSample));
  require_memory(working_bytes(compiler::plan(model.spec, DType::int8, tabled),
                               plan_int4(model.spec, tabled, options.bits)),
                 "making int4 weights");
  const Program int8 = compiler::compile(model, DType::int8, tabled, options.threads, monitor);

  ThreadPool pool(options.threads);
  const Workers workers{pool, cpu::add_product_kernel(options.kernels)};
  const Sample sample = sample_for(model.spec, options);
  Calibration calibration = calibrate(int8, sample, options.kernels, pool, monitor);
  for (auto& [index, moments] : calibration.moments) {
    throw_if_cancelled(monitor);
    moments = factorise(std::move(moments), options.bits > 0 ? kDamping : kPlainDamping, workers);
  }
  compiler::Widths widths;
  if (options.bits > 4) {
    widths = choose_widths(
        int8, measure_losses(int8, calibration, options.kernels, workers, monitor), options.bits);
  }

  Program int4 = compiler::plan(model.spec, DType::int4, tabled, widths);
  int4.data = Pages(int4.data_bytes, "the model");
  copy_the_rest(int8, int4);
  const std::size_t total = int4.embedding.tokens.offset;
  for (auto& [index, factor] : calibration.moments) {
    throw_if_cancelled(monitor);
    const Matrix from(int8, index);
    const Matrix to(int4, index);
    report(monitor, {"rounding to int4", to.matmul.weights.offset, total});
    const Triangles used = std::move(factor);
    pool.for_each(to.bands(), [&](std::size_t band) {
      convert_band(from, to, band, used, workers.add_product);
    });
  }
  report(monitor, {"rounding to int4", total, total});
  int4.context = context;
  return int4;
}

Program plan_int4(const model::Spec& spec, std::size_t context, double bits) {
  Program plain = compiler::plan(spec, DType::int4, context);
  return bits > 4 ? compiler::plan(spec, DType::int4, context, even_widths(plain, bits)) : plain;
}

}  // namespace dtrans::quantiser

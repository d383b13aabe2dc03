#include "compiler/quantiser/int4.h"

#include <algorithm>
#include <cstring>

#include "base/numerics/matmul.h"
#include "base/support/fail.h"
#include "compiler/ir/describe.h"
#include "compiler/lowering/compile.h"
#include "compiler/lowering/rounding.h"
#include "compiler/quantiser/calibration.h"
#include "compiler/quantiser/feedback.h"
#include "devices/cpu/cpu_device.h"

namespace dtrans::quantiser {
namespace {

using compiler::Matmul;
using compiler::Program;
using compiler::Region;
using numerics::kBlock;

struct Matrix {
  Matrix(const Program& of, std::size_t index)
      : program(of),
        matmul(std::get<Matmul>(of.operations[index].kind)),
        name(compiler::operation_name(of, index)) {}

  const Program& program;
  const Matmul& matmul;
  std::string name;
};

Band read_band(const Matrix& from, std::size_t band) {
  Band weights(from.matmul.inputs / kBlock);
  std::vector<std::int8_t> row(from.matmul.inputs);
  for (std::size_t output = 0; output < kBlock; ++output) {
    from.program.weights_of(from.matmul).read_row(band * kBlock + output, row);
    for (std::size_t i = 0; i < row.size(); ++i)
      weights[i / kBlock].rows[i % kBlock][output] = row[i];
  }
  return weights;
}

void write_band(const RoundedBand& rounded, const Matrix& to, std::size_t band) {
  std::vector<std::uint8_t> row(to.matmul.inputs);
  for (std::size_t output = 0; output < kBlock; ++output) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const auto level = static_cast<int>(rounded.levels[i / kBlock].rows[i % kBlock][output]);
      row[i] = compiler::to_stored(level * numerics::kInt4Step);
    }
    to.program.weights_of(to.matmul).write_row(band * kBlock + output, row);
    float& scale = to.program.at<float>(to.matmul.scales)[band * kBlock + output];
    scale = compiler::constant(scale * rounded.steps[output] / numerics::kInt4Step, to.name);
  }
}

// All that has the same size in both, which is all but the int4 weights.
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
  Program int4 = compiler::plan(model.spec, DType::int4, tabled);
  require_memory(working_bytes(compiler::plan(model.spec, DType::int8, tabled), int4),
                 "making int4 weights");
  const Program int8 = compiler::compile(model, DType::int8, tabled, options.threads, monitor);
  int4.data = Pages(int4.data_bytes, "the model");
  copy_the_rest(int8, int4);

  ThreadPool pool(options.threads);
  const Workers workers{pool, cpu::add_product_kernel(options.kernels)};
  auto moments = calibrate(int8, options.tokens, options.kernels, pool, monitor);
  const std::size_t total = int4.embedding.tokens.offset;
  for (auto& [index, gathered] : moments) {
    throw_if_cancelled(monitor);
    const Matrix from(int8, index);
    const Matrix to(int4, index);
    report(monitor, {"rounding to int4", to.matmul.weights.offset, total});
    const Triangles factor = factorise(std::move(gathered), workers);
    pool.for_each(to.matmul.outputs / kBlock, [&](std::size_t band) {
      write_band(round_band(read_band(from, band), factor, workers.add_product), to, band);
    });
  }
  report(monitor, {"rounding to int4", total, total});
  int4.context = context;
  return int4;
}

}  // namespace dtrans::quantiser

#include "devices/cuda/cuda_device.h"

#include "base/support/fail.h"
#include "devices/cuda/image.h"

namespace dtrans::cuda {
namespace {

using compiler::Finish;
using compiler::Linear;
using compiler::Program;
using engine::Row;

constexpr std::size_t kPassRows = 256;

int narrow(std::size_t count) { return static_cast<int>(count); }

// In floats for a row, and in pieces for the cache.
struct Sizes {
  Sizes(const Program& program, std::size_t sequences)
      : slots(sequences),
        rows(std::min(kPassRows, program.context * slots)),
        qkv((program.heads + 2 * program.kv_heads) * program.head_size),
        passed(std::max(program.hidden, program.heads * program.head_size)),
        input(std::max(program.width, passed)),
        logits(numerics::padded(program.outputs())),
        layer_cache(slots * program.kv_heads * numerics::blocks_in(program.context) * 2 *
                    numerics::blocks_in(program.head_size) *
                    pieces_in_tile(compiler::operand_dtype(program.dtype))) {}

  std::size_t slots;
  std::size_t rows;
  std::size_t qkv;
  std::size_t passed;
  std::size_t input;
  std::size_t logits;
  std::size_t layer_cache;
};

Gpu open_gpu(const Program& program, const Options& options) {
  Gpu gpu(options.index);
  const Sizes sizes(program, options.slots);
  gpu.require_memory(Image::bytes_for(program), program.layers * sizes.layer_cache * sizeof(Piece),
                     sizes.rows *
                         (program.width + sizes.qkv + sizes.passed + sizes.input + sizes.logits) *
                         sizeof(float));
  return gpu;
}

// All that changes between two steps of as many rows, beside the embeddings.
struct Pass {
  std::array<Place, kPassRows> places;
  std::array<int, kPassRows> wanted;
};

class CudaDevice final : public engine::Device {
 public:
  CudaDevice(const Program& program, const Options& options, const Monitor& monitor)
      : program_(program),
        gpu_(open_gpu(program, options)),
        sizes_(program, options.slots),
        image_(program, options.threads, monitor) {
    // Positions yet to come are multiplied by zero, so they must not hold a NaN.
    check(cudaMemsetAsync(cache_.data(), 0, program.layers * sizes_.layer_cache * sizeof(Piece),
                          stream_.get()),
          "clear the KV cache");
    *host_pass_.data() = {};
  }

  [[nodiscard]] std::size_t pass_rows() const override { return sizes_.rows; }

  engine::Logits step(std::span<const Row> rows, const Monitor& /*a step is brief*/) override {
    begin(rows);
    const auto queue = [this] {
      queue_inputs();
      for (const compiler::Operation& operation : program_.operations) queue_operation(operation);
      queue_logits();
    };
    // For a few rows, starting the kernels one by one would take longer than running them.
    if (rows_ <= kMostStreamedRows) {
      graphs_.try_emplace({rows_, wanted_}, stream_, queue).first->second.launch(stream_);
    } else {
      queue();
    }
    return end();
  }

  engine::Logits trace(std::span<const Row> rows, const Monitor& /*a step is brief*/,
                       const engine::Observer& shown) override {
    const PinnedBuffer<float> copy(rows.size() * std::max(sizes_.qkv, sizes_.input));
    const auto show = [&](std::size_t operation, const float* outputs, std::size_t count) {
      stream_.download(copy.data(), outputs, rows.size() * count);
      wait();
      for (std::size_t row = 0; row < rows.size(); ++row)
        shown({operation, rows[row].position, 0, {copy.data() + row * count, count}});
    };
    begin(rows);
    queue_inputs();
    show(compiler::kEmbedding, residual_.data(), program_.width);
    for (std::size_t index = 0; index < program_.operations.size(); ++index) {
      queue_operation(program_.operations[index]);
      const auto* const linear = std::get_if<Linear>(&program_.operations[index]);
      if (linear == nullptr) show(index, passed_.data(), program_.heads * program_.head_size);
      if (linear != nullptr && linear->finish != Finish::logits)
        show(index, result_of(*linear), linear->results());
    }
    queue_logits();
    return end();
  }

 private:
  void begin(std::span<const Row> rows) {
    engine::require_slots(rows, sizes_.slots);
    gpu_.make_current();
    Pass& pass = *host_pass_.data();
    rows_ = wanted_ = 0;
    for (const Row& row : rows) {
      engine::start_row(program_, row,
                        {embeddings_.data() + rows_ * program_.width, program_.width});
      pass.places.at(rows_) = {narrow(row.slot), narrow(row.position)};
      if (row.wants_logits || !program_.has_head) pass.wanted.at(wanted_++) = narrow(rows_);
      ++rows_;
    }
  }

  void queue_inputs() const {
    stream_.upload(pass_.data(), host_pass_.data(), 1);
    stream_.upload(residual_.data(), embeddings_.data(), rows_ * program_.width);
  }

  void queue_operation(const compiler::Operation& operation) const {
    const Launch launch{stream_.get(), gpu_.resident_warps};
    const auto* const linear = std::get_if<Linear>(&operation);
    if (linear != nullptr && linear->finish == Finish::logits && wanted_ == 0) return;
    const cudaError_t error =
        linear != nullptr ? launch_linear(program_.dtype, work_for(*linear), launch)
                          : launch_attend(program_.dtype,
                                          work_for(std::get<compiler::Attend>(operation)), launch);
    if (error != cudaSuccess)
      check(error, fmt::format("start {}", compiler::operation_name(operation)));
  }

  void queue_logits() const {
    const float* const outputs = program_.has_head ? logits_.data() : residual_.data();
    if (wanted_ > 0) stream_.download(host_logits_.data(), outputs, wanted_ * sizes_.logits);
  }

  void wait() const {
    done_.record(stream_);
    done_.wait();
  }

  [[nodiscard]] engine::Logits end() const {
    wait();
    engine::Logits logits;
    for (std::size_t row = 0; row < wanted_; ++row)
      logits.emplace_back(host_logits_.data() + row * sizes_.logits, program_.outputs());
    return logits;
  }

  [[nodiscard]] float* result_of(const Linear& linear) const {
    switch (linear.finish) {
      case Finish::split_heads: return qkv_.data();
      case Finish::add_residual: return residual_.data();
      case Finish::logits: return logits_.data();
      default: return passed_.data();
    }
  }

  [[nodiscard]] LinearWork work_for(const Linear& linear) const {
    const bool is_head = linear.finish == Finish::logits;
    return {
        .rows = narrow(is_head ? wanted_ : rows_),
        .blocks = narrow(numerics::blocks_in(linear.inputs)),
        .outputs = narrow(linear.outputs),
        .finish = linear.finish,
        .tables = image_.tables(),
        .source = linear.has_norm() ? residual_.data() : passed_.data(),
        .source_rows = is_head ? pass_.data()->wanted.data() : nullptr,
        .gain = image_.at<float>(linear.gain),
        .norm = program_.norm,
        .operands = reinterpret_cast<Piece*>(operands_.data()),
        .exponents = exponents_.data(),
        .row_scales = row_scales_.data(),
        .weights = image_.at<Piece>(linear.weights),
        .scales = image_.at<float>(linear.scales),
        .bias = image_.at<float>(linear.bias),
        .result = result_of(linear),
        .places = pass_.data()->places.data(),
        .rotary = image_.at<float>(program_.rotary),
        .rotary_outputs =
            linear.finish == Finish::split_heads ? narrow(program_.rotary_outputs()) : 0,
        .head_size = narrow(program_.head_size),
    };
  }

  [[nodiscard]] AttendWork work_for(const compiler::Attend& attend) const {
    return {
        .rows = narrow(rows_),
        .heads = narrow(program_.heads),
        .kv_heads = narrow(program_.kv_heads),
        .parts = narrow(numerics::blocks_in(program_.head_size)),
        .tables = image_.tables(),
        .places = pass_.data()->places.data(),
        .qkv = qkv_.data(),
        .result = passed_.data(),
        .cache = cache_.data() + attend.layer * sizes_.layer_cache,
        .cache_blocks = narrow(numerics::blocks_in(program_.context)),
    };
  }

  const Program& program_;
  Gpu gpu_;
  Sizes sizes_;
  Image image_;
  std::size_t rows_ = 0;
  std::size_t wanted_ = 0;

  DeviceBuffer<Piece> cache_{program_.layers * sizes_.layer_cache};
  DeviceBuffer<Pass> pass_{1};
  DeviceBuffer<float> residual_{sizes_.rows * program_.width};
  DeviceBuffer<float> qkv_{sizes_.rows * sizes_.qkv};
  DeviceBuffer<float> passed_{sizes_.rows * sizes_.passed};
  DeviceBuffer<float> logits_{sizes_.rows * sizes_.logits};
  DeviceBuffer<float> operands_{sizes_.rows * sizes_.input};
  DeviceBuffer<int> exponents_{sizes_.rows * numerics::blocks_in(sizes_.input)};
  DeviceBuffer<RowScale> row_scales_{sizes_.rows};

  PinnedBuffer<Pass> host_pass_{1};
  PinnedBuffer<float> embeddings_{sizes_.rows * program_.width};
  PinnedBuffer<float> host_logits_{sizes_.rows * sizes_.logits};

  std::map<std::pair<std::size_t, std::size_t>, Graph>
      graphs_;  // By rows, and those that want logits.
  Event done_;
  Stream stream_;
};

}  // namespace

void require_gpu(const Program& planned, const Options& options) { open_gpu(planned, options); }

std::unique_ptr<engine::Device> make_device(const Program& program, const Options& options,
                                            const Monitor& monitor) {
  return std::make_unique<CudaDevice>(program, options, monitor);
}

}  // namespace dtrans::cuda

#include "devices/cuda/cuda_device.h"

#include <set>

#include "base/support/fail.h"
#include "base/support/match.h"
#include "devices/cuda/image.h"
#include "engine/page_table.h"

namespace dtrans::cuda {
namespace {

using compiler::Attention;
using compiler::HeadNorm;
using compiler::kResidual;
using compiler::Matmul;
using compiler::Operation;
using compiler::Program;
using engine::Page;
using engine::Row;

int narrow(std::size_t count) { return static_cast<int>(count); }

// A page is [caches, kv_heads, tiles, quads]. This gives where each cache starts, then the end.
std::vector<std::size_t> lay_out_page(const Program& program) {
  const std::size_t tile_quads = quads_in_tile(compiler::operand_dtype(program.dtype));
  std::vector<std::size_t> starts = {0};
  for (const compiler::KvCache& it : program.kv_caches)
    starts.push_back(starts.back() +
                     it.kv_heads * 2 * numerics::blocks_in(it.head_size) * tile_quads);
  return starts;
}

struct Sizes {
  Sizes(const Program& program, const engine::PageTable& table)
      : rows(std::min<std::size_t>(kPassRows, program.context * table.slots())),
        input(program.widest_matmul_input()),
        roundings(numerics::blocks_in(input) * kPassRows),
        output(numerics::padded(program.outputs())),
        cache_starts(lay_out_page(program)),
        page(cache_starts.back()),
        cache(table.pages() * page) {}

  std::size_t rows;
  // In floats for a row.
  std::size_t input;
  std::size_t roundings;
  std::size_t output;
  // In quads.
  std::vector<std::size_t> cache_starts;
  std::size_t page;
  std::size_t cache;
};

engine::PageTable page_table_for(const Program& program, const Options& options) {
  return {options.slots, program.context, options.pages};
}

[[noreturn]] void refuse(const Program& program, const Operation& operation) {
  compiler::refuse(program, operation, "the cuda device");
}

void require_kernels(const Program& program) {
  for (const Operation& operation : program.operations) {
    match(
        operation.kind, [](const Matmul& /*runs*/) {},
        [&](const HeadNorm& /*has no kernel*/) { refuse(program, operation); },
        [](const Attention& /*runs*/) {});
  }
}

Gpu open_gpu(const Program& program, const Options& options) {
  require_kernels(program);
  Gpu gpu(options.index);
  const Sizes sizes(program, page_table_for(program, options));
  std::size_t row_floats = sizes.input;
  for (const compiler::Buffer& buffer : program.buffers) row_floats += buffer.width;
  gpu.require_memory(Image::bytes_for(program), sizes.cache * sizeof(Quad),
                     sizes.rows * row_floats * sizeof(float));
  return gpu;
}

// All that changes between two steps of as many rows, beside the embeddings and the page table.
struct StepInputs {
  std::array<Place, kPassRows> places;
  std::array<int, kPassRows> wanted;
};

class CudaDevice final : public engine::Device, public engine::PagedKv {
 public:
  CudaDevice(const Program& program, const Options& options, const Monitor& monitor)
      : program_(program),
        gpu_(open_gpu(program, options)),
        table_(page_table_for(program, options)),
        image_(program, options.threads, monitor) {
    for (const compiler::Buffer& it : program.buffers)
      buffers_.emplace_back(sizes_.rows * std::max<std::size_t>(it.width, 1));
    // Positions yet to come are multiplied by zero, so they must not hold a NaN.
    check(cudaMemsetAsync(cache_.data(), 0, sizes_.cache * sizeof(Quad), stream_.get()),
          "clear the KV cache");
    // Kernels read the roundings of whole groups of rows.
    check(cudaMemsetAsync(roundings_.data(), 0, sizes_.roundings * sizeof(Rounding), stream_.get()),
          "clear its buffers");
    *host_inputs_.data() = {};
  }

  [[nodiscard]] std::size_t pass_rows() const override { return sizes_.rows; }

  [[nodiscard]] std::size_t kv_pages() const override { return table_.pages(); }

  void map_page(std::size_t slot, std::size_t block, Page page) override {
    table_.map(slot, block, page);
    has_new_table_ = true;
  }

  void copy_page(Page from, Page to) override {
    gpu_.make_current();
    stream_.copy(cache_.data() + to * sizes_.page, cache_.data() + from * sizes_.page, sizes_.page);
  }

 private:
  engine::Logits run(std::span<const Row> rows, const Monitor& /*a step is brief*/,
                     const engine::Observer& observer) override {
    begin(rows);
    const auto queue = [this] {
      queue_inputs();
      for (const Operation& operation : program_.operations) queue_operation(operation);
      queue_logits();
    };
    if (observer) {
      queue_observed(rows, observer);
    } else if (rows_ <= kMostStreamedRows) {
      // For a few rows, starting the kernels one by one would take longer than running them.
      const std::tuple shape(rows_, wanted_, rows_share_slots_);
      graphs_.try_emplace(shape, stream_, queue).first->second.launch(stream_);
    } else {
      queue();
    }
    wait();
    engine::Logits logits;
    for (std::size_t row = 0; row < wanted_; ++row)
      logits.push_back({{host_logits_.data() + row * sizes_.output, program_.outputs()}});
    return logits;
  }

  void begin(std::span<const Row> rows) {
    engine::require_slots(rows, table_.slots());
    gpu_.make_current();
    if (std::exchange(has_new_table_, false)) {
      std::ranges::copy(table_.entries(), host_table_.data());
      stream_.upload(device_table_.data(), host_table_.data(), table_.entries().size());
    }
    StepInputs& inputs = *host_inputs_.data();
    const std::size_t width = program_.width();
    rows_ = wanted_ = 0;
    std::set<std::size_t> slots;
    for (const Row& row : rows) {
      slots.insert(row.slot);
      engine::start_row(program_, row, {embeddings_.data() + rows_ * width, width});
      inputs.places.at(rows_) = {narrow(row.slot), narrow(row.position)};
      if (row.wants_logits() || !program_.has_head) inputs.wanted.at(wanted_++) = narrow(rows_);
      ++rows_;
    }
    rows_share_slots_ = slots.size() < rows_;
  }

  void queue_observed(std::span<const Row> rows, const engine::Observer& observer) const {
    const auto show = [&](std::size_t operation, compiler::BufferId buffer, std::size_t count) {
      const PinnedBuffer<float> copy(rows.size() * count);
      stream_.download(copy.data(), buffers_[buffer].data(), rows.size() * count);
      wait();
      for (std::size_t row = 0; row < rows.size(); ++row)
        observer({operation, rows[row].position, 0, {copy.data() + row * count, count}});
    };
    queue_inputs();
    show(compiler::kEmbedding, kResidual, program_.width());
    for (std::size_t index = 0; index < program_.operations.size(); ++index) {
      const Operation& operation = program_.operations[index];
      queue_operation(operation);
      if (!program_.is_head(operation))
        show(index, operation.result, program_.results_of(operation));
    }
    queue_logits();
  }

  void queue_inputs() const {
    stream_.upload(inputs_.data(), host_inputs_.data(), 1);
    stream_.upload(buffers_[kResidual].data(), embeddings_.data(), rows_ * program_.width());
  }

  // An operation reads rows as wide as its source's last writer made them, with no gaps between.
  void queue_operation(const Operation& operation) const {
    if (program_.is_head(operation) && wanted_ == 0) return;
    const Launch launch{stream_.get(), gpu_.multiprocessors, gpu_.overlaps_kernels};
    const cudaError_t error = match(
        operation.kind,
        [&](const Matmul& it) {
          return launch_matmul(program_.dtype, work_for(operation, it), launch);
        },
        [&](const HeadNorm& /*has no kernel*/) -> cudaError_t { refuse(program_, operation); },
        [&](const Attention& it) {
          return launch_attend(program_.dtype, work_for(operation, it), launch);
        });
    if (error != cudaSuccess)
      check(error, fmt::format("start {}", compiler::operation_name(operation)));
  }

  void queue_logits() const {
    if (wanted_ == 0) return;
    stream_.download(host_logits_.data(), buffers_[program_.output_buffer()].data(),
                     wanted_ * sizes_.output);
  }

  void wait() const {
    done_.record(stream_);
    done_.wait();
  }

  [[nodiscard]] MatmulWork work_for(const Operation& operation, const Matmul& matmul) const {
    const bool is_head = program_.is_head(operation);
    const compiler::RopeTable rope = matmul.epilogue == compiler::Epilogue::rope
                                         ? program_.rope_tables[matmul.rope.table]
                                         : compiler::RopeTable();
    return {
        .rows = narrow(is_head ? wanted_ : rows_),
        .blocks = narrow(numerics::blocks_in(matmul.inputs)),
        .outputs = narrow(matmul.outputs),
        .strips = 0,
        .epilogue = matmul.epilogue,
        .tables = image_.tables(),
        .source = buffers_[operation.source].data(),
        .source_rows = is_head ? inputs_.data()->wanted.data() : nullptr,
        .gain = image_.at<float>(matmul.gain()),
        .norm = matmul.prologue ? matmul.prologue->constants : numerics::Norm(),
        .operands = reinterpret_cast<Quad*>(operands_.data()),
        .roundings = roundings_.data(),
        .row_scales = row_scales_.data(),
        .weights = image_.at<Quad>(matmul.weights),
        .scales = image_.at<float>(matmul.scales),
        .bias = image_.at<float>(matmul.bias),
        .result = buffers_[operation.result].data(),
        .places = inputs_.data()->places.data(),
        .rope_angles = image_.at<float>(rope.angles),
        .rope_outputs = narrow(matmul.rope.values),
        .head_size = narrow(rope.head_size),
    };
  }

  [[nodiscard]] AttendWork work_for(const Operation& operation, const Attention& attention) const {
    const compiler::KvCache& shape = program_.kv_caches[attention.cache];
    return {
        .rows = narrow(rows_),
        .heads = narrow(attention.heads),
        .kv_heads = narrow(shape.kv_heads),
        .head_blocks = narrow(numerics::blocks_in(shape.head_size)),
        .tables = image_.tables(),
        .places = inputs_.data()->places.data(),
        .qkv = buffers_[operation.source].data(),
        .result = buffers_[operation.result].data(),
        .cache = cache_.data() + sizes_.cache_starts[attention.cache],
        .page_quads = narrow(sizes_.page),
        .page_table = device_table_.data(),
        .cache_blocks = narrow(numerics::blocks_in(program_.context)),
        .rows_share_slots = rows_share_slots_,
    };
  }

  const Program& program_;
  Gpu gpu_;
  engine::PageTable table_;
  bool has_new_table_ = true;
  Sizes sizes_{program_, table_};
  Image image_;
  std::size_t rows_ = 0;
  std::size_t wanted_ = 0;
  bool rows_share_slots_ = false;

  DeviceBuffer<Quad> cache_{sizes_.cache};
  DeviceBuffer<Page> device_table_{table_.entries().size()};
  DeviceBuffer<StepInputs> inputs_{1};
  std::vector<DeviceBuffer<float>> buffers_;  // The program's.
  DeviceBuffer<float> operands_{sizes_.rows * sizes_.input};
  DeviceBuffer<Rounding> roundings_{sizes_.roundings};
  DeviceBuffer<float> row_scales_{sizes_.rows};

  PinnedBuffer<Page> host_table_{table_.entries().size()};
  PinnedBuffer<StepInputs> host_inputs_{1};
  PinnedBuffer<float> embeddings_{sizes_.rows * program_.width()};
  PinnedBuffer<float> host_logits_{sizes_.rows * sizes_.output};

  // By what decides the kernels: the rows, those that want logits, and whether any share a slot.
  std::map<std::tuple<std::size_t, std::size_t, bool>, Graph> graphs_;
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

#include "devices/cuda/cuda_device.h"

#include <set>
#include <utility>

#include "devices/cuda/operations.h"
#include "engine/state_cache.h"

namespace dtrans::cuda {
namespace {

using compiler::kResidual;
using compiler::Program;
using engine::Page;
using engine::Row;

engine::PageTable page_table_for(const Program& program, const Options& options) {
  return {options.slots, program.context, options.pages};
}

Gpu open_gpu(const Program& program, const Options& options) {
  require_kernels(program);
  Gpu gpu(options.index);
  const Sizes sizes(program, page_table_for(program, options), options.checkpoints);
  gpu.require_memory(Image::bytes_for(program), sizes.cache_bytes(),
                     sizes.rows * (sizes.input + sizes.all_buffers) * sizeof(float));
  return gpu;
}

class CudaDevice final : public engine::Device, public engine::PagedKv, public engine::Checkpoints {
 public:
  CudaDevice(const Program& program, const Options& options, const Monitor& monitor)
      : program_(program),
        gpu_(open_gpu(program, options)),
        table_(page_table_for(program, options)),
        sizes_(program, table_, options.checkpoints),
        image_(program, options.threads, monitor) {
    memory_.clear(sizes_, stream_);
    *host_inputs_.data() = {};
  }

  [[nodiscard]] std::size_t pass_rows() const override { return sizes_.rows; }
  [[nodiscard]] std::size_t free_rows() const override { return kMostStreamedRows; }

  [[nodiscard]] std::size_t kv_pages() const override { return table_.pages(); }

  void map_page(std::size_t slot, std::size_t block, Page page) override {
    table_.map(slot, block, page);
    has_new_table_ = true;
  }

  void copy_page(Page from, Page to) override { copy(memory_.pages, from, to, sizes_.page); }

  [[nodiscard]] std::size_t checkpoints() const override { return sizes_.states - table_.slots(); }
  [[nodiscard]] std::size_t state_slots() const override { return table_.slots(); }

  void copy_state(std::size_t from, std::size_t to) override {
    copy(memory_.states, from, to, sizes_.state);
  }

 private:
  void copy(const DeviceBuffer<Quad>& all, std::size_t from, std::size_t to,
            std::size_t size) const {
    gpu_.make_current();
    stream_.copy(all.data() + to * size, all.data() + from * size, size);
  }

  engine::Logits run(std::span<const Row> rows, const Monitor& /*a step is brief*/,
                     const engine::Observer& observer) override {
    const StepShape shape = begin(rows);
    const OperationQueue operations{program_,
                                    image_,
                                    sizes_,
                                    memory_,
                                    {stream_.get(), gpu_.multiprocessors, gpu_.overlaps_kernels},
                                    shape};
    const auto queue = [&] {
      queue_inputs(rows.size());
      if (observer) show(rows, compiler::kEmbedding, observer);
      for (std::size_t index = 0; index < program_.operations.size(); ++index) {
        operations.add(index);
        if (observer && !program_.is_head(program_.operations[index])) show(rows, index, observer);
      }
      if (shape.wanted == 0) return;
      stream_.download(host_outputs_.data(), memory_.buffers[program_.output_buffer()].data(),
                       shape.wanted * output_width_);
    };
    // For a few rows, starting the kernels one by one would take longer than running them.
    if (!observer && shape.rows <= kMostStreamedRows) {
      graphs_.try_emplace(shape, stream_, queue).first->second.launch(stream_);
    } else {
      queue();
    }
    wait();
    engine::Logits logits;
    for (int row = 0; row < shape.wanted; ++row)
      logits.push_back({{host_outputs_.data() + row * output_width_, program_.outputs()}});
    return logits;
  }

  StepShape begin(std::span<const Row> rows) {
    engine::require_slots(rows, table_.slots());
    gpu_.make_current();
    if (std::exchange(has_new_table_, false)) {
      std::ranges::copy(table_.entries(), host_table_.data());
      stream_.upload(memory_.page_table.data(), host_table_.data(), table_.entries().size());
    }
    StepInputs& inputs = *host_inputs_.data();
    const std::size_t width = program_.width();
    StepShape shape;
    std::set<std::size_t> slots;
    for (const Row& row : rows) {
      if (!slots.insert(row.slot).second) shape.rows_share_slots = true;
      engine::start_row(program_, row, {embeddings_.data() + shape.rows * width, width});
      engine::start_layer_inputs(program_, row, layer_inputs_.data() + shape.rows * layer_width_);
      inputs.places.at(shape.rows) = {static_cast<int>(row.slot), static_cast<int>(row.position)};
      if (row.wants_logits() || !program_.has_head) inputs.wanted.at(shape.wanted++) = shape.rows;
      ++shape.rows;
    }
    return shape;
  }

  void queue_inputs(std::size_t rows) const {
    stream_.upload(memory_.inputs.data(), host_inputs_.data(), 1);
    stream_.upload(memory_.buffers[kResidual].data(), embeddings_.data(), rows * program_.width());
    if (const auto& it = program_.layer_embedding)
      stream_.upload(memory_.buffers[it->buffer].data(), layer_inputs_.data(), rows * layer_width_);
  }

  void show(std::span<const Row> rows, std::size_t index, const engine::Observer& observer) const {
    const compiler::Operation* const it =
        index == compiler::kEmbedding ? nullptr : &program_.operations[index];
    const compiler::BufferId buffer = it != nullptr ? it->result : kResidual;
    const std::size_t count = it != nullptr ? program_.results_of(*it) : program_.width();
    const float* const first =
        memory_.buffers[buffer].data() + (it != nullptr ? it->first_result() : 0);
    const PinnedBuffer<float> values(rows.size() * count);
    for (std::size_t row = 0; row < rows.size(); ++row)
      stream_.download(values.data() + row * count, first + row * program_.buffers[buffer].width,
                       count);
    wait();
    for (std::size_t row = 0; row < rows.size(); ++row)
      observer({index, rows[row].position, 0, {values.data() + row * count, count}});
  }

  void wait() const {
    done_.record(stream_);
    done_.wait();
  }

  const Program& program_;
  Gpu gpu_;
  engine::PageTable table_;
  bool has_new_table_ = true;
  Sizes sizes_;
  Image image_;
  Memory memory_{program_, sizes_, table_.entries().size()};

  std::size_t output_width_ = program_.buffers[program_.output_buffer()].width;
  std::size_t layer_width_ =
      program_.layer_embedding ? program_.buffers[program_.layer_embedding->buffer].width : 0;
  PinnedBuffer<Page> host_table_{table_.entries().size()};
  PinnedBuffer<StepInputs> host_inputs_{1};
  PinnedBuffer<float> embeddings_{sizes_.rows * program_.width()};
  PinnedBuffer<float> layer_inputs_{sizes_.rows * layer_width_};
  PinnedBuffer<float> host_outputs_{sizes_.rows * output_width_};

  std::map<StepShape, Graph> graphs_;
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

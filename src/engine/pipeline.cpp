#include "engine/pipeline.h"

#include <algorithm>
#include <cmath>
#include <future>
#include <utility>

#include "base/support/counting.h"
#include "compiler/ir/stages.h"
#include "engine/cycle_counter.h"
#include "engine/page_table.h"
#include "engine/state_cache.h"

namespace dtrans::engine {
namespace {

class Pipeline final : public Device, public PagedKv, public Checkpoints, public CycleCounter {
 public:
  Pipeline(std::vector<compiler::Program> stages, const OpenStage& open)
      : stages_(std::move(stages)) {
    for (const compiler::Program& stage : stages_) devices_.push_back(open(stage, devices_.size()));
  }

  [[nodiscard]] std::size_t pass_rows() const override { return devices_[0]->pass_rows(); }

  // Stages on one CPU would only compete for its cores.
  [[nodiscard]] std::size_t prompt_rows() const override {
    const bool are_cards =
        devices_.size() > 1 && dynamic_cast<const CycleCounter*>(devices_[0].get()) != nullptr;
    return std::max(pass_rows(), are_cards ? stages_[0].context : 0);
  }
  [[nodiscard]] std::size_t free_rows() const override { return devices_[0]->free_rows(); }
  [[nodiscard]] std::size_t max_rollback() const override { return devices_[0]->max_rollback(); }

  // The devices are of one kind, and have as many pages each.
  [[nodiscard]] std::size_t kv_pages() const override {
    const auto* const paged = dynamic_cast<const PagedKv*>(devices_[0].get());
    return paged != nullptr ? paged->kv_pages() : 0;
  }

  void map_page(std::size_t slot, std::size_t block, Page page) override {
    for (const auto& device : devices_) dynamic_cast<PagedKv&>(*device).map_page(slot, block, page);
  }

  void copy_page(Page from, Page to) override {
    for (const auto& device : devices_) dynamic_cast<PagedKv&>(*device).copy_page(from, to);
  }

  [[nodiscard]] std::size_t checkpoints() const override {
    const auto* const first = dynamic_cast<const Checkpoints*>(devices_[0].get());
    return first != nullptr ? first->checkpoints() : 0;
  }

  [[nodiscard]] std::size_t state_slots() const override {
    return dynamic_cast<const Checkpoints&>(*devices_[0]).state_slots();
  }

  void copy_state(std::size_t from, std::size_t to) override {
    for (const auto& device : devices_) dynamic_cast<Checkpoints&>(*device).copy_state(from, to);
  }

  void start_decode() override {
    is_decoding_ = true;
    for (const auto& device : devices_) engine::start_decode(*device);
  }

  // The first card's, with the cycles of all.
  std::optional<AcceleratorReport> take_report() override {
    std::optional<AcceleratorReport> all;
    std::vector<Cycles> prompts;
    for (const auto& device : devices_) {
      const std::optional<AcceleratorReport> own = engine::take_report(*device);
      if (!own) return std::nullopt;
      prompts.push_back(own->prefill);
      if (all) all->prefill += own->prefill;
      if (all) all->decode += own->decode;
      if (!all) all = own;
    }
    if (all && tiles_ > prompt_steps_) add_overlap(prompts, *all);
    tiles_ = prompt_steps_ = 0;
    is_decoding_ = false;
    return all;
  }

 private:
  using Floats = std::vector<float>;

  // The counters are read once a request, so every tile is taken to be as long as the mean.
  void add_overlap(std::span<const Cycles> prompts, AcceleratorReport& report) const {
    const double tiles = static_cast<double>(tiles_) / static_cast<double>(prompt_steps_);
    std::vector<StageTime> cycles;
    std::vector<StageTime> seconds;
    for (const Cycles& it : prompts) {
      const auto total = static_cast<double>(it.total);
      const double with_host = total / report.clock_mhz / 1e6 + it.host.seconds;
      cycles.push_back({total, total / tiles});
      seconds.push_back({with_host, with_host / tiles});
    }
    report.prefill.overlapped = std::llround(overlap_of(cycles, tiles));
    report.prefill.overlapped_seconds = overlap_of(seconds, tiles);
  }

  Logits run(std::span<const Row> rows, const Monitor& monitor, const Observer& observer) override {
    const std::size_t length = tile_rows(rows.size(), devices_.size(), pass_rows(), free_rows());
    std::vector<std::span<const Row>> tiles;
    for (std::size_t first = 0; first < rows.size(); first += length)
      tiles.push_back(rows.subspan(first, std::min(length, rows.size() - first)));
    tiles_ += is_decoding_ ? 0 : tiles.size();
    prompt_steps_ += is_decoding_ ? 0 : 1;
    if (tiles.size() > 1 && !observer) return run_at_once(tiles, monitor);
    Logits outputs;
    for (const std::span<const Row> tile : tiles) outputs = run_in_turn(tile, monitor, observer);
    return outputs;
  }

  // Each stage has a thread, and leaves each tile's residual streams for the next. A stage that
  // fails breaks its promises, which ends those after it.
  Logits run_at_once(std::span<const std::span<const Row>> tiles, const Monitor& monitor) {
    const Monitor watch{.cancel = monitor.cancel, .pulses = monitor.pulses};
    std::vector<std::future<Logits>> stages;
    std::vector<std::future<Floats>> inputs;
    for (std::size_t card = 0; card < devices_.size(); ++card) {
      std::vector<std::promise<Floats>> outputs(card + 1 < devices_.size() ? tiles.size() : 0);
      std::vector<std::future<Floats>> next;
      next.reserve(outputs.size());
      for (std::promise<Floats>& it : outputs) next.push_back(it.get_future());
      stages.push_back(std::async(std::launch::async, &Pipeline::run_stage, this, card, tiles,
                                  std::exchange(inputs, std::move(next)), std::move(outputs),
                                  watch));
    }
    Logits logits;
    for (std::future<Logits>& stage : stages) logits = stage.get();
    return logits;
  }

  Logits run_stage(std::size_t card, std::span<const std::span<const Row>> tiles,
                   std::vector<std::future<Floats>> inputs,
                   std::vector<std::promise<Floats>> outputs, const Monitor& monitor) {
    Logits made;
    for (std::size_t tile = 0; tile < tiles.size(); ++tile) {
      std::vector<Row> rows(tiles[tile].begin(), tiles[tile].end());
      const Floats residuals = inputs.empty() ? Floats() : inputs[tile].get();
      for (std::size_t row = 0; row < rows.size() && !inputs.empty(); ++row)
        rows[row].residual = &residuals[row * stages_[card].width()];
      made = devices_[card]->step(rows, monitor);
      if (outputs.empty()) continue;
      Floats next;
      for (const RowLogits& row : made)
        next.insert(next.end(), row.values.begin(), row.values.end());
      outputs[tile].set_value(std::move(next));
    }
    return made;
  }

  Logits run_in_turn(std::span<const Row> asked, const Monitor& monitor, const Observer& observer) {
    std::vector<Row> rows(asked.begin(), asked.end());
    std::size_t first_operation = 0;
    const Observer renumbered = [&](Outputs it) {
      if (it.operation == compiler::kEmbedding && first_operation > 0) return;
      it.operation += first_operation;
      observer(it);
    };
    Logits outputs;
    for (std::size_t card = 0; card < devices_.size(); ++card) {
      for (std::size_t row = 0; row < outputs.size(); ++row)
        rows[row].residual = outputs[row].values.data();
      outputs = devices_[card]->step(rows, monitor, observer ? renumbered : observer);
      first_operation += stages_[card].operations.size();
    }
    return outputs;
  }

  std::vector<compiler::Program> stages_;
  std::vector<std::unique_ptr<Device>> devices_;
  // Since the last report.
  bool is_decoding_ = false;
  std::size_t prompt_steps_ = 0;
  std::size_t tiles_ = 0;
};

}  // namespace

std::size_t tile_rows(std::size_t rows, std::size_t stages, std::size_t pass_rows,
                      std::size_t free_rows) {
  if (stages == 1 || rows <= pass_rows) return equal_share(rows, pass_rows);
  constexpr std::size_t kTilesForEachStage = 8;
  const std::size_t step = 4 * free_rows;
  const std::size_t length = divide_up(rows, kTilesForEachStage * stages * step) * step;
  return equal_share(rows, std::min(length, pass_rows));
}

double overlap_of(std::span<const StageTime> stages, double tiles) {
  if (tiles <= 1) return 0;
  double in_turn = 0;
  double draining = 0;
  for (const StageTime& it : stages) {
    in_turn += it.all;
    draining += it.last;
  }
  double filling = 0;
  double longest = 0;
  for (const StageTime& it : stages) {
    draining -= it.last;
    longest = std::max(longest, filling + it.all + draining);
    filling += (it.all - it.last) / (tiles - 1);
  }
  return std::max(in_turn - longest, 0.0);
}

std::unique_ptr<Device> make_pipeline(const compiler::Program& whole, std::size_t cards,
                                      const OpenStage& open) {
  return std::make_unique<Pipeline>(compiler::split_into_stages(whole, cards), open);
}

}  // namespace dtrans::engine

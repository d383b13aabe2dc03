#include "devices/card/card_device.h"

#include <algorithm>
#include <array>
#include <deque>

#include "base/numerics/block.h"
#include "devices/card/counters.h"
#include "devices/card/loaded_card.h"
#include "devices/card/ring.h"
#include "engine/cycle_counter.h"
#include "engine/health.h"
#include "fpga/backend/depths.h"
#include "fpga/timing/host_work.h"

namespace dtrans::card {
namespace {

using engine::Row;
using numerics::kBlock;

// A board's host may be held up between the starts of two cards, while the first waits for the
// second.
std::uint32_t patience_of(const RingOptions& options, const Transport& transport) {
  const std::optional<double> deadline = transport.deadline_seconds();
  const auto usual = static_cast<double>(options.patience);
  if (options.maps.size() == 1 || !deadline) return options.patience;
  return static_cast<std::uint32_t>(
      std::clamp(*deadline / 2 * options.hardware.clock_mhz * 1e6, usual, 0x1p31));
}

std::deque<LoadedCard> load_cards(const compiler::Program& program, const RingOptions& options,
                                  std::span<const std::shared_ptr<Transport>> transports,
                                  const Monitor& monitor) {
  // A card that still runs an earlier program would send frames to those that are ready.
  for (const std::shared_ptr<Transport>& it : transports.subspan(1)) (*it).reset();
  std::deque<LoadedCard> cards;
  for (const std::shared_ptr<Transport>& it : transports) {
    cards.emplace_back(
        backend::Target{program, options.hardware, options.maps.at(cards.size()), options.without},
        it, patience_of(options, *it), monitor);
  }
  return cards;
}

std::vector<Card*> cores_of(std::deque<LoadedCard>& cards) {
  std::vector<Card*> cores;
  cores.reserve(cards.size());
  for (LoadedCard& it : cards) cores.push_back(&it.card);
  return cores;
}

// The cards of a ring wait for each other, so the first one's cycles stand for all.
class CardDevice final : public engine::Device,
                         public engine::CycleCounter,
                         public engine::HealthChecks,
                         public engine::FaultInjection {
 public:
  CardDevice(const compiler::Program& program, RingOptions options,
             std::span<const std::shared_ptr<Transport>> transports, const Monitor& monitor)
      : options_(std::move(options)),
        cards_(load_cards(program, options_, transports, monitor)),
        first_(cards_.front()),
        ring_(cores_of(cards_), options_.first_number),
        counters_(first_.card),
        trace_{options_.hardware.name,
               std::string(transports[0]->source()),
               options_.hardware.clock_mhz,
               {}} {
    for (LoadedCard& it : cards_) it.card.take_host_work();  // Loading is no request's cost.
  }

  [[nodiscard]] std::size_t pass_rows() const override { return first_.target.pass_rows(); }
  [[nodiscard]] std::size_t free_rows() const override { return first_.target.free_rows(); }
  [[nodiscard]] std::size_t max_rollback() const override { return backend::kMaxRollback; }

  [[nodiscard]] std::size_t weight_chunks() const override {
    std::size_t chunks = 0;
    for (const LoadedCard& it : cards_) chunks += it.weight_chunks();
    return chunks;
  }

  void check_weight_chunk(std::size_t index) override {
    auto card = cards_.begin();
    for (; index >= card->weight_chunks(); ++card) index -= card->weight_chunks();
    card->check_weight_chunk(index);
  }

  void flip_weight(std::uint64_t random_bits) override {
    cards_[(random_bits >> 8) % cards_.size()].flip_weight(random_bits);
  }

  bool fail_reads() override {
    Probes* const probes = cards_.back().probes();
    if (probes != nullptr) probes->fail_reads();
    return probes != nullptr;
  }

  // A ring reports the sum of its errors and of its power, and its hottest sensor.
  [[nodiscard]] std::optional<BoardHealth> health() const override {
    std::optional<BoardHealth> all;
    for (const LoadedCard& it : cards_) {
      const std::optional<BoardHealth> own = it.card.transport().health();
      if (!own) continue;
      if (!all) all.emplace();
      const auto add = [](auto& sum, const auto& more) {
        if (more) sum = sum.value_or(0) + *more;
      };
      add(all->corrected_errors, own->corrected_errors);
      add(all->uncorrected_errors, own->uncorrected_errors);
      add(all->watts, own->watts);
      all->celsius = std::max(all->celsius, own->celsius);
    }
    return all;
  }

  void start_decode() override { phase_ = kDecode; }

  std::optional<AcceleratorReport> take_report() override {
    std::array<Cycles, 2> phases;
    if (std::exchange(has_run_, false)) phases = counters_.take();
    host_work_[kDecode].add(first_.card.take_host_work());
    for (const std::size_t phase : {kPrefill, kDecode})
      phases.at(phase).host = std::exchange(host_work_.at(phase), {});
    phase_ = kPrefill;
    return AcceleratorReport{
        trace_.hardware, trace_.source, trace_.clock_mhz, phases[kPrefill], phases[kDecode],
        health(),        trace_};
  }

 private:
  // Each phase has a bank of the counters.
  static constexpr std::size_t kPrefill = 0;
  static constexpr std::size_t kDecode = 1;

  engine::Logits run(std::span<const Row> rows, const Monitor& monitor,
                     const engine::Observer& observer) override {
    engine::require_slots(rows, first_.target.map.slots);
    std::deque<backend::Schedule> schedules;
    std::vector<Launch> launches;
    for (LoadedCard& it : cards_) {
      schedules.push_back(
          backend::schedule(it.target, rows, observer && !it.target.map.traces.empty()));
      launches.push_back({schedules.back().instructions, it.set_rows(rows), phase_});
    }
    has_run_ = true;
    ring_.run(launches, monitor);
    observer ? show_traces(rows, schedules[0], observer) : add_spans(schedules[0]);
    std::vector<engine::Logits> shares;
    for (LoadedCard& it : cards_) {
      shares.push_back(it.outputs.read(rows));
      HostWork& work = host_work_.at(phase_);
      work.add(it.card.take_host_work());
      work.seconds += timing::sampling_seconds(it.target, rows);
    }
    return shares.size() == 1 ? shares[0] : join(rows, shares);
  }

  engine::Logits join(std::span<const Row> rows, std::span<const engine::Logits> shares) {
    joined_.assign(shares[0].size(), {});
    engine::Logits logits;
    for (const Row& row : rows) {
      if (first_.target.program.has_head && !row.wants_logits()) continue;
      engine::TopLogits& all = joined_[logits.size()];
      const bool is_whole = !first_.target.program.has_head || row.wants == engine::Wants::all;
      if (is_whole) all.values.resize(first_.target.program.outputs());
      for (std::size_t card = 0; card < cards_.size(); ++card) {
        const std::size_t first = cards_[card].target.outputs().first;
        const engine::RowLogits& share = shares[card][logits.size()];
        if (is_whole)
          std::ranges::copy(share.values, all.values.begin() + static_cast<std::ptrdiff_t>(first));
        if (!is_whole)
          engine::merge_top(share.values, share.tokens, static_cast<Token>(first), row.top_k, all);
      }
      logits.push_back({all.values, all.tokens});
    }
    return logits;
  }

  void add_spans(const backend::Schedule& schedule) {
    constexpr std::size_t kMostSpans = 200'000;
    if (trace_.spans.size() >= kMostSpans || first_.probes() == nullptr) return;
    const std::vector<timing::UnitSpans> spans = first_.probes()->unit_spans();
    if (spans.empty()) return;
    timing::add_spans(first_.target.program, schedule, spans, passes_++, traced_cycles_, trace_);
    traced_cycles_ += spans.back()[static_cast<std::size_t>(Unit::store)].last + depths::kEndCycles;
  }

  void show_traces(std::span<const Row> rows, const backend::Schedule& schedule,
                   const engine::Observer& observer) {
    for (std::size_t row = 0; row < rows.size(); ++row) {
      for (const auto& [operation, place] : schedule.traces) {
        std::vector<float> values(place.lines * kBlock);
        first_.outputs.read_floats(place.lane, place.at(row), values);
        observer({operation, rows[row].position, 0, values});
      }
    }
  }

  RingOptions options_;
  std::deque<LoadedCard> cards_;
  LoadedCard& first_;
  Ring ring_;
  Counters counters_;
  std::vector<engine::TopLogits> joined_;
  std::size_t phase_ = kPrefill;
  bool has_run_ = false;  // Since the last report.
  std::array<HostWork, 2> host_work_;
  Trace trace_;
  std::size_t passes_ = 0;
  std::uint64_t traced_cycles_ = 0;
};

}  // namespace

std::unique_ptr<engine::Device> make_device(const compiler::Program& program, Options options,
                                            std::shared_ptr<Transport> transport,
                                            const Monitor& monitor) {
  const std::array transports = {std::move(transport)};
  return make_ring(
      program, {std::move(options.hardware), {std::move(options.map)}, std::move(options.without)},
      transports, monitor);
}

std::unique_ptr<engine::Device> make_ring(const compiler::Program& program, RingOptions options,
                                          std::span<const std::shared_ptr<Transport>> transports,
                                          const Monitor& monitor) {
  return std::make_unique<CardDevice>(program, std::move(options), transports, monitor);
}

}  // namespace dtrans::card

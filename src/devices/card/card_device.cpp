#include "devices/card/card_device.h"

#include <cstring>

#include "base/numerics/block.h"
#include "base/support/digest.h"
#include "base/support/fail.h"
#include "devices/card/card.h"
#include "engine/cycle_counter.h"
#include "engine/health.h"
#include "fpga/backend/image.h"
#include "fpga/backend/schedule.h"

namespace dtrans::card {
namespace {

using backend::kLineBytes;
using engine::Row;
using numerics::kBlock;

static_assert(kBlock * sizeof(float) == kLineBytes);

class CardDevice final : public engine::Device,
                         public engine::CycleCounter,
                         public engine::HealthChecks,
                         public engine::FaultInjection {
 public:
  CardDevice(const compiler::Program& program, Options options,
             std::shared_ptr<Transport> transport, const Monitor& monitor)
      : program_(program),
        hardware_(std::move(options.hardware)),
        map_(std::move(options.map)),
        target_{program, hardware_, map_, std::move(options.without)},
        image_(program, hardware_),
        card_(std::move(transport), hardware_, {map_.lines, map_.program, map_.geometry.norm}),
        trace_{hardware_.name, std::string(card_.transport().source()), hardware_.clock_mhz, {}} {
    write_weights(monitor);
    clear_caches(monitor);
  }

  [[nodiscard]] std::size_t pass_rows() const override { return target_.pass_rows(); }

  [[nodiscard]] std::size_t weight_chunks() const override { return chunks_.size(); }

  void check_weight_chunk(std::size_t index) override {
    const Chunk& chunk = chunks_[index];
    backend::Bytes found(chunk.lines * kLineBytes);
    card_.transport().read_memory(chunk.lane, chunk.line, found);
    if (digest_of(std::span(found)) == chunk.checksum) return;
    fail(ErrorKind::corrupt, "the weights in lane {}'s memory have changed, in lines {} to {}",
         chunk.lane, chunk.line, chunk.line + chunk.lines - 1);
  }

  void flip_weight(std::uint64_t random_bits) override {
    const Chunk& chunk = chunks_[random_bits % chunks_.size()];
    const std::size_t line = chunk.line + (random_bits >> 16) % chunk.lines;
    backend::Bytes bytes(kLineBytes);
    card_.transport().read_memory(chunk.lane, line, bytes);
    bytes[random_bits >> 56] ^= static_cast<std::uint8_t>(1U << (random_bits >> 53 & 7));
    card_.transport().write_memory(chunk.lane, line, bytes);
  }

  bool fail_reads() override { return card_.transport().fail_reads(); }

  [[nodiscard]] std::optional<BoardHealth> health() const override {
    return card_.transport().health();
  }

  [[nodiscard]] Cycles cycles() const override { return cycles_; }

  [[nodiscard]] std::optional<AcceleratorReport> describe() const override {
    return AcceleratorReport{hardware_.name,
                             std::string(card_.transport().source()),
                             hardware_.clock_mhz,
                             {},
                             {},
                             health(),
                             trace_};
  }

 private:
  struct Chunk {
    std::size_t lane;
    std::size_t line;
    std::size_t lines;
    std::uint64_t checksum;
  };

  void write_weights(const Monitor& monitor) {
    const std::size_t line_bytes = kLineBytes * hardware_.lanes;
    for (const backend::Stream& stream : map_.streams) {
      for (std::size_t lane = 0; lane < hardware_.lanes; ++lane) {
        throw_if_cancelled(monitor);
        const backend::Bytes bytes = image_.stream(stream, lane);
        card_.transport().write_memory(lane, stream.address, bytes);
        chunks_.push_back({lane, stream.address, stream.lines, digest_of(std::span(bytes))});
      }
      report(monitor, {"writing the card's memory", (stream.address + stream.lines) * line_bytes,
                       map_.caches.address * line_bytes});
    }
  }

  // A tile is read whole, and reading ECC memory that was never written can hang a card.
  void clear_caches(const Monitor& monitor) {
    const backend::Bytes zeros(map_.caches.lines * kLineBytes);
    for (std::size_t cache = 0; cache < map_.slots * program_.kv_caches.size(); ++cache) {
      throw_if_cancelled(monitor);
      for (std::size_t lane = 0; lane < hardware_.lanes; ++lane)
        card_.transport().write_memory(lane, map_.caches.at(cache), zeros);
    }
  }

  engine::Logits run(std::span<const Row> rows, const Monitor& monitor,
                     const engine::Observer& observer) override {
    observer ? run_observed(rows, monitor, observer) : run_counted(rows, monitor);
    engine::Logits logits = read_logits(rows);
    if (const HostWork work = card_.take_host_work(); !observer) cycles_.host.add(work);
    return logits;
  }

  void run_counted(std::span<const Row> rows, const Monitor& monitor) {
    constexpr std::size_t kMostSpans = 200'000;
    const backend::Schedule schedule = backend::schedule(target_, rows);
    const Cycles spent = execute(rows, schedule, monitor);
    if (trace_.spans.size() < kMostSpans) {
      timing::add_spans(program_, schedule, card_.transport().unit_spans(), passes_++,
                        cycles_.total, trace_);
    }
    cycles_ += spent;
  }

  // Its cycles are not counted, since it runs each instruction twice.
  void run_observed(std::span<const Row> rows, const Monitor& monitor,
                    const engine::Observer& observer) {
    const backend::Schedule schedule = backend::schedule(target_, rows, map_.traces.lines > 0);
    execute(rows, schedule, monitor);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      for (const auto& [operation, first_output, blocks, offset] : schedule.traces) {
        observer({operation, rows[row].position, first_output,
                  read_blocks(map_.traces.at(row) + offset, blocks)});
      }
    }
  }

  Cycles execute(std::span<const Row> rows, const backend::Schedule& schedule,
                 const Monitor& monitor) {
    engine::require_slots(rows, map_.slots);
    for (std::size_t index = 0; index < rows.size(); ++index) write_row(index, rows[index]);
    return card_.run(schedule.instructions, monitor);
  }

  void write_row(std::size_t index, const Row& row) {
    card_.set_row(index, row.position, row.slot * program_.kv_caches.size() * map_.caches.lines);
    for (std::size_t lane = 0; lane < hardware_.lanes; ++lane) {
      card_.write_memory(lane, map_.embeddings.at(index), image_.embedding(row, lane));
      if (!map_.geometry.has_rope) continue;
      card_.write_memory(lane, map_.rope_angles.at(index), image_.rope_angles(row.position, lane));
    }
  }

  engine::Logits read_logits(std::span<const Row> rows) {
    logits_.clear();
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (program_.has_head && !rows[row].wants_logits()) continue;
      logits_.push_back(read_blocks(map_.logits.at(row), numerics::blocks_in(program_.outputs())));
      logits_.back().resize(program_.outputs());
    }
    engine::Logits logits;
    for (const std::vector<float>& it : logits_) logits.push_back({it});
    return logits;
  }

  // The `memory` sink deals blocks out to the lanes in turn.
  std::vector<float> read_blocks(std::size_t line, std::size_t blocks) {
    const std::size_t lanes = hardware_.lanes;
    std::vector<float> values(blocks * kBlock);
    for (std::size_t lane = 0; lane < std::min(lanes, blocks); ++lane) {
      backend::Bytes bytes(divide_up(blocks - lane, lanes) * kLineBytes);
      card_.read_memory(lane, line, bytes);
      for (std::size_t block = lane; block < blocks; block += lanes)
        std::memcpy(&values[block * kBlock], &bytes[block / lanes * kLineBytes], kLineBytes);
    }
    return values;
  }

  const compiler::Program& program_;
  backend::Hardware hardware_;
  backend::MemoryMap map_;
  backend::Target target_;
  backend::Image image_;
  Card card_;
  std::vector<Chunk> chunks_;
  Cycles cycles_;
  Trace trace_;
  std::size_t passes_ = 0;
  std::vector<std::vector<float>> logits_;
};

}  // namespace

std::unique_ptr<engine::Device> make_device(const compiler::Program& program, Options options,
                                            std::shared_ptr<Transport> transport,
                                            const Monitor& monitor) {
  return std::make_unique<CardDevice>(program, std::move(options), std::move(transport), monitor);
}

}  // namespace dtrans::card

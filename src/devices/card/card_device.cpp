#include "devices/card/card_device.h"

#include <cstring>

#include "base/numerics/block.h"
#include "base/support/digest.h"
#include "base/support/fail.h"
#include "devices/card/card.h"
#include "fpga/backend/image.h"
#include "fpga/backend/schedule.h"

namespace dtrans::card {
namespace {

using backend::kLineBytes;
using engine::Row;
using numerics::kBlock;

static_assert(kBlock * sizeof(float) == kLineBytes);

class CardDevice final : public engine::Device {
 public:
  CardDevice(const compiler::Program& program, Options options,
             std::shared_ptr<Transport> transport, const Monitor& monitor)
      : program_(program),
        hardware_(std::move(options.hardware)),
        map_(std::move(options.map)),
        target_{program, hardware_, map_, std::move(options.without)},
        image_(program, hardware_),
        card_(std::move(transport), hardware_, {map_.lines, map_.program, program.norm}),
        trace_{hardware_.name, std::string(card_.transport().source()), hardware_.clock_mhz, {}} {
    write_weights(monitor);
    clear_caches(monitor);
  }

  [[nodiscard]] std::size_t pass_rows() const override { return target_.pass_rows(); }

  engine::Logits step(std::span<const Row> rows, const Monitor& monitor) override {
    constexpr std::size_t kMostSpans = 200'000;
    const backend::Schedule schedule = backend::schedule(target_, rows);
    const Cycles spent = run(rows, schedule, monitor);
    if (trace_.spans.size() < kMostSpans) {
      timing::add_spans(program_, schedule, card_.transport().unit_spans(), passes_++,
                        cycles_.total, trace_);
    }
    cycles_ += spent;
    return read_logits(rows);
  }

  engine::Logits trace(std::span<const Row> rows, const Monitor& monitor,
                       const engine::Observer& shown) override {
    const backend::Schedule schedule = backend::schedule(target_, rows, map_.traces.lines > 0);
    run(rows, schedule, monitor);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      for (const auto& [operation, first_output, blocks, offset] : schedule.traces) {
        shown({operation, rows[row].position, first_output,
               read_blocks(map_.traces.at(row) + offset, blocks)});
      }
    }
    return read_logits(rows);
  }

  [[nodiscard]] std::size_t weight_pieces() const override { return pieces_.size(); }

  void check_piece(std::size_t index) override {
    const Piece& piece = pieces_[index];
    backend::Bytes found(piece.lines * kLineBytes);
    card_.transport().read_memory(piece.lane, piece.line, found);
    if (digest_of(std::span(found)) == piece.checksum) return;
    fail(ErrorKind::corrupt, "the weights in lane {}'s memory have changed, in lines {} to {}",
         piece.lane, piece.line, piece.line + piece.lines - 1);
  }

  bool flip_weight(std::uint64_t random_bits) override {
    const Piece& piece = pieces_[random_bits % pieces_.size()];
    const std::size_t line = piece.line + (random_bits >> 16) % piece.lines;
    backend::Bytes bytes(kLineBytes);
    card_.transport().read_memory(piece.lane, line, bytes);
    bytes[random_bits >> 56] ^= static_cast<std::uint8_t>(1U << (random_bits >> 53 & 7));
    card_.transport().write_memory(piece.lane, line, bytes);
    return true;
  }

  bool fail_reads() override { return card_.transport().fail_reads(); }

  [[nodiscard]] std::optional<BoardHealth> health() const override {
    return card_.transport().health();
  }

  [[nodiscard]] Cycles cycles() const override { return cycles_; }

  [[nodiscard]] std::optional<AcceleratorReport> report_since(
      const Cycles& start, const Cycles& prefilled) const override {
    AcceleratorReport report{hardware_.name,
                             std::string(card_.transport().source()),
                             hardware_.clock_mhz,
                             prefilled,
                             cycles_,
                             card_.transport().health(),
                             trace_};
    report.prefill -= start;
    report.decode -= prefilled;
    return report;
  }

 private:
  struct Piece {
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
        pieces_.push_back({lane, stream.address, stream.lines, digest_of(std::span(bytes))});
      }
      report(monitor, {"writing the card's memory", (stream.address + stream.lines) * line_bytes,
                       map_.caches.address * line_bytes});
    }
  }

  // A tile is read whole, and reading ECC memory that was never written can hang a card.
  void clear_caches(const Monitor& monitor) {
    const backend::Bytes zeros(map_.caches.lines * kLineBytes);
    for (std::size_t cache = 0; cache < map_.slots * program_.layers; ++cache) {
      throw_if_cancelled(monitor);
      for (std::size_t lane = 0; lane < hardware_.lanes; ++lane)
        card_.transport().write_memory(lane, map_.caches.at(cache), zeros);
    }
  }

  Cycles run(std::span<const Row> rows, const backend::Schedule& schedule, const Monitor& monitor) {
    engine::require_slots(rows, map_.slots);
    for (std::size_t index = 0; index < rows.size(); ++index) write_row(index, rows[index]);
    return card_.run(schedule.instructions, monitor);
  }

  void write_row(std::size_t index, const Row& row) {
    card_.set_row(index, row.position, row.slot * program_.layers * map_.caches.lines);
    for (std::size_t lane = 0; lane < hardware_.lanes; ++lane) {
      card_.transport().write_memory(lane, map_.embeddings.at(index), image_.embedding(row, lane));
      if (!program_.rotary.is_present()) continue;
      card_.transport().write_memory(lane, map_.turns.at(index), image_.turns(row.position, lane));
    }
  }

  engine::Logits read_logits(std::span<const Row> rows) {
    logits_.clear();
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (program_.has_head && !rows[row].wants_logits) continue;
      logits_.push_back(read_blocks(map_.logits.at(row), numerics::blocks_in(program_.outputs())));
      logits_.back().resize(program_.outputs());
    }
    return {logits_.begin(), logits_.end()};
  }

  // The `memory` sink deals blocks out to the lanes in turn.
  std::vector<float> read_blocks(std::size_t line, std::size_t blocks) {
    const std::size_t lanes = hardware_.lanes;
    std::vector<float> values(blocks * kBlock);
    for (std::size_t lane = 0; lane < std::min(lanes, blocks); ++lane) {
      backend::Bytes bytes(divide_up(blocks - lane, lanes) * kLineBytes);
      card_.transport().read_memory(lane, line, bytes);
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
  std::vector<Piece> pieces_;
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

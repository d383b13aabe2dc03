// A device for the Engine's tests. Its KV cache holds the tokens themselves, and a row's logits are
// a hash of all that it reads there, so any slip with a page or a slot changes them.
#pragma once

#include <gtest/gtest.h>

#include <deque>

#include "base/support/digest.h"
#include "engine/engine.h"
#include "engine/page_table.h"
#include "engine/top_logits.h"
#include "helpers/random_model.h"

namespace dtrans::test {

inline constexpr std::size_t kFakeVocabulary = 80;

inline std::vector<float> fake_logits(std::span<const Token> tokens) {
  std::vector<float> logits(kFakeVocabulary);
  std::uint64_t state = digest_of(tokens);
  for (float& logit : logits) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    logit = static_cast<float>(state >> 58) / 8;  // So coarse that some are equal.
  }
  return logits;
}

/// The tokens that the job should draw, and why it should stop, by a plain loop.
inline std::pair<std::vector<Token>, StopReason> lone_run(const engine::Job& job,
                                                          std::size_t context,
                                                          std::span<const Token> eos = {}) {
  std::vector<Token> all(job.tokens.data(), job.tokens.data() + job.prompt_tokens);
  std::vector<Token> drawn;
  while (drawn.size() < job.max_tokens) {
    if (all.size() > context) return {drawn, StopReason::context};
    const Token token = sample(fake_logits(all), job.sampling, all.size());
    if (std::ranges::count(eos, token) > 0) return {drawn, StopReason::eos};
    all.push_back(token);
    drawn.push_back(token);
  }
  return {drawn, StopReason::length};
}

inline std::vector<Token> drawn_by(const engine::Job& job) {
  return {job.drawn().begin(), job.drawn().end()};
}

class FakeDevice final : public engine::Device, public engine::PagedKv {
 public:
  struct Options {
    std::size_t context = 300;
    std::size_t slots = 4;
    std::size_t pages = 0;
    std::size_t pass_rows = 32;
    bool is_paged = true;
  };

  explicit FakeDevice(const Options& options)
      : options_(options),
        table_(options.slots, options.context, options.pages),
        pages_(table_.pages()) {
    program.vocabulary = kFakeVocabulary;
    program.context = options.context;
  }

  [[nodiscard]] std::size_t pass_rows() const override { return options_.pass_rows; }
  [[nodiscard]] std::size_t free_rows() const override { return 8; }
  [[nodiscard]] std::size_t kv_pages() const override {
    return options_.is_paged ? table_.pages() : 0;
  }
  void map_page(std::size_t slot, std::size_t block, engine::Page page) override {
    table_.map(slot, block, page);
  }
  void copy_page(engine::Page from, engine::Page to) override { pages_.at(to) = pages_.at(from); }

  compiler::Program program;
  std::vector<std::vector<engine::Row>> steps;
  /// The next step writes nonsense where its rows belong, and then throws.
  bool fails_next = false;

 private:
  Token& at(std::size_t slot, std::size_t position) {
    return pages_.at(table_.of(slot)[position / engine::kPagePositions])
        .at(position % engine::kPagePositions);
  }

  engine::Logits run(std::span<const engine::Row> rows, const Monitor& /*monitor*/,
                     const engine::Observer& /*observer*/) override {
    EXPECT_LE(rows.size(), options_.pass_rows);
    engine::require_slots(rows, options_.slots);
    // A real device writes all of a step's keys before any row attends.
    for (const engine::Row& row : rows) at(row.slot, row.position) = fails_next ? -1 : row.token;
    if (std::exchange(fails_next, false)) throw Error(ErrorKind::device, "planted");

    steps.emplace_back(rows.begin(), rows.end());
    kept_.clear();
    engine::Logits logits;
    for (const engine::Row& row : rows) {
      if (!row.wants_logits()) continue;
      std::vector<Token> seen;
      while (seen.size() <= row.position) seen.push_back(at(row.slot, seen.size()));
      engine::TopLogits& it = kept_.emplace_back(engine::TopLogits{fake_logits(seen), {}});
      if (row.wants == Wants::top_k) engine::select_top(fake_logits(seen), row.top_k, it);
      logits.push_back({it.values, it.tokens});
    }
    return logits;
  }

  Options options_;
  engine::PageTable table_;
  std::vector<std::array<Token, engine::kPagePositions>> pages_;
  std::deque<engine::TopLogits> kept_;
};

}  // namespace dtrans::test

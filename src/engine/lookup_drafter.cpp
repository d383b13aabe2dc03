#include "engine/lookup_drafter.h"

#include <map>
#include <unordered_map>
#include <utility>

#include "engine/kv_cache.h"

namespace dtrans::engine {
namespace {

constexpr std::size_t kLongestMatch = 16;
constexpr std::size_t kLongestGuess = 64;
constexpr std::size_t kMostCandidates = 64;
constexpr std::size_t kMostRemembered = 1 << 16;  // Tokens of earlier replies.
constexpr Token kBetweenReplies = -1;

struct Guess {
  std::size_t matched = 0;  // Tokens before it.
  std::vector<Token> tokens = {};
};

// A text, with chains through the places at which each pair of tokens ends, as in LZ77.
class TextIndex {
 public:
  [[nodiscard]] std::span<const Token> text() const { return text_; }

  // A place is indexed only once a token follows it.
  void append(std::span<const Token> tokens) {
    for (const Token token : tokens) {
      const std::size_t end = text_.size();
      if (end > 0) after_token_[text_.back()] = end;
      earlier_.push_back(end > 1 ? std::exchange(after_pair_[pair_of(text_)], end) : 0);
      text_.push_back(token);
    }
  }

  // What follows the longest match for the end of `tokens`; of equal ones, the latest.
  [[nodiscard]] Guess guess_after(std::span<const Token> tokens) const {
    std::size_t best = find(after_token_, tokens.back());
    std::size_t matched = best > 0 ? 1 : 0;
    std::size_t place = tokens.size() > 1 ? find(after_pair_, pair_of(tokens)) : 0;
    for (std::size_t tried = 0; place > 0 && tried < kMostCandidates; ++tried) {
      std::size_t length = 2;
      while (length < std::min({place, tokens.size(), kLongestMatch}) &&
             text_[place - length - 1] == tokens[tokens.size() - length - 1])
        ++length;
      if (length > matched) std::tie(best, matched) = std::tie(place, length);
      place = earlier_[place];
    }
    if (matched == 0) return {};
    const std::span rest = text().subspan(best, std::min(text_.size() - best, kLongestGuess));
    return {matched, {rest.begin(), std::ranges::find(rest, kBetweenReplies)}};
  }

 private:
  using Places = std::unordered_map<std::int64_t, std::size_t>;

  static std::int64_t pair_of(std::span<const Token> tokens) {
    return tokens[tokens.size() - 2] * (std::int64_t{1} << 32) + tokens.back();
  }
  static std::size_t find(const Places& places, std::int64_t key) {
    const auto found = places.find(key);
    return found != places.end() ? found->second : 0;
  }

  std::vector<Token> text_;
  Places after_token_;  // The latest. No place is 0.
  Places after_pair_;
  std::vector<std::size_t> earlier_;  // For each place, the one before it after the same pair.
};

class LookupDrafter final : public Drafter {
 public:
  LookupDrafter() {
    for (double matched = 0; by_match_.size() <= kLongestMatch; ++matched)
      by_match_.emplace_back(matched / (matched + 4));
  }

  std::vector<Token> draft(const Job& job, std::size_t slot, RowBudget& budget) override {
    Slot& it = slots_[slot];
    if (common_prefix(it.index.text(), job.tokens) < it.index.text().size()) it = {};
    const std::span added = std::span(job.tokens).subspan(it.index.text().size());
    learn(it.guess, added);
    it.index.append(added);

    it.guess = it.index.guess_after(job.tokens);
    if (Guess other = replies_.guess_after(job.tokens);
        other.matched > it.guess.matched && !other.tokens.empty())
      it.guess = std::move(other);

    std::vector<Token> taken;
    double chance = 1;
    for (const Token token : it.guess.tokens) {
      chance *= acceptance_after(it.guess.matched + taken.size()).chance();
      if (!budget.take(chance)) break;
      taken.push_back(token);
    }
    return taken;
  }

  void remember(const Job& job) override {
    if (replies_.text().size() > kMostRemembered) {
      TextIndex newer;
      newer.append(replies_.text().last(kMostRemembered / 2));
      replies_ = std::move(newer);
    }
    replies_.append(job.drawn());
    replies_.append({&kBetweenReplies, 1});
  }

 private:
  struct Slot {
    TextIndex index;
    Guess guess;  // For what follows the index's text, whether or not it was drafted.
  };

  Acceptance& acceptance_after(std::size_t matched) {
    return by_match_[std::min(matched, kLongestMatch)];
  }

  void learn(const Guess& guess, std::span<const Token> drawn) {
    for (std::size_t index = 0; index < std::min(guess.tokens.size(), drawn.size()); ++index) {
      const bool is_right = guess.tokens[index] == drawn[index];
      acceptance_after(guess.matched + index).count(is_right);
      if (!is_right) return;
    }
  }

  std::map<std::size_t, Slot> slots_;
  TextIndex replies_;
  std::vector<Acceptance> by_match_;
};

}  // namespace

std::unique_ptr<Drafter> make_lookup_drafter() { return std::make_unique<LookupDrafter>(); }

}  // namespace dtrans::engine

// Many generations, each in a slot, sharing the passes of a device. Each gets the tokens that
// `generate` would give it alone.
#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "dtrans/session.h"
#include "engine/device.h"

namespace dtrans::engine {

struct Job {
  std::uint64_t index = 0;
  /// The prompt, then those drawn. A job that resumes starts with some drawn already.
  std::vector<Token> tokens;
  std::size_t prompt_tokens = 0;
  std::size_t max_tokens = 0;
  Sampling sampling;
  /// The last so many of those came from a card that no check has cleared since. They are drawn
  /// again while the cache refills, and the job goes on from the first that differs.
  std::size_t unchecked = 0;
  /// If the caller chooses the slots: this job's, and how many of its positions that holds already.
  std::optional<std::size_t> slot;
  std::size_t cached = 0;

  // One of these is set when it ends.
  std::optional<StopReason> stop_reason;
  std::string error;

  [[nodiscard]] std::span<const Token> drawn() const {
    return std::span(tokens).subspan(prompt_tokens);
  }

  static auto fields_of(auto& it) {
    return std::tie(it.index, it.tokens, it.prompt_tokens, it.max_tokens, it.sampling, it.unchecked,
                    it.slot, it.cached, it.stop_reason, it.error);
  }
};

struct Drawn {
  std::uint64_t job;
  std::uint32_t ordinal;  ///< Among that job's new tokens. It replaces any from there on.
  Token token;
};

class Batcher {
 public:
  struct Pass {
    std::vector<Drawn> drawn;
    std::vector<Job> ended;
    double new_share = 1;  ///< Of its rows: the others only refill the cache of a job that resumes.
  };

  struct Room {
    std::size_t first_slot = 0;
    std::size_t slots = 0;
    std::size_t pass_rows = 0;
    std::size_t context = 0;
  };

  Batcher(const Room& room, std::vector<Token> eos) : room_(room), eos_(std::move(eos)) {}

  [[nodiscard]] std::size_t size() const { return running_.size(); }
  [[nodiscard]] bool has_room() const { return size() < room_.slots; }

  /// There must be room. Its prompt must fit the context and the vocabulary.
  void add(Job job);

  /// The rows of the next pass, which may be none. `finish` must be the next call.
  std::vector<Row> plan();
  Pass finish(const Logits& logits);

 private:
  struct Running {
    Job job;
    std::size_t slot = 0;
    std::size_t fed = 0;
    std::size_t fed_before = 0;  // In an earlier run.
  };

  struct Wanted {
    Running* by;
    std::size_t position;  // Of the token to draw.
  };

  void stop_at_limits(Job& job) const;
  void draw(const Wanted& wanted, std::span<const float> logits, Pass& pass) const;

  Room room_;
  std::vector<Token> eos_;
  std::vector<Running> running_;  // Oldest first.
  std::vector<Wanted> wanted_;
  double new_share_ = 1;
};

}  // namespace dtrans::engine

// Many generations on one device, each in a slot, sharing its passes. Each gets the tokens that
// `generate` would give it alone.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dtrans/session.h"
#include "runtime/device.h"

namespace dtrans::runtime {

struct Job {
  std::uint64_t index = 0;
  /// The prompt, then those drawn. A job that resumes starts with some drawn already.
  std::vector<Token> tokens;
  std::size_t prompt_tokens = 0;
  std::size_t max_tokens = 0;
  Sampling sampling;

  // One of these is set when it ends.
  std::optional<StopReason> stop_reason;
  std::string error;

  [[nodiscard]] std::span<const Token> drawn() const {
    return std::span(tokens).subspan(prompt_tokens);
  }
};

struct Drawn {
  std::uint64_t job;
  std::uint32_t ordinal;  ///< Among that job's new tokens.
  Token token;
};

class Batcher {
 public:
  struct Pass {
    std::vector<Drawn> drawn;
    std::vector<Job> ended;
    double new_share = 1;  ///< Of its rows: the others only refill the cache of a job that resumes.
  };

  Batcher(Device& device, std::size_t slots, std::size_t context, std::vector<Token> eos)
      : device_(device), context_(context), eos_(std::move(eos)), slots_(slots) {}

  [[nodiscard]] bool has_room() const { return running_.size() < slots_; }
  [[nodiscard]] bool is_idle() const { return running_.empty(); }

  /// There must be room. Its prompt must fit the context and the vocabulary.
  void add(Job job);
  Pass step(const Monitor& monitor);

 private:
  struct Running {
    Job job;
    std::size_t slot = 0;
    std::size_t fed = 0;
    std::size_t fed_before = 0;  // In an earlier run.
  };

  void stop_at_limits(Job& job) const;
  void draw(Job& job, std::span<const float> logits, Pass& pass) const;

  Device& device_;
  std::size_t context_;
  std::vector<Token> eos_;
  std::size_t slots_;
  std::vector<Running> running_;  // Oldest first.
};

}  // namespace dtrans::runtime

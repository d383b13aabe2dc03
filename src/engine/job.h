// One request as the Engine holds it. It is plain data, so that it can be sent to a rank, written
// to a journal, and resumed anywhere.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "compiler/ir/program.h"
#include "dtrans/error.h"
#include "dtrans/session.h"
#include "engine/vocabulary.h"

namespace dtrans::engine {

struct LogitBias {
  Token token;
  float bias;
};

struct Job {
  std::uint64_t id = 0;
  /// The prompt, then those drawn. A job that resumes starts with some drawn already.
  std::vector<Token> tokens = {};
  std::size_t prompt_tokens = 0;
  std::size_t max_tokens = 0;
  Sampling sampling = {};
  /// How many of the last tokens are unverified, such as those from a card that has since failed.
  /// They are drawn again while the KV cache refills, and the job goes on from the first that
  /// differs.
  std::size_t unchecked = 0;

  /// Set by a caller that assigns the slots itself, and knows that this one holds `cached`
  /// positions of the job. Such a caller turns the prefix cache off.
  std::optional<std::size_t> slot = {};
  /// Otherwise the Engine sets it, to the positions that the prefix cache supplied.
  std::size_t cached = 0;

  // When it ends, it has a reason or an error.
  std::optional<StopReason> stop_reason = {};
  std::string error = {};
  ErrorKind error_kind = ErrorKind::bad_input;

  std::vector<Token> eos = {};  ///< To draw one of these ends the job.
  std::vector<std::string> stop = {};
  std::vector<LogitBias> biases = {};
  Grammar grammar = {};

  /// If set, each token from position `first_scored` on gets an entry in `logprobs`, with this many
  /// of the likeliest tokens. Tokens that a job resumes with are scored if they lack one.
  std::optional<std::size_t> top_logprobs = {};
  std::size_t first_scored = 0;
  std::vector<Logprobs> logprobs = {};

  [[nodiscard]] bool has_ended() const { return stop_reason || !error.empty(); }
  [[nodiscard]] std::span<const Token> drawn() const {
    return std::span(tokens).subspan(prompt_tokens);
  }
  /// Whether the token at `position` is still to be scored.
  [[nodiscard]] bool scores(std::size_t position) const {
    return top_logprobs && position >= first_scored + logprobs.size();
  }
  /// What a cache may supply. It has no logits, so it ends before the first that are needed.
  [[nodiscard]] std::span<const Token> reusable_prefix() const;

  /// Makes a draft of all but the first `verified` new tokens, and drops their scores.
  void mark_unchecked_after(std::size_t verified);

  static auto fields_of(auto& it) {
    return std::tie(it.id, it.tokens, it.prompt_tokens, it.max_tokens, it.sampling, it.unchecked,
                    it.slot, it.cached, it.stop_reason, it.error, it.error_kind, it.eos, it.stop,
                    it.biases, it.grammar, it.top_logprobs, it.first_scored, it.logprobs);
  }
};

struct Drawn {
  std::uint64_t job;
  std::uint32_t ordinal;  ///< Among that job's new tokens. It replaces any from there on.
  Token token;
};

struct Scored {
  std::uint64_t job;
  std::size_t index;  ///< In its `logprobs`.
  Logprobs logprobs;

  static auto fields_of(auto& it) { return std::tie(it.job, it.index, it.logprobs); }
};

/// Gives a job, which has its prompt, what `decoding` asks for. Throws if that is not valid, or
/// needs a `vocabulary` and has none. Positions below `job.cached` cannot be scored.
void apply_decoding(const Decoding& decoding, const compiler::Program& program,
                    const Vocabulary* vocabulary, Job& job);

/// Throws unless there are some, all are in the vocabulary, and they fit from `position` on.
void require_feedable(const compiler::Program& program, std::size_t position,
                      std::span<const Token> tokens);
void require_in_vocabulary(const compiler::Program& program, std::span<const Token> tokens);

}  // namespace dtrans::engine

// One sequence that its caller extends and rewinds: an Engine with one slot, and one job at a time.
#pragma once

#include <memory>
#include <span>

#include "dtrans/session.h"
#include "engine/engine.h"

namespace dtrans::engine {

/// Its methods are those of dtrans::Session, which says what they do.
class Sequence {
 public:
  /// `program` and `vocabulary` must outlive the sequence.
  Sequence(const compiler::Program& program, std::unique_ptr<Device> device,
           const Vocabulary* vocabulary = nullptr, Drafting drafting = {})
      : program_(program),
        device_(std::move(device)),
        vocabulary_(vocabulary),
        engine_(program, *device_, {.vocabulary = vocabulary, .drafting = std::move(drafting)}) {}

  std::span<const float> feed(std::span<const Token> tokens, const Monitor& monitor,
                              const Observer& observer = {});
  void feed_each(std::span<const Token> tokens, const Session::LogitsCallback& on_logits,
                 const Monitor& monitor);
  void rewind(std::size_t position);

  /// It knows no text: `options.on_token` is given none, and `Generation::text` stays empty.
  /// `options.more_eos` are the only tokens that end it.
  Generation generate(std::span<const Token> prompt, const GenerateOptions& options);

  [[nodiscard]] const compiler::Program& program() const { return program_; }
  [[nodiscard]] Device& device() const { return *device_; }
  [[nodiscard]] std::size_t position() const { return tokens_.size(); }
  [[nodiscard]] std::size_t context() const { return program_.context; }

 private:
  [[nodiscard]] Job job_with(std::span<const Token> tokens) const;
  StepResult prefill(Job job, JobOptions options, const Monitor& monitor,
                     const Observer& observer = {});
  StopReason decode(StepResult step, const GenerateOptions& options, Generation& result);

  const compiler::Program& program_;
  std::unique_ptr<Device> device_;
  const Vocabulary* vocabulary_;
  Engine engine_;
  std::vector<Token> tokens_;  // Those that have been fed.
};

}  // namespace dtrans::engine

// A model with its device. Nothing here touches Python, so it all runs without the GIL.
#pragma once

#include <variant>

#include "python/options.h"

namespace dtrans::python {

/// One thread at a time may use its device. Results are JSON.
class LoadedModel {
 public:
  LoadedModel(const std::string& name, ModelOptions options, const Monitor& monitor);

  [[nodiscard]] const Model& model() const { return model_; }

  /// The session, rewound to its start.
  Session& session(const Monitor& monitor);
  void close() { device_.emplace<std::monostate>(); }

  std::string generate(std::span<const Token> prompt, const GenerateOptions& options);
  std::vector<std::string> generate_many(std::vector<std::vector<Token>> prompts,
                                         const GenerateOptions& options);

  /// A row for each token.
  std::vector<float> logits(std::span<const Token> tokens, const Monitor& monitor);
  /// The log-probability of each token but the first.
  std::vector<float> logprobs(std::span<const Token> tokens, const Monitor& monitor);

  [[nodiscard]] std::string verify(std::span<const Token> prompt, std::size_t new_tokens,
                                   const Monitor& monitor) const;

 private:
  [[nodiscard]] EngineOptions options_with(const Monitor& monitor) const;

  Model model_;
  EngineOptions options_;
  // A board has one owner, so only one of the two is open at a time.
  std::variant<std::monostate, Session, Engine> device_;
};

}  // namespace dtrans::python

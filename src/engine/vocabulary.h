// What the Engine needs to know of text, for stop strings and for constrained decoding.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "dtrans/types.h"

namespace dtrans::engine {

/// The texts that a reply may be.
struct Grammar {
  /// JSON that meets a schema, between two fixed texts.
  struct Alternative {
    std::string prefix = {};
    std::string schema = {};
    std::string suffix = {};

    static auto fields_of(auto& it) { return std::tie(it.prefix, it.schema, it.suffix); }
  };
  /// Whether free text between <think> and </think> comes first. The prompt may have opened it.
  enum class Reasoning : std::uint8_t { none, optional, opened };

  std::vector<Alternative> alternatives = {};  ///< With none, a reply is free.
  Reasoning reasoning = Reasoning::none;

  static auto fields_of(auto& it) { return std::tie(it.alternatives, it.reasoning); }
};

/// Follows one reply through a grammar.
class Matcher {
 public:
  virtual ~Matcher() = default;

  virtual void accept(Token token) = 0;

  /// Sets the logit of each token that cannot come next to minus infinity. Those in `eos` can only
  /// follow a whole text. False if the text is whole, and nothing can be added.
  virtual bool mask(std::span<float> logits, std::span<const Token> eos) = 0;
};

/// Any number of threads may use one at once.
class Vocabulary {
 public:
  virtual ~Vocabulary() = default;

  [[nodiscard]] virtual std::string_view bytes_of(Token token) const = 0;

  /// Throws for a schema that is not valid, or that has a keyword which cannot be enforced.
  [[nodiscard]] virtual std::unique_ptr<Matcher> match(const Grammar& grammar) const = 0;
};

}  // namespace dtrans::engine

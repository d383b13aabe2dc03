// Text to tokens and back.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dtrans/chat_template.h"
#include "dtrans/export.h"
#include "dtrans/types.h"

namespace dtrans {

struct LoadOptions;

/// Immutable: copies share their data, and any number of threads may use one at once.
class Tokenizer {
 public:
  /// Loads the tokenizer of `model`, named as for `Model::load`, without touching its weights.
  /// A `file` replaces the model's own; docs/models.md lists the kinds.
  DTRANS_API static Tokenizer load(const std::string& model, const std::filesystem::path& file = {},
                                   const Monitor& monitor = {});
  /// The same, with the tokenizer file, the revision and the adapter in `options`.
  DTRANS_API static Tokenizer load_with(const std::string& model, const LoadOptions& options);

  /// The tokens of UTF-8 `text` alone.
  [[nodiscard]] DTRANS_API std::vector<Token> encode(std::string_view text) const;

  /// The tokens that start a sequence: with the special tokens that the tokenizer adds, and
  /// the model's BOS if there would otherwise be none at all.
  [[nodiscard]] DTRANS_API std::vector<Token> encode_prompt(std::string_view text) const;

  /// Always valid UTF-8: bytes that form no character become U+FFFD.
  [[nodiscard]] DTRANS_API std::string decode(std::span<const Token> tokens) const;

  /// The prompt for the next reply. `conversation` is JSON, with `messages` and perhaps `tools`, as
  /// in OpenAI's API.
  [[nodiscard]] DTRANS_API ChatPrompt
  apply_chat_template(std::string_view conversation, const TemplateOptions& options = {}) const;

  /// Separates the reasoning and the tool calls in the text that the model wrote after `prompt`.
  [[nodiscard]] DTRANS_API ChatReply parse_reply(const ChatPrompt& prompt, std::string_view text,
                                                 const TemplateOptions& options = {}) const;

 private:
  friend struct Internals;
  struct State;
  explicit Tokenizer(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

}  // namespace dtrans

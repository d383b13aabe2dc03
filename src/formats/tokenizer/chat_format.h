// The built-in chat templates. A model's own is Jinja, which we recognise but do not run.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dtrans/chat.h"
#include "formats/tokenizer/pipeline.h"

namespace dtrans::tokenizer {

std::optional<ChatTemplate> recognise_template(std::string_view jinja);

/// Only the template's own markers become special tokens: a message is always text.
class ChatFormat {
 public:
  /// `jinja` supplies the details, such as a default system prompt, if it is of this kind.
  /// `pipeline` must outlive the format. Throws if it lacks the template's markers.
  ChatFormat(ChatTemplate kind, std::string_view jinja, const Pipeline& pipeline,
             std::optional<Token> bos);

  /// All up to the model's first word.
  [[nodiscard]] std::vector<Token> first_turn(const std::optional<std::string>& system,
                                              std::string_view message) const;
  /// The same from the model's last word on.
  [[nodiscard]] std::vector<Token> next_turn(std::string_view message) const;

  /// Those that end a turn, and those with which the model would start someone else's.
  [[nodiscard]] std::vector<Token> stop_tokens() const;

 private:
  class Writer;

  [[nodiscard]] Token marker(std::string_view spelling) const;
  void open(Writer& writer, std::string_view role) const;
  void close(Writer& writer) const;
  void ask(Writer& writer, std::string_view message) const;
  [[nodiscard]] std::string_view content_of(std::string_view message) const;

  ChatTemplate kind_;
  const Pipeline& pipeline_;
  std::optional<Token> bos_;  // If the template starts with one.
  Token end_of_turn_;
  std::optional<std::string> default_system_;
  std::string before_system_;
};

}  // namespace dtrans::tokenizer

// A conversation with an instruction-tuned model.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "dtrans/chat_template.h"
#include "dtrans/export.h"
#include "dtrans/session.h"

namespace dtrans {

struct ChatOptions {
  /// Without one, the template's default is used, if it has one.
  std::optional<std::string> system = {};
  /// Without one, the model's own is run.
  std::optional<ChatTemplate> chat_template = {};
  SessionOptions session = {};
  TemplateOptions templating = {};  ///< `chat_template` stands for its `named`.
};

/// Keeps the KV cache between turns, so each costs only its own tokens. One thread at a time.
class Chat {
 public:
  /// Throws `ErrorKind::unsupported` if there is no template.
  DTRANS_API explicit Chat(Model model, const ChatOptions& options = {});
  DTRANS_API Chat(Chat&& other) noexcept;
  DTRANS_API Chat& operator=(Chat&& other) noexcept;
  DTRANS_API ~Chat();

  /// `message` is only text, even where it spells a special token. Throws `ErrorKind::limit` if it
  /// does not fit the context. That, or cancelling before the first token, leaves no trace of it.
  DTRANS_API Generation reply(std::string_view message, const GenerateOptions& options = {});

  /// Starts a new conversation.
  DTRANS_API void clear();

  /// The conversation so far, to the last reply's last word. A turn only adds to it, unless the
  /// template rewrites earlier turns, as those do that drop their reasoning.
  [[nodiscard]] DTRANS_API std::span<const Token> tokens() const;
  [[nodiscard]] DTRANS_API ChatTemplate chat_template() const;
  [[nodiscard]] DTRANS_API const Session& session() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace dtrans

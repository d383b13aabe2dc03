// A chat template with its tokenizer. All that dtrans knows of a template, it learns by running it.
#pragma once

#include "formats/chat/conversation.h"
#include "formats/chat/date.h"
#include "formats/chat/prompt_encoder.h"
#include "formats/chat/reply_parser.h"
#include "formats/jinja/template.h"

namespace dtrans::chat {

/// What a model's files say.
struct ModelTemplate {
  std::string jinja;  ///< Empty if there is none.
  std::string bos_token;
  std::string eos_token;
};

/// Immutable: any number of threads may use one at once.
class Format {
 public:
  /// `pipeline` must outlive the format. Throws if there is no template, or it cannot be parsed.
  Format(const tokenizer::Pipeline& pipeline, const ModelTemplate& own,
         const TemplateOptions& options);

  [[nodiscard]] jinja::Text render(const Conversation& conversation) const;
  [[nodiscard]] const PromptEncoder& encoder() const { return encoder_; }

  /// The built-in template that writes a turn as this one does, or else `jinja`.
  [[nodiscard]] ChatTemplate kind() const { return kind_; }
  /// The tokens that end a turn, and those with which the model would start someone else's.
  [[nodiscard]] const std::vector<Token>& stop_tokens() const { return stop_tokens_; }
  /// How the template shows the model a tool call.
  [[nodiscard]] ToolFormat tool_format() const { return tool_format_; }
  [[nodiscard]] bool knows_reasoning() const { return knows_reasoning_; }

 private:
  [[nodiscard]] std::string choose(const tokenizer::Pipeline& pipeline, const ModelTemplate& own,
                                   const TemplateOptions& options) const;
  [[nodiscard]] jinja::Text run(const jinja::Template& source,
                                const Conversation& conversation) const;
  [[nodiscard]] std::string try_out(const jinja::Template& source, std::string_view request) const;
  [[nodiscard]] ChatTemplate kind_of(const jinja::Template& source) const;
  [[nodiscard]] std::vector<Token> find_stop_tokens(const tokenizer::Pipeline& pipeline) const;
  [[nodiscard]] ToolFormat find_tool_format() const;

  jinja::Variables variables_;
  std::optional<Date> date_;
  std::string source_;
  jinja::Template template_;
  PromptEncoder encoder_;
  ChatTemplate kind_;
  std::vector<Token> stop_tokens_;
  ToolFormat tool_format_;
  bool knows_reasoning_;
};

}  // namespace dtrans::chat

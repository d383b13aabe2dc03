#include "formats/chat/prompt_encoder.h"

#include "formats/chat/reply_parser.h"

namespace dtrans::chat {

using tokenizer::AddedToken;

// Some tokenizers, such as DeepSeek's, do not call their turn markers special. A user may still
// write the tags for reasoning, as a prompt that asks for them does.
PromptEncoder::PromptEncoder(const tokenizer::Pipeline& pipeline, std::string_view example)
    : pipeline_(pipeline) {
  for (const auto* list : {&pipeline.added_before_normalizing, &pipeline.added_after_normalizing}) {
    for (const auto& [content, added] : list->all()) {
      const std::string_view spelling = pipeline.bytes_of(added.token);
      const bool frames_turns = (spelling.starts_with('<') || spelling.starts_with('[')) &&
                                spelling != kOpenReasoning && spelling != kCloseReasoning &&
                                example.find(spelling) != std::string_view::npos;
      if (spelling.empty() || (!added.is_special && !frames_turns)) continue;
      markers_.add(spelling, added);
      tokens_.insert(added.token);
    }
  }
}

std::vector<Token> PromptEncoder::encode(const jinja::Text& text, bool starts_text) const {
  std::vector<Token> tokens;
  const auto is_templates = [&](const AddedToken& /*marker*/, std::size_t start, std::size_t end) {
    return text.origin(start, end) == jinja::Origin::trusted;
  };
  const auto on_text = [&](std::string_view between) {
    const std::vector<Token> more = pipeline_.encode(
        between, [&](const AddedToken& it) { return !is_marker(it.token); },
        starts_text && tokens.empty(), [&](Token it) { return is_marker(it); });
    tokens.insert(tokens.end(), more.begin(), more.end());
  };
  markers_.split(text.bytes(), is_templates, on_text, [&](Token it) { tokens.push_back(it); });
  return tokens;
}

}  // namespace dtrans::chat

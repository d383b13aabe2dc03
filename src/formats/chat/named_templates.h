// The chat templates that are built in, for models whose files have none.
#pragma once

#include <span>

#include "dtrans/chat_template.h"

namespace dtrans::chat {

struct NamedTemplate {
  ChatTemplate kind;
  std::string_view jinja;
  std::vector<std::string_view> markers;  ///< The tokenizer must have these as tokens.
};

std::span<const NamedTemplate> named_templates();

}  // namespace dtrans::chat

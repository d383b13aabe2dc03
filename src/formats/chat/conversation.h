// Messages and tools, from the form that OpenAI's API gives them to the one that templates expect.
#pragma once

#include "formats/jinja/value.h"

namespace dtrans::chat {

struct Conversation {
  jinja::List messages = {};
  jinja::Value tools = nullptr;
  jinja::Variables arguments = {};  ///< More variables for the template.
  bool adds_generation_prompt = true;
};

/// Reads the keys `messages`, `tools`, `chat_template_kwargs` and `add_generation_prompt`. A
/// message's content becomes one string, and a tool call's arguments an object. Errors name the
/// key.
Conversation read_conversation(const jinja::Dict& request);

jinja::Value make_message(std::string_view role, std::string_view content);

}  // namespace dtrans::chat

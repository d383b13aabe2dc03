// A request's `tools` and `tool_choice`.
#pragma once

#include "serving/openai/request.h"

namespace dtrans::openai {

/// The format in which the reply may call tools, given the template's own. Throws if the model
/// could choose to call one, but would not know how.
chat::ToolFormat choose_tool_format(const Json& fields, chat::ToolFormat templates);

/// The tools must have passed `choose_tool_format`.
chat::StringArguments string_arguments(const Json& fields);

/// If a call is forced, the job's grammar allows nothing else. If the model may choose, and its
/// answer has a schema, the grammar allows either.
void constrain_calls(const Json& fields, const jinja::Dict& in_order, const Request& request,
                     Decoding& decoding, engine::Job& job);

}  // namespace dtrans::openai

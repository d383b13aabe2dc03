// Hugging Face's config.json: the keys that families share, and the files of settings beside it.
#pragma once

#include <functional>
#include <string>

#include "base/support/folder.h"
#include "base/support/json.h"
#include "formats/model/model.h"

namespace dtrans::model {

// These refuse, by the key's name, what would change the result and what we lack.
void require_false(const Json& flag);
void require_runnable(const AttentionSpec& attention, const Json& heads);
std::size_t width_per_head(std::size_t width, std::size_t count, const Json& heads);
RopeSpec read_rope(const Json& config);

/// Within its window, sliding-window attention is plain attention.
void cap_context_at_window(const Json& config, Spec& spec);

/// The id that stands for BOS and EOS where a config leaves them out, if there is one.
using DefaultToken = std::function<std::optional<Token>(const Json& config)>;
SpecialTokens read_special_tokens(Folder& folder, const DefaultToken& default_token);

/// Those that differ from what transformers would take without them.
SamplingSettings read_sampling_settings(Folder& folder);

/// The Jinja source, or nothing if the model has none.
std::string read_chat_template(Folder& folder);

}  // namespace dtrans::model

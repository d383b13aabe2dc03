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
bool is_tanh_gelu(std::string_view activation);

/// One entry for each layer, or none.
std::vector<Json> list_by_layer(const Json& list, const Spec& spec);

/// Which layers `layer_types` says are of the `other` type, and not full attention. Without that
/// key, `is_usually_other` says.
using LayerTest = std::function<bool(std::size_t layer)>;
std::vector<bool> read_layer_types(const Json& config, std::string_view other,
                                   const LayerTest& is_usually_other, const Spec& spec);

inline constexpr std::size_t kUsualWindow = 4096;

/// The size of the sliding window, or 0 if there is none.
std::size_t read_window(const Json& config, std::size_t fallback);
/// Gives the window to the layers that slide, and returns which those are.
std::vector<bool> read_windows(const Json& config, std::size_t fallback,
                               const LayerTest& usually_slides, Spec& spec);

/// The first release cut these families' context to their window, and so the default stays. A
/// core without `units.windows` can then run them, too.
void default_context_to_window(const Json& config, Spec& spec);

/// For a multimodal model, the part of the config that describes its text model.
Json text_config_of(const Json& config);

/// The id that stands for BOS and EOS where a config leaves them out, if there is one.
using DefaultToken = std::function<std::optional<Token>(const Json& config)>;
SpecialTokens read_special_tokens(Folder& folder, const DefaultToken& default_token);

/// Only the settings that differ from transformers' defaults.
SamplingSettings read_sampling_settings(Folder& folder);

/// The Jinja source, or nothing if the model has none.
std::string read_chat_template(Folder& folder);

}  // namespace dtrans::model

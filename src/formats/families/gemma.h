// What Gemma 3 and Gemma 4 share.
#pragma once

#include "formats/families/llama.h"

namespace dtrans::families {

inline constexpr std::size_t kGemmaPeriod = 6;  ///< Every so many layers, one does not slide.
inline constexpr double kGemmaSlidingBase = 1e4;
inline constexpr double kGemmaGlobalBase = 1e6;

/// Reads all but the windows, RoPE and the scores' scale.
Spec read_gemma_config(const Json& config, std::size_t default_vocabulary);
/// Reads all but the scores' scale. The layers that slide have RoPE's plain form.
Spec read_gemma_gguf(const model::Gguf& gguf, model::TensorList& tensors);

Layer open_gemma_layer(const LayerTensors& it);

}  // namespace dtrans::families

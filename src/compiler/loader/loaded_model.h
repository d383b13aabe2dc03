// A model in memory: what the public Model holds, and what the serving code runs.
#pragma once

#include <filesystem>
#include <memory>

#include "dtrans/model.h"
#include "formats/archive/manifest.h"
#include "formats/tokenizer/text_stream.h"

namespace dtrans::loader {

struct ModelTokenizer {
  tokenizer::Pipeline pipeline;
  std::optional<Token> bos;

  /// With the special tokens that the model expects around a text. An empty one becomes BOS.
  [[nodiscard]] std::vector<Token> encode_prompt(std::string_view text) const;

  /// For the text after `prompt`, which started a sequence.
  [[nodiscard]] tokenizer::TextStream continuation(std::span<const Token> prompt) const;
};

struct LoadedModel : archive::Contents {
  ModelInfo info;
  std::shared_ptr<const ModelTokenizer> tokenizer;  ///< Null if it was loaded without one.
  std::filesystem::path file;                       ///< If it is a `.dtrans` file's.
  std::filesystem::file_time_type file_written;

  /// Throws if there is none.
  [[nodiscard]] const ModelTokenizer& require_tokenizer() const;

  /// The tokens that end a generation: the model's own, and `more`.
  [[nodiscard]] std::vector<Token> eos_with(std::span<const Token> more) const;

  void save(const std::filesystem::path& path, const Monitor& monitor) const;
};

}  // namespace dtrans::loader

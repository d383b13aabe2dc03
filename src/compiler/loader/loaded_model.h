// A model in memory: what the public Model holds, and what the serving code runs.
#pragma once

#include <filesystem>
#include <memory>

#include "dtrans/model.h"
#include "engine/vocabulary.h"
#include "formats/archive/manifest.h"
#include "formats/chat/format.h"
#include "formats/tokenizer/text_stream.h"

namespace dtrans::loader {

struct ModelTokenizer {
  tokenizer::Pipeline pipeline;
  std::optional<Token> bos;
  chat::ModelTemplate chat_template;

  /// With the special tokens that the model expects around a text. An empty one becomes BOS.
  [[nodiscard]] std::vector<Token> encode_prompt(std::string_view text) const;

  /// For tokens that start a text.
  [[nodiscard]] std::string decode(std::span<const Token> tokens) const;

  /// For the text after `prompt`, which started a sequence.
  [[nodiscard]] tokenizer::TextStream continuation(std::span<const Token> prompt,
                                                   std::vector<std::string> stops = {}) const;

  /// It must not outlive this.
  [[nodiscard]] chat::Format chat_format(const TemplateOptions& options) const;
};

struct LoadedModel : archive::Contents {
  ModelInfo info;
  std::shared_ptr<const ModelTokenizer> tokenizer;       ///< Null if it was loaded without one.
  std::shared_ptr<const engine::Vocabulary> vocabulary;  ///< Null without a tokenizer too.
  /// All that it was read from. No output may replace one.
  std::vector<std::filesystem::path> files;

  // These two are set only for a `.dtrans` file.
  std::filesystem::path file;
  std::uint64_t checksum = 0;

  // How it was asked for, without a monitor.
  std::string name;
  LoadOptions options;

  /// Throws if there is none.
  [[nodiscard]] const ModelTokenizer& require_tokenizer() const;

  /// Throws if a text has far more tokens than the context, and reads only its start to tell.
  void refuse_if_huge(std::string_view text) const;
  [[nodiscard]] std::vector<Token> encode_prompt(std::string_view text) const;

  /// The tokens that end a generation: the model's own, and `more`.
  [[nodiscard]] std::vector<Token> eos_with(std::span<const Token> more) const;

  /// Returns the file's checksum.
  [[nodiscard]] std::uint64_t save(const std::filesystem::path& path, const Monitor& monitor) const;
};

}  // namespace dtrans::loader

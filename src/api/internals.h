// What the public classes hold.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "api/source.h"
#include "dtrans/model.h"
#include "dtrans/tokenizer.h"
#include "formats/archive/manifest.h"
#include "formats/tokenizer/text_stream.h"

namespace dtrans {

struct Tokenizer::State {
  tokenizer::Pipeline pipeline;
  std::optional<Token> bos;
};

struct Model::State : archive::Contents {
  ModelInfo info;
  std::optional<Tokenizer> tokenizer;
  std::filesystem::path file;  ///< If it is a `.dtrans` file's.
  std::filesystem::file_time_type file_written;
};

struct Internals {
  static const Model::State& of(const Model& model) { return *model.state_; }
  static const Tokenizer::State& of(const Tokenizer& tokenizer) { return *tokenizer.state_; }

  /// For the text after `prompt`, which started a sequence.
  static tokenizer::TextStream continuation(const Model& model, std::span<const Token> prompt) {
    return {of(model.tokenizer()).pipeline,
            prompt.size() == 1 && prompt[0] == of(model).special.bos};
  }

  static Tokenizer load_tokenizer(Source& source, const std::filesystem::path& file);
};

}  // namespace dtrans

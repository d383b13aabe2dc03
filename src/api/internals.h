// What the public classes hold.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "compiler/program.h"
#include "dtrans/model.h"
#include "dtrans/tokenizer.h"
#include "model/config.h"
#include "support/folder.h"
#include "tokenizer/pipeline.h"

namespace dtrans {

struct Tokenizer::State {
  tokenizer::Pipeline pipeline;
  std::optional<Token> bos;
};

struct Model::State {
  compiler::Program program;
  ModelInfo info;
  model::SpecialTokens special;
  std::optional<Tokenizer> tokenizer;
};

struct Internals {
  static const Model::State& of(const Model& model) { return *model.state_; }
  static const Tokenizer::State& of(const Tokenizer& tokenizer) { return *tokenizer.state_; }

  static Tokenizer load_tokenizer(Folder& folder, const std::filesystem::path& file);
};

}  // namespace dtrans

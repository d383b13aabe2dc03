// What the public classes hold.
#pragma once

#include <memory>
#include <optional>

#include "compiler/loader/load.h"
#include "dtrans/model.h"
#include "dtrans/tokenizer.h"

namespace dtrans {

struct Tokenizer::State {
  std::shared_ptr<const loader::ModelTokenizer> loaded;
};

struct Model::State {
  loader::LoadedModel loaded;
  std::optional<Tokenizer> tokenizer;
};

struct Internals {
  static const loader::LoadedModel& of(const Model& model) { return model.state_->loaded; }

  static Tokenizer wrap(std::shared_ptr<const loader::ModelTokenizer> loaded) {
    return Tokenizer(std::make_shared<Tokenizer::State>(Tokenizer::State{std::move(loaded)}));
  }
};

}  // namespace dtrans

// What a MODEL argument means. A source reads, or fetches, only what it is asked for.
#pragma once

#include <memory>
#include <string>

#include "compiler/ir/program.h"
#include "dtrans/model.h"
#include "formats/model/model.h"
#include "formats/tokenizer/pipeline.h"

namespace dtrans::loader {

class Source {
 public:
  virtual ~Source() = default;

  virtual model::Summary summary() = 0;
  virtual model::SpecialTokens special_tokens() = 0;
  virtual tokenizer::Pipeline tokenizer() = 0;
  virtual std::string chat_template() { return {}; }
  virtual bool is_compiled() { return false; }

  /// The name of the weights' type. With `if_at_hand`, it is empty if they must be fetched.
  virtual std::string stored_dtype(bool if_at_hand) = 0;

  /// Settles the dtype and the context, and throws for all that can be refused without weights.
  virtual compiler::Program plan(const LoadOptions& options) = 0;

  /// Throws if checksums show that the model was altered. `load` does that too.
  virtual void check(const LoadOptions& /*options*/) {}

  /// Fills in what `plan` gave, with the summary that the weights prove to have.
  virtual std::pair<compiler::Program, model::Summary> load(const compiler::Program& planned,
                                                            const LoadOptions& options) = 0;
};

/// A path that exists wins over a hub name, and a file's content tells its format.
std::unique_ptr<Source> open_source(const std::string& name, const Monitor& monitor);

}  // namespace dtrans::loader

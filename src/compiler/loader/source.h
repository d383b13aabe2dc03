// The kinds of file that a model comes from. A source reads, or fetches, only what it is asked for.
#pragma once

#include <memory>
#include <string>

#include "compiler/ir/program.h"
#include "dtrans/model.h"
#include "formats/adapter/lora.h"
#include "formats/model/model.h"
#include "formats/tokenizer/load.h"

namespace dtrans::loader {

class Source {
 public:
  virtual ~Source() = default;

  virtual model::Summary summary() = 0;
  virtual model::SpecialTokens special_tokens() = 0;
  virtual tokenizer::Pipeline tokenizer(tokenizer::Reading reading) = 0;
  virtual std::string chat_template() { return {}; }
  virtual model::SamplingSettings sampling_settings() { return {}; }
  virtual std::string revision() { return {}; }
  /// Only a `.dtrans` file has one.
  virtual std::optional<std::uint64_t> checksum() { return {}; }

  /// The files on this machine that the model consists of.
  virtual std::vector<std::filesystem::path> files() = 0;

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

/// A checkpoint's files in a folder. It includes those that a command happens not to read, since
/// the model would be broken without them.
std::vector<std::filesystem::path> model_files_in(const std::filesystem::path& folder);

std::unique_ptr<Source> checkpoint_source(std::shared_ptr<Folder> folder,
                                          std::optional<adapter::Lora> lora);
std::unique_ptr<Source> gguf_source(Folder& folder, const std::string& name);
std::unique_ptr<Source> llama2c_source(const std::filesystem::path& path);
std::unique_ptr<Source> compiled_source(const std::filesystem::path& path);

}  // namespace dtrans::loader

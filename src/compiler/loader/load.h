// From a MODEL argument to a Program. dtrans/model.h describes the names and the options.
#pragma once

#include "compiler/loader/loaded_model.h"

namespace dtrans::loader {

LoadedModel load(const std::string& name, const LoadOptions& options);

// These fetch no weights, unless the dtype is `stored`.
compiler::Program plan(const std::string& name, const LoadOptions& options);
ModelInfo inspect(const std::string& name, const LoadOptions& options);

std::shared_ptr<const ModelTokenizer> load_tokenizer(const std::string& name,
                                                     const LoadOptions& options);

/// The files on this machine that the model consists of.
std::vector<std::filesystem::path> files_of(const std::string& name, const LoadOptions& options);

/// The same weights, with the tokenizer and the EOS tokens as the first release read them.
LoadedModel as_first_release_read(LoadedModel model, const Monitor& monitor);

}  // namespace dtrans::loader

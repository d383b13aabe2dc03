// From a MODEL argument to a Program. dtrans/model.h describes the names and the options.
#pragma once

#include "compiler/loader/loaded_model.h"

namespace dtrans::loader {

LoadedModel load(const std::string& name, const LoadOptions& options);

// These fetch no weights, unless the dtype is `stored`.
compiler::Program plan(const std::string& name, const LoadOptions& options);
ModelInfo inspect(const std::string& name, const LoadOptions& options);

/// If `file` is not empty, it replaces the model's own tokenizer.
std::shared_ptr<const ModelTokenizer> load_tokenizer(const std::string& name,
                                                     const std::filesystem::path& file,
                                                     const Monitor& monitor);

}  // namespace dtrans::loader

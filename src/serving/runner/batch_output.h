// Where a batch puts its results, and its work until they are whole.
#pragma once

#include <optional>

#include "base/support/output.h"
#include "compiler/loader/loaded_model.h"
#include "dtrans/batch.h"

namespace dtrans::runner {

class BatchOutput {
 public:
  /// Throws, before it has made anything, if an input or finished work would be lost.
  BatchOutput(const loader::LoadedModel& model, const BatchOptions& options);

  /// The output's path with links resolved. It is empty for a stream.
  [[nodiscard]] const std::filesystem::path& file() const { return file_; }
  [[nodiscard]] Output* stream() { return stream_ ? &*stream_ : nullptr; }
  [[nodiscard]] const std::filesystem::path& state() const { return state_; }

 private:
  std::filesystem::path file_;
  std::optional<Output> stream_;
  std::optional<TemporaryFolder> temporary_;
  std::filesystem::path state_;
};

}  // namespace dtrans::runner

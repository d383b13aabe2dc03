// What transformers computed, as scripts/generators/reference_logits.py recorded it.
#pragma once

#include <filesystem>
#include <vector>

#include "dtrans/session.h"

namespace dtrans::test {

std::filesystem::path data_path(const std::string& relative);

struct Reference {
  explicit Reference(const std::filesystem::path& file);

  /// Feeds the tokens to an empty session, and returns the largest error in a recorded logit.
  [[nodiscard]] double largest_error(Session& session) const;

  /// The same as a root mean square over the logits' own, ignoring a shift of all of a position's.
  [[nodiscard]] double relative_error(Session& session) const;

  std::vector<Token> tokens;
  std::size_t stride;
  std::vector<float> strided;
  std::vector<float> last;
  std::vector<float> surprise;  ///< Minus the log probability of each token after the first.
};

}  // namespace dtrans::test

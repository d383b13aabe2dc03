#include "helpers/reference.h"

#include <cmath>
#include <numeric>

#include "formats/model/safetensors.h"

namespace dtrans::test {
namespace {

using Pair = std::pair<std::vector<double>, std::vector<double>>;

// Ours and the recorded ones, for each position.
std::vector<Pair> pair_up(const Reference& reference, Session& session) {
  std::vector<Pair> pairs;
  std::size_t next = 0;
  session.feed_each(reference.tokens, [&](std::size_t index, std::span<const float> logits) {
    auto& [ours, theirs] = pairs.emplace_back();
    for (std::size_t i = 0; i < logits.size(); i += reference.stride) {
      ours.push_back(logits[i]);
      theirs.push_back(reference.strided.at(next++));
    }
    if (index + 1 < reference.tokens.size()) return;
    pairs.push_back(
        {{logits.begin(), logits.end()}, {reference.last.begin(), reference.last.end()}});
  });
  return pairs;
}

double mean_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

}  // namespace

std::filesystem::path data_path(const std::string& relative) {
  return std::filesystem::path(DTRANS_TEST_DATA) / relative;
}

Reference::Reference(const std::filesystem::path& file) {
  const model::StoredTensors tensors = model::open_safetensors(file);
  const auto read = [&](const char* name) {
    return tensors.at(name).as_tensor(tensors.at(name).dimensions).read_all();
  };
  for (const float token : read("tokens")) tokens.push_back(static_cast<Token>(token));
  stride = static_cast<std::size_t>(read("stride")[0]);
  strided = read("strided");
  last = read("last");
  surprise = read("surprise");
}

double Reference::largest_error(Session& session) const {
  double largest = 0;
  for (const auto& [ours, theirs] : pair_up(*this, session)) {
    for (std::size_t i = 0; i < theirs.size(); ++i) {
      const double error = std::fabs(ours.at(i) - theirs[i]);
      if (std::isnan(error)) return error;
      largest = std::max(largest, error);
    }
  }
  return largest;
}

double Reference::relative_error(Session& session) const {
  double error = 0;
  double signal = 0;
  for (const auto& [ours, theirs] : pair_up(*this, session)) {
    const double our_mean = mean_of(ours);
    const double their_mean = mean_of(theirs);
    for (std::size_t i = 0; i < theirs.size(); ++i) {
      error += std::pow((ours.at(i) - our_mean) - (theirs[i] - their_mean), 2);
      signal += std::pow(theirs[i] - their_mean, 2);
    }
  }
  return std::sqrt(error / signal);
}

}  // namespace dtrans::test

// The input: a JSON object on each line that is not blank.
#pragma once

#include <functional>

#include "engine/job.h"
#include "serving/batch/lines.h"

namespace dtrans::batch {

struct Defaults {
  std::size_t max_tokens = 0;
  Sampling sampling;
};

struct Request {
  std::string id = "null";  ///< As JSON.
  engine::Job job;          ///< If the line is bad, only its id and error are set.
};

/// Python writes NaN and Infinity, which are not JSON. The first release refused such lines.
enum class Syntax : bool { pythons_json, strict_json };

class Requests {
 public:
  /// Throws for a prompt that cannot be run.
  using Encode = std::function<std::vector<Token>(std::string_view prompt)>;

  /// Reads it once through. Throws if it is no file of requests at all.
  explicit Requests(const std::filesystem::path& path, Syntax syntax = Syntax::pythons_json);

  [[nodiscard]] std::size_t count() const { return count_; }
  /// Of the requests' text, so saving the file with other line ends does not change it.
  [[nodiscard]] std::uint64_t digest() const { return digest_; }
  [[nodiscard]] std::size_t taken() const { return taken_; }

  /// There must be one left.
  Request next(const Defaults& defaults, const Encode& encode);
  void skip(std::size_t count);

 private:
  Line take();

  File file_;
  Lines lines_;
  Syntax syntax_;
  std::size_t count_ = 0;
  std::uint64_t digest_ = 0;
  std::size_t taken_ = 0;
};

}  // namespace dtrans::batch

// The input: a JSON object on each line that is not blank.
#pragma once

#include "serving/batch/lines.h"
#include "serving/openai/request.h"

namespace dtrans::batch {

struct Request {
  std::uint64_t index = 0;
  std::string id = "null";  ///< As JSON.
  /// A line in OpenAI's batch format gets its result in that format.
  openai::Dialect dialect = openai::Dialect::batch;
  openai::Request asked = {};
  std::string error = {};        ///< If the line is bad.
  std::string ignored_key = {};  ///< The first key that dtrans does not know, if any.
};

/// The first release knew only a prompt, a length and four keys for sampling. It also refused NaN
/// and Infinity, which Python writes though they are not JSON.
enum class Syntax : bool { current, first_release };

class Requests {
 public:
  /// Reads it once through. Throws if it is no file of requests at all.
  explicit Requests(const std::filesystem::path& path, Syntax syntax = Syntax::current);

  [[nodiscard]] std::size_t count() const { return count_; }
  /// A digest of the requests' text alone, so saving the file with other line ends does not change
  /// it.
  [[nodiscard]] std::uint64_t digest() const { return digest_; }
  [[nodiscard]] std::size_t taken() const { return taken_; }

  /// There must be one left. Seeds count up from `first_seed`, for requests that have none.
  Request next(const openai::RequestReader& reader, std::uint64_t first_seed);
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

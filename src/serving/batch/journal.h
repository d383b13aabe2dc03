// Every token of a batch, written as it is made. docs/batch.md has the format.
#pragma once

#include <map>

#include "base/support/file_lock.h"
#include "engine/job.h"
#include "formats/chat/date.h"

namespace dtrans::batch {

/// What a run must have in common with the one that it resumes.
struct Identity {
  std::uint64_t input = 0;
  std::uint64_t model = 0;
  std::uint64_t defaults = 0;
  std::uint64_t seed = 0;
};

/// A job's id is its request's index, with its place among that request's choices above it.
inline constexpr int kChoiceShift = 40;
inline std::uint64_t request_of(std::uint64_t job) {
  return job % (std::uint64_t{1} << kChoiceShift);
}

struct RecoveredTokens {
  std::vector<Token> tokens;
  bool is_checked = false;
};

class Journal {
 public:
  /// The version of the journal in `folder`, if there is one. Journals of version 1 have the same
  /// records, but their requests must be read as the first release read them.
  static std::optional<std::uint64_t> version_in(const std::filesystem::path& folder);

  /// Locks the journal until this object is destroyed. Throws if another process has locked it, or
  /// if it belongs to a different batch.
  Journal(const std::filesystem::path& folder, const Identity& identity, bool is_seed_arbitrary);

  [[nodiscard]] bool is_new() const { return is_new_; }
  [[nodiscard]] std::uint64_t seed() const { return seed_; }
  /// The day on which the batch began.
  [[nodiscard]] chat::Date date() const { return date_; }
  [[nodiscard]] std::size_t resumes() const { return resumes_; }

  /// Drops what a crash left torn, and returns by job the tokens of the requests from `first` on.
  std::map<std::uint64_t, RecoveredTokens> recover(std::uint64_t first);

  void add(std::span<const engine::Drawn> tokens);
  /// Says that a request has ended with these tokens, and that every check has verified them.
  void add_end(const engine::Job& job);
  void add_resume();

 private:
  File file_;
  FileLock lock_;
  bool is_new_ = false;
  std::uint64_t seed_;
  chat::Date date_ = chat::today();
  std::size_t resumes_ = 0;
};

}  // namespace dtrans::batch

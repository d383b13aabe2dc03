// Making and finding the items of the cache. dtrans/cache.h lists and clears them.
#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "base/support/temporary_folder.h"
#include "dtrans/types.h"

namespace dtrans {

enum class CacheKind { models, simulators, synthesis, digests };

/// The files KIND/KEY.EXTENSION, which are kept and evicted together.
class CacheEntry {
 public:
  /// `key` is a digest of all that the content depends on.
  CacheEntry(CacheKind kind, std::uint64_t key);

  [[nodiscard]] std::filesystem::path file(std::string_view extension) const;
  void create_folder() const;
  /// For making the files. If the process is killed, it is evicted with the entry.
  [[nodiscard]] TemporaryFolder work_folder() const;

  /// Records the checksum of a file that is complete.
  void seal(std::string_view extension) const;
  /// Whether the file is as it was sealed, with a notice if it is damaged. This counts as a use.
  [[nodiscard]] bool has_sealed(std::string_view extension, const Monitor& monitor) const;
  /// For a file that has checksums of its own.
  void mark_used(std::string_view extension) const;

  [[nodiscard]] const std::filesystem::path& stem() const { return stem_; }

 private:
  std::filesystem::path stem_;
};

/// Evicts the entries that were used longest ago, until the cache is within its limit or only
/// `needed` are left.
void trim_cache(std::span<const CacheEntry> needed);

}  // namespace dtrans

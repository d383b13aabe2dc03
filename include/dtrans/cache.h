// What dtrans keeps because it is slow to make: int4 weights, simulators and synthesis results.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "dtrans/export.h"

namespace dtrans {

struct CachedItem {
  std::string kind;  ///< "models", "simulators", "synthesis" or "digests": its folder.
  std::string name;  ///< Its files' names start with this.
  std::uint64_t bytes = 0;
  double last_used = 0;  ///< In seconds since 1970.
};

struct CacheContents {
  std::filesystem::path folder;  ///< $DTRANS_CACHE, or else `dtrans` in the user's cache.
  /// From $DTRANS_CACHE_MB. Past it, adding an item removes those that were used longest ago.
  std::uint64_t limit_bytes = 0;
  std::uint64_t bytes = 0;
  std::vector<CachedItem> items;  ///< The last used first.
};

DTRANS_API CacheContents list_cache();

/// Removes every item, and returns them. Other files in the folder stay, as do the hub's downloads.
DTRANS_API CacheContents clear_cache();

}  // namespace dtrans

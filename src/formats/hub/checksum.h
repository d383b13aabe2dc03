// The hub names each file by a hash of its content: SHA-256 for a large file,
// and Git's SHA-1 of the blob for a small one.
#pragma once

#include <string_view>

#include "base/support/file.h"
#include "dtrans/types.h"

namespace dtrans::hub {

bool is_checksum(std::string_view etag);
bool matches_checksum(const File& file, std::string_view checksum, const Monitor& monitor);

}  // namespace dtrans::hub

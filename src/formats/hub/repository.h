// A model on the Hugging Face hub, kept in the cache that Hugging Face's own clients use.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/support/folder.h"
#include "dtrans/types.h"

namespace dtrans::hub {

/// `NAME` or `ORGANISATION/NAME`.
bool is_repository_name(std::string_view name);

/// Asks the hub once which commit `revision` is: a branch, a tag or a commit, or "main" if it is
/// empty. All files then come from that commit. Offline, or if the hub cannot be reached, the
/// cached commit serves.
std::unique_ptr<Folder> open_repository(const std::string& name, const std::string& revision,
                                        const Monitor& monitor);

}  // namespace dtrans::hub

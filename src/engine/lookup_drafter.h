// Drafts by prompt lookup: where the text's last tokens have come before, in it or in an earlier
// reply, what followed them there is likely to follow again.
#pragma once

#include <memory>

#include "engine/drafter.h"

namespace dtrans::engine {

std::unique_ptr<Drafter> make_lookup_drafter();

}  // namespace dtrans::engine

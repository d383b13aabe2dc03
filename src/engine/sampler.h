// `dtrans::sample` is declared in the public dtrans/sampling.h.
#pragma once

#include "dtrans/sampling.h"

namespace dtrans::engine {

void require_valid(const Sampling& sampling);

}  // namespace dtrans::engine

// The page of `explore --report`.
#pragma once

#include "dtrans/estimate.h"

namespace dtrans::page {

std::string page_of(const Exploration& exploration);

}  // namespace dtrans::page

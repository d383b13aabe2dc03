// The page of `estimate --report`.
#pragma once

#include "dtrans/estimate.h"

namespace dtrans::page {

struct Study {
  struct Without {
    Mechanism mechanism;
    Estimate estimate;
  };

  Estimate estimate;
  Trace trace;  ///< It covers the first pass of each phase.
  Estimate with_all;
  std::vector<Without> mechanisms;
};

std::string page_of(const Study& study);

}  // namespace dtrans::page

#include "devices/rtl/activity.h"

#include <algorithm>

namespace dtrans::rtl {

void Activity::watch(const ProbePins& pins) {
  if (*pins.starts != 0) *this = {};
  for (std::size_t unit = 0; unit < kUnits.size(); ++unit) {
    if ((*pins.works >> unit & 1) == 0) continue;
    std::size_t instruction = instructions_.at(unit);
    if (kUnits.at(unit) == Unit::array && *pins.scores != 0 &&
        (attends_.empty() || attends_.back() != instruction))
      attends_.push_back(instruction);
    if (kUnits.at(unit) == Unit::softmax) {
      if (instruction >= attends_.size()) continue;  // After a fault.
      instruction = attends_[instruction];
    }
    unit_spans_.resize(std::max(unit_spans_.size(), instruction + 1));
    timing::CycleSpan& span = unit_spans_[instruction].at(unit);
    span = {std::min(span.first, now_), now_};
    instructions_.at(unit) += *pins.ends >> unit & 1;
  }
  ++now_;
}

}  // namespace dtrans::rtl

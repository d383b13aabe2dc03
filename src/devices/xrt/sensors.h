// A board's health, from XRT's reports.
#pragma once

#include "devices/xrt/board.h"
#include "dtrans/accelerator.h"

namespace dtrans::xrt {

/// Never throws: a report that is missing or unreadable leaves its figures unknown.
BoardHealth read_sensors(const Board& board);

}  // namespace dtrans::xrt

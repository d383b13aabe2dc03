// What the driver in devices/card/ does for a pass. Tests hold this to the driver's own counts.
#pragma once

#include "fpga/backend/schedule.h"

namespace dtrans::timing {

/// Without the upload of the instructions.
HostWork host_work_of(const backend::Target& target, std::span<const engine::Row> rows);

/// That upload, which is nothing if they are those of the pass `before`. That may have no rows.
HostWork upload_of(const backend::Target& target, std::span<const engine::Row> rows,
                   std::span<const engine::Row> before);

}  // namespace dtrans::timing

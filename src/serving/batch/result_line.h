// A request's line in the output.
#pragma once

#include "formats/chat/date.h"
#include "serving/batch/requests.h"

namespace dtrans::batch {

/// Without its LF. Unless the request has an error, all its jobs have ended. `date` is the batch's,
/// so that a result does not depend on when it was made.
std::string result_line(const loader::LoadedModel& model, const Request& request, chat::Date date);

}  // namespace dtrans::batch

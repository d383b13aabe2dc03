// What the choice of a device implies, which is the same for the command and for Python.
#pragma once

#include "dtrans/model.h"
#include "dtrans/session.h"

namespace dtrans::fields {

/// The one built-in board with DRAM and Ethernet, and so the default hardware on `udp`.
inline constexpr const char* kWholeBoard = "ecpix5";

/// Has loading refuse a model that the session's device could not hold, before any download.
inline void require_fit_on(const SessionOptions& session, LoadOptions& load) {
  if (is_card(session.device)) load.must_fit = session.accelerator.hardware;
  if (session.device == Device::cuda) load.must_fit_gpu = session.device_index;
}

}  // namespace dtrans::fields

// How fast bytes reach a card's memory, and its core.
#pragma once

#include <memory>

#include "dtrans/transport.h"
#include "fpga/backend/hardware.h"

namespace dtrans::card {

/// In bytes a second, by the transport's own clock.
struct LinkRates {
  double upload = 0;
  double download = 0;
};

/// Overwrites `bytes` of the first lane, which must be allocated.
LinkRates measure_link(Transport& transport, std::size_t bytes);

/// The bytes a cycle that the core reads while it multiplies one token by a matrix.
double measure_reads(const backend::Hardware& hardware, const std::shared_ptr<Transport>& transport,
                     const Monitor& monitor);

}  // namespace dtrans::card

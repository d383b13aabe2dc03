// Drafts with a smaller model. It draws with the job's own seed and settings, so that where the two
// models nearly agree, so do their draws.
#pragma once

#include <memory>

#include "engine/device.h"
#include "engine/drafter.h"

namespace dtrans::engine {

using OpenDevice = std::function<std::unique_ptr<Device>(const compiler::Program&)>;

/// The device needs as many slots as the target's. Throws if `draft` cannot serve `target`.
std::unique_ptr<Drafter> make_model_drafter(const compiler::Program& target,
                                            compiler::Program draft, const OpenDevice& open);

}  // namespace dtrans::engine

// A Program as the JSON of a manifest, and back. See docs/dtrans-files.md.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "base/support/json.h"
#include "compiler/ir/program.h"

namespace dtrans::archive {

nlohmann::ordered_json write_program(const compiler::Program& program);

/// Devices trust a Program, so this checks all that they rely on: every region lies within
/// `data_bytes`, and every operation reads just what an earlier one wrote.
compiler::Program read_program(const Json& saved, std::size_t data_bytes);

}  // namespace dtrans::archive

// From Model to Program.
#pragma once

#include "compiler/ir/program.h"
#include "formats/model/model.h"

namespace dtrans::compiler {

inline constexpr std::size_t kLongestDefaultContext = 8192;

/// A `context` of 0 means the model's, at most 8192. Throws if it is longer than the model's.
std::size_t checked_context(const model::Shape& shape, std::size_t context);

/// The operations and the places of their data, from the shape alone.
Program plan(const model::Shape& shape, DType dtype, std::size_t context);

/// Plans, then converts the weights one operation at a time; int4 is made by
/// src/compiler/quantiser. The bytes are the same on every machine and for any number of threads.
Program compile(const model::Model& model, DType dtype, std::size_t context, std::size_t threads,
                const Monitor& monitor = {});

}  // namespace dtrans::compiler

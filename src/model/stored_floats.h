// Floats as files store them.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "model/tensor.h"
#include "support/file.h"

namespace dtrans::model {

enum class StoredFloat { f32, f16, bf16 };

constexpr std::size_t size_of(StoredFloat type) { return type == StoredFloat::f32 ? 4 : 2; }

float from_f16(std::uint16_t bits);

/// Reads rows that lie end to end from `offset`, which need not be aligned.
/// `what` names the tensor, if a value is NaN, infinite or absurdly large.
RowReader stored_rows(std::shared_ptr<const File> file, std::uint64_t offset, StoredFloat type,
                      std::string what);

}  // namespace dtrans::model

// A tokenizer as a `.dtrans` file holds it, which loads several times faster than its source.
// docs/dtrans-files.md has the layout.
#pragma once

#include <string>

#include "base/support/binary.h"
#include "formats/tokenizer/pipeline.h"

namespace dtrans::tokenizer {

std::string save(const Pipeline& pipeline);
Pipeline restore(BinaryReader& reader);

}  // namespace dtrans::tokenizer

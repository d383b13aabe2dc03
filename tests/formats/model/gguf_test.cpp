#include "formats/model/gguf.h"

#include <gtest/gtest.h>

#include "helpers/reference.h"

namespace dtrans::test {
namespace {

TEST(Gguf, EveryTypeDecodesAsTheGgufPackageDoes) {
  const model::Gguf gguf(data_path("gguf/blocks.gguf"));
  const auto row_of = [&](const std::string& name, std::size_t row) {
    std::vector<float> values(512);
    gguf.tensors().at(name).as_tensor({3, 512}).open()(row, values);
    return values;
  };
  for (const std::string type :
       {"F32", "F16", "BF16", "Q8_0", "Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q4_K", "Q5_K", "Q6_K",
        "Q2_K", "Q3_K", "IQ4_NL", "IQ4_XS", "MXFP4"}) {
    for (std::size_t row = 0; row < 3; ++row)
      EXPECT_EQ(row_of(type, row), row_of(type + ".decoded", row)) << type;
  }
}

}  // namespace
}  // namespace dtrans::test

#include "compiler/lowering/compile.h"

#include <algorithm>
#include <cmath>

#include "compiler/ir/layout.h"
#include "helpers/checks.h"
#include "helpers/random_model.h"

namespace dtrans::test {
namespace {

using compiler::Program;

std::string_view bytes_of(const Program& program) {
  return {program.data.at<char>(), program.data_bytes};
}

TEST(Compile, BytesDoNotDependOnThreads) {
  Random random(1);
  for (int round = 0; round < 6; ++round) {
    const model::Model model = random_model(awkward_shape(random), random);
    for (const DType dtype : {DType::int8, DType::f16, DType::bf16, DType::f32}) {
      EXPECT_TRUE(bytes_of(compiler::compile(model, dtype, 0, 1)) ==
                  bytes_of(compiler::compile(model, dtype, 0, 5)));
    }
  }
}

TEST(Compile, KeepsOperandsAndConstantsInTheirRanges) {
  Random random(2);
  for (const float scale : {1e-20F, 1e-11F, 1.0F, 1e3F}) {
    const Program program =
        compiler::compile(random_model(awkward_shape(random), random, scale), DType::int8, 0, 1);
    for (const compiler::Operation& operation : program.operations) {
      const compiler::Matmul* const matmul = operation.matmul();
      if (matmul == nullptr) continue;
      const auto* const weights = program.at<std::uint8_t>(matmul->weights);
      EXPECT_EQ(std::count(weights, weights + matmul->weights.bytes, compiler::to_stored(-128)), 0);
      for (const compiler::Region& region : {matmul->gain(), matmul->scales, matmul->bias}) {
        for (const float value : std::span(program.at<float>(region), region.bytes / 4)) {
          ASSERT_TRUE(value == 0 || (std::fabs(value) >= 0x1p-40F && std::fabs(value) <= 0x1p32F))
              << value;
        }
      }
    }
  }
}

TEST(Plan, IsFiveOperationsALayerAndAHead) {
  const model::Shape shape{.layers = 2,
                           .width = 100,
                           .hidden = 172,
                           .heads = 4,
                           .kv_heads = 2,
                           .head_size = 8,
                           .vocabulary = 301,
                           .context = 100000};
  const Program program = compiler::plan(shape.spec(), DType::int8, 0);
  std::vector<std::string> listing;
  for (const auto& operation : std::span(program.operations).subspan(5)) {
    listing.push_back(operation_name(operation) + " " + describe(program, operation));
  }
  EXPECT_EQ(listing,
            (std::vector<std::string>{
                "layer1.qkv matmul residual[128] -> qkv[512]: RMSNorm, RoPE",
                ("layer1.attend attention qkv[512] -> attended[256]: KV append, 4 heads of 64 over "
                 "2 KV heads"),
                "layer1.attention_output matmul attended[256] -> residual[128]: residual add",
                "layer1.up matmul residual[128] -> hidden[192]: RMSNorm, SwiGLU",
                "layer1.down matmul hidden[192] -> residual[128]: residual add",
                "head matmul residual[128] -> logits[320]: RMSNorm",
            }));
  EXPECT_EQ(program.context, 8192U);
  EXPECT_TRUE(throws(ErrorKind::invalid_argument, "65536",
                     [&] { compiler::plan(shape.spec(), DType::int8, 70000); }));
}

}  // namespace
}  // namespace dtrans::test

#include "compiler/lowering/compile.h"

#include <algorithm>
#include <cmath>

#include "compiler/ir/embed.h"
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
    const model::Model model =
        random_model(round % 2 == 0 ? awkward_shape(random).spec() : modern_spec(random), random);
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

// The root mean square of int8's error, over that of the logits. Each row's mean is left out.
double int8_error_of(const model::Model& model) {
  const std::vector<Token> tokens = Random(1).tokens(model.spec.context, model.spec.vocabulary);
  const auto centred_logits = [&](DType dtype) {
    const Program program = quick_program(model, dtype);
    std::vector<float> all = all_logits(*cpu::make_device(program, {.threads = 1}), tokens, 100);
    for (std::size_t first = 0; first < all.size(); first += program.vocabulary)
      compiler::centre(std::span(all).subspan(first, program.vocabulary));
    return all;
  };
  const std::vector<float> right = centred_logits(DType::f32);
  const std::vector<float> found = centred_logits(DType::int8);
  double error = 0;
  double signal = 0;
  for (std::size_t i = 0; i < right.size(); ++i) {
    error += std::pow(found[i] - right[i], 2);
    signal += std::pow(right[i], 2);
  }
  return std::sqrt(error / signal);
}

// Changes the rows of a tensor, or the values of a vector, from `first` to `end`.
void scale_outputs(model::Tensor& tensor, std::size_t first, std::size_t end, float factor,
                   float addend = 0) {
  std::vector<float> values = tensor.read_all();
  const std::size_t each = tensor.rows > 1 ? tensor.columns : 1;
  for (std::size_t i = first * each; i < end * each; ++i) values[i] = values[i] * factor + addend;
  tensor = model::held_tensor(tensor.name, values, tensor.columns);
}

// Neither change alters what the model computes.
TEST(Compile, LosesNothingToHugeKeysWithTinyQueriesOrToKeyBiases) {
  Random random(3);
  model::Spec spec = model::Shape{2, 128, 64, 1, 1, 64, 64, 100, true}.spec();
  spec.layers[0].attention.qk_norm = model::QkNorm::each_head;
  spec.layers[1].attention.rope = model::RopeSpec{.rotated = 16};
  model::Model model = random_model(spec, random);
  const double usual = int8_error_of(model);
  EXPECT_LT(usual, 0.1);  // Else the comparison below would show nothing.

  scale_outputs(model.layers[0].key_norm, 4, 6, 128);
  scale_outputs(model.layers[0].query_norm, 4, 6, 1.0F / 128);
  model::Layer& second = model.layers[1];
  for (model::Tensor* const it : {&second.query.weight, &second.query.bias})
    scale_outputs(*it, 20, 30, 64);
  scale_outputs(second.key.weight, 20, 30, 1.0F / 64);
  scale_outputs(second.key.bias, 16, 64, 1, 100);
  EXPECT_LT(int8_error_of(model), 1.2 * usual);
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

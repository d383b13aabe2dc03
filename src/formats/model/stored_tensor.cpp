#include "formats/model/stored_tensor.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "base/numerics/block.h"
#include "base/support/fail.h"
#include "base/support/utf8.h"

namespace dtrans::model {
namespace {

// As integers, magnitudes order like the floats, with infinity and NaN on top.
std::int32_t magnitude_bits(float value) { return std::bit_cast<std::int32_t>(value) & 0x7FFFFFFF; }

RowReader reader_of(const StoredTensor& tensor) {
  return [tensor](std::size_t row, std::span<float> out) {
    const std::size_t length = tensor.encoding->bytes_for(out.size());
    if (tensor.encoding->dtype == DType::f32) {
      tensor.file->read_at(tensor.offset + row * length, std::as_writable_bytes(out));
    } else {
      std::vector<std::byte> blocks(length);
      tensor.file->read_at(tensor.offset + row * length, blocks);
      tensor.encoding->decode(blocks.data(), out);
    }
    require_usable(out, row, tensor);
  };
}

}  // namespace

std::string StoredTensor::describe() const {
  return fmt::format("tensor {} in {}", quote(name), quote_path(file->path()));
}

Tensor StoredTensor::as_tensor(const Dimensions& expected) const {
  if (encoding == nullptr) {
    fail(ErrorKind::unsupported,
         "{} has the dtype {}; dtrans reads F32, F16 and BF16, and in GGUF also Q8_0, Q4_0, Q4_1, "
         "Q5_0, Q5_1, Q2_K to Q6_K, IQ4_NL, IQ4_XS and MXFP4",
         describe(), quote(dtype));
  }
  if (dimensions != expected) {
    fail(ErrorKind::bad_input, "{} has the shape [{}], but the model's settings imply [{}]",
         describe(), fmt::join(dimensions, ", "), fmt::join(expected, ", "));
  }
  const std::size_t rows =
      std::accumulate(expected.begin(), expected.end() - 1, std::size_t{1}, std::multiplies());
  const std::size_t columns = expected.back();
  if (bytes != rows * encoding->bytes_for(columns)) {
    fail(ErrorKind::bad_input, "{} is damaged: it has {} bytes, but its shape needs {}", describe(),
         bytes, rows * encoding->bytes_for(columns));
  }
  const Tensor tensor{name, rows, columns, [reader = reader_of(*this)] { return reader; }};
  return merge ? merge(tensor) : tensor;
}

std::vector<const StoredTensor*> in_file_order(const StoredTensors& tensors) {
  std::vector<const StoredTensor*> in_order;
  for (const auto& [name, tensor] : tensors) in_order.push_back(&tensor);
  std::ranges::sort(in_order, {}, [](const auto* it) { return std::pair(it->offset, it->bytes); });
  return in_order;
}

void require_usable(std::span<const float> values, std::size_t row, const StoredTensor& tensor) {
  const auto is_unusable = [](float value) {
    return magnitude_bits(value) > magnitude_bits(numerics::kLargestConstant);
  };
  int unusable = 0;
  for (const float value : values) unusable += is_unusable(value) ? 1 : 0;
  if (unusable == 0) return;

  const auto bad = std::find_if(values.begin(), values.end(), is_unusable);
  std::string problem = fmt::format("{:g}, past the limit of 2^32", *bad);
  if (std::isnan(*bad)) problem = "NaN";
  if (std::isinf(*bad)) {
    problem = tensor.encoding->dtype == DType::f16
                  ? "infinity (f16 ends at 65504; save the model as bf16)"
                  : "infinity";
  }
  fail(ErrorKind::bad_input, "{} holds {} at row {}, column {}", tensor.describe(), problem, row,
       bad - values.begin());
}

const StoredTensor& TensorList::stored(const std::string& name) {
  if (!has(name)) fail(ErrorKind::bad_input, "{} lacks the tensor {}", owner_, quote(name));
  used_.insert(name);
  return tensors_.at(name);
}

Affine TensorList::affine(const std::string& name, const Dimensions& dimensions,
                          std::size_t bias_size) {
  Affine affine{stored(name + ".weight").as_tensor(dimensions), {}};
  if (bias_size > 0) affine.bias = stored(name + ".bias").as_tensor({bias_size});
  return affine;
}

void TensorList::refuse_unused(const std::string& prefix) const {
  for (auto at = tensors_.lower_bound(prefix);
       at != tensors_.end() && at->first.starts_with(prefix); ++at) {
    if (used_.contains(at->first)) continue;
    fail(ErrorKind::unsupported,
         "{} has the tensor {}, for which the model's settings have no place", owner_,
         quote(at->second.name));
  }
}

void TensorList::skip(const std::string& prefix) {
  std::erase_if(tensors_, [&](const auto& it) { return it.first.starts_with(prefix); });
}

void TensorList::describe_in(Model& model) const {
  const Layer& first = model.layers.front();
  const std::string& typical = (first.experts.empty() ? first.up : first.experts[0].up).weight.name;
  std::set<const File*> files;
  for (const auto& [name, tensor] : tensors_) {
    if (tensor.name == typical) model.stored = tensor.encoding;
    if (files.insert(tensor.file.get()).second) model.files.push_back(tensor.file);
  }
}

}  // namespace dtrans::model

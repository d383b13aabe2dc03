// A tensor as a file lists it, before anything knows its role.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/support/file.h"
#include "formats/model/encoding.h"
#include "formats/model/model.h"

namespace dtrans::model {

using Dimensions = std::vector<std::uint64_t>;  ///< Outermost first.

struct StoredTensor {
  std::string name;
  std::string dtype;                   ///< As the file's format spells it, such as "BF16".
  const Encoding* encoding = nullptr;  ///< Null if we cannot read that.
  Dimensions dimensions;
  std::shared_ptr<const File> file;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  /// If set, this gives the tensor that the model uses: the stored one with an adapter's change.
  std::function<Tensor(const Tensor&)> merge = nullptr;

  /// Throws unless we can read it, and it has exactly these dimensions. All but the last count as
  /// rows.
  [[nodiscard]] Tensor as_tensor(const Dimensions& expected) const;
  /// Names the tensor and its file in a message.
  [[nodiscard]] std::string describe() const;
};

using StoredTensors = std::map<std::string, StoredTensor>;

std::vector<const StoredTensor*> in_file_order(const StoredTensors& tensors);

/// Throws if a value is NaN, infinite or absurdly large.
void require_usable(std::span<const float> values, std::size_t row, const StoredTensor& tensor);

/// Hands tensors out by name, and notes which were asked for.
class TensorList {
 public:
  /// `owner` names the folder or the file in a message.
  TensorList(StoredTensors tensors, std::string owner)
      : tensors_(std::move(tensors)), owner_(std::move(owner)) {}

  [[nodiscard]] bool has(const std::string& name) const { return tensors_.contains(name); }
  const StoredTensor& stored(const std::string& name);

  /// `name`.weight, and `name`.bias if it should have one.
  Affine affine(const std::string& name, const Dimensions& dimensions, std::size_t bias_size);

  /// For tensors that only a draft model would use.
  void skip(const std::string& prefix);

  /// A tensor that we would skip means that the model computes something else.
  void refuse_unused(const std::string& prefix) const;

  /// Sets the model's `files`, and sets `stored` from its first feed-forward.
  void describe_in(Model& model) const;

 private:
  StoredTensors tensors_;
  std::string owner_;
  std::set<std::string> used_;
};

}  // namespace dtrans::model

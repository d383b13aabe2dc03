#include "formats/model/safetensors.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/support/fail.h"
#include "base/support/json.h"
#include "base/support/signature.h"
#include "base/support/utf8.h"

namespace dtrans::model {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::uint64_t kLengthBytes = 8;
constexpr std::uint64_t kLongestJson = 100'000'000;
constexpr std::uint64_t kLargestOffset = std::uint64_t{1} << 62;
constexpr const char* kSingleFile = "model.safetensors";
constexpr const char* kIndexFile = "model.safetensors.index.json";

std::string read_header(const File& file) {
  const std::uint64_t size = file.size();
  const std::string start = file.read_start();
  std::uint64_t length = 0;
  if (size > kLengthBytes) std::memcpy(&length, start.data(), kLengthBytes);
  if (size <= kLengthBytes || start[kLengthBytes] != '{') {
    refuse_impostor(start, file.path(), "a safetensors file");
    fail(ErrorKind::bad_input, "{} is not a safetensors file: it has {} bytes and starts with {}",
         quote_path(file.path()), size, quote(start.substr(0, 24)));
  }
  if (length > size - kLengthBytes) {
    fail(ErrorKind::bad_input, "{} is truncated: its header claims {} bytes, but the file has {}",
         quote_path(file.path()), length, size);
  }
  if (length > kLongestJson) {
    fail(ErrorKind::limit, "{} has a header of {} bytes, past the limit of {}",
         quote_path(file.path()), length, kLongestJson);
  }
  return file.read_string_at(kLengthBytes, length);
}

StoredTensor read_entry(const Json& entry) {
  StoredTensor tensor;
  tensor.dtype = entry["dtype"].string();
  for (const auto& [spelling, name] : {std::pair{"F32", "f32"}, {"F16", "f16"}, {"BF16", "bf16"}}) {
    if (tensor.dtype == spelling) tensor.encoding = find_encoding(name);
  }
  for (const Json& dimension : entry["shape"].elements()) {
    tensor.dimensions.push_back(dimension.whole(0, kLargestOffset));
  }
  const std::vector<Json> offsets = entry["data_offsets"].elements();
  if (offsets.size() != 2) entry["data_offsets"].reject("must be a start and an end");
  tensor.offset = offsets[0].whole(0, kLargestOffset);
  tensor.bytes = offsets[1].whole(tensor.offset, kLargestOffset) - tensor.offset;
  return tensor;
}

void check_coverage(const StoredTensors& tensors, const File& file, std::uint64_t data_start) {
  std::uint64_t end = data_start;
  for (const StoredTensor* tensor : in_file_order(tensors)) {
    if (tensor->offset != end) {
      fail(ErrorKind::bad_input, "{} is damaged: tensor {} {}", quote_path(file.path()),
           quote(tensor->name), tensor->offset < end ? "overlaps another" : "follows a hole");
    }
    end += tensor->bytes;
  }
  if (end != file.size()) {
    fail(ErrorKind::bad_input, "{} {}: its tensors end at byte {}, but the file has {}",
         quote_path(file.path()), end > file.size() ? "is truncated" : "has trailing bytes", end,
         file.size());
  }
}

StoredTensors open_shards(Folder& folder, const std::filesystem::path& index_path) {
  const Json index = Json::read(index_path);
  if (index["weight_map"].is_null()) index["weight_map"].reject("is missing");
  std::map<std::string, StoredTensors> shards;
  StoredTensors tensors;
  for (const auto& [name, shard_name] : index["weight_map"].members()) {
    const auto [shard, is_new] = shards.try_emplace(shard_name.string());
    if (is_new) shard->second = open_safetensors(folder.require(shard->first));
    auto node = shard->second.extract(std::string(name));
    if (!node) shard_name.reject(fmt::format("is not in {}", quote(shard->first)));
    tensors.insert(std::move(node));
  }
  return tensors;
}

}  // namespace

StoredTensors open_safetensors(const std::filesystem::path& path) {
  const auto file = std::make_shared<const File>(path);
  const std::string header = read_header(*file);
  const std::uint64_t data_start = kLengthBytes + header.size();
  StoredTensors tensors;
  for (const auto& [name, entry] : Json::parse(header, path).members()) {
    if (name == "__metadata__") continue;
    StoredTensor tensor = read_entry(entry);
    tensor.name = name;
    tensor.file = file;
    tensor.offset += data_start;
    tensors.emplace(name, std::move(tensor));
  }
  check_coverage(tensors, *file, data_start);
  return tensors;
}

bool has_safetensors(Folder& folder) { return folder.has(kSingleFile) || folder.has(kIndexFile); }

StoredTensors open_safetensors(Folder& folder) {
  if (const auto single = folder.find(kSingleFile)) return open_safetensors(*single);
  if (const auto index = folder.find(kIndexFile)) return open_shards(folder, *index);
  fail(ErrorKind::not_found,
       "there is no {} or {} in {}. If the weights are a pytorch_model.bin, save them as "
       "safetensors.",
       kSingleFile, kIndexFile, folder.describe());
}

}  // namespace dtrans::model

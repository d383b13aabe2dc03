#include "formats/model/gguf.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/support/binary.h"
#include "base/support/counting.h"
#include "base/support/fail.h"
#include "base/support/strings.h"
#include "base/support/utf8.h"

namespace dtrans::model {
namespace {

constexpr std::uint64_t kMostEntries = 1 << 16;  // Keys, and tensors.
constexpr std::uint64_t kMostElements = 1 << 23;
constexpr std::uint64_t kLongestHeader = 256 << 20;
constexpr std::uint64_t kLargestTensor = std::uint64_t{1} << 48;

enum class Type : std::uint32_t {
  u8,
  i8,
  u16,
  i16,
  u32,
  i32,
  f32,
  truth,
  string,
  array,
  u64,
  i64,
  f64
};

// In the order of their ids. The types that we cannot read are here so that errors can name them.
constexpr auto kTensorTypes = std::to_array<std::string_view>(
    {"F32",   "F16",        "Q4_0",       "Q4_1",       "Q4_2",     "Q4_3",     "Q5_0",
     "Q5_1",  "Q8_0",       "Q8_1",       "Q2_K",       "Q3_K",     "Q4_K",     "Q5_K",
     "Q6_K",  "Q8_K",       "IQ2_XXS",    "IQ2_XS",     "IQ3_XXS",  "IQ1_S",    "IQ4_NL",
     "IQ3_S", "IQ2_S",      "IQ4_XS",     "I8",         "I16",      "I32",      "I64",
     "F64",   "IQ1_M",      "BF16",       "Q4_0_4_4",   "Q4_0_4_8", "Q4_0_8_8", "TQ1_0",
     "TQ2_0", "IQ4_NL_4_4", "IQ4_NL_4_8", "IQ4_NL_8_8", "MXFP4"});

class HeaderReader : public BinaryReader {
 public:
  using BinaryReader::BinaryReader;

  [[noreturn]] void damaged(std::string_view problem) const {
    fail(ErrorKind::bad_input, "{} is damaged: {}", quote_path(path()), problem);
  }

  void check_version() {
    bytes(kGgufMagic.size());
    const auto version = read<std::uint32_t>();
    if (version == 2 || version == 3) return;
    if (version == 2 << 24 || version == 3 << 24)
      fail(ErrorKind::unsupported, "{} is a big-endian GGUF file", quote_path(path()));
    fail(ErrorKind::unsupported, "{} has GGUF version {}, {} than the 2 and 3 that dtrans reads",
         quote_path(path()), version, version > 3 ? "newer" : "older");
  }

  std::uint64_t count(std::uint64_t most, std::string_view what) {
    const auto claimed = read<std::uint64_t>();
    if (claimed <= most) return claimed;
    fail(ErrorKind::limit, "{} claims {} {}, past the limit of {}", quote_path(path()), claimed,
         what, most);
  }

  std::string text() {
    if (offset() > kLongestHeader) {
      fail(ErrorKind::limit, "{} has a header past the limit of {} MiB", quote_path(path()),
           kLongestHeader >> 20);
    }
    return std::string(string<std::uint64_t>());
  }

  Gguf::Value value() {
    auto type = read<Type>();
    std::uint64_t length = 1;
    if (type == Type::array) {
      type = read<Type>();
      length = count(elements_left_, "more values");
      elements_left_ -= length;
    }
    std::vector<std::string> strings;
    std::vector<double> numbers;
    for (std::uint64_t index = 0; index < length; ++index) {
      if (type == Type::string) {
        strings.push_back(text());
      } else {
        numbers.push_back(number(type));
      }
    }
    if (type == Type::string) return strings;
    return numbers;
  }

  // Its offset counts from the start of the data.
  StoredTensor tensor() {
    StoredTensor tensor;
    tensor.name = text();
    const auto rank = read<std::uint32_t>();
    if (rank < 1 || rank > 4)
      damaged(fmt::format("tensor {} has {} dimensions", quote(tensor.name), rank));
    std::uint64_t weights = 1;
    for (std::uint32_t axis = 0; axis < rank; ++axis) {
      const std::uint64_t size =
          count(kLargestTensor / std::max<std::uint64_t>(weights, 1), "rows");
      tensor.dimensions.insert(tensor.dimensions.begin(), size);
      weights *= size;
    }
    const auto type = read<std::uint32_t>();
    tensor.dtype = type < kTensorTypes.size() ? kTensorTypes[type] : fmt::format("number {}", type);
    tensor.encoding = find_encoding(lower_case(tensor.dtype));
    tensor.offset = count(kLargestTensor, "bytes before a tensor");
    if (tensor.encoding == nullptr) return tensor;
    if (tensor.dimensions.back() % tensor.encoding->block_weights != 0)
      damaged(fmt::format("the rows of tensor {} are not whole blocks", quote(tensor.name)));
    tensor.bytes = tensor.encoding->bytes_for(weights);
    return tensor;
  }

 private:
  double number(Type type) {
    switch (type) {
      case Type::truth:
      case Type::u8: return read<std::uint8_t>();
      case Type::i8: return read<std::int8_t>();
      case Type::u16: return read<std::uint16_t>();
      case Type::i16: return read<std::int16_t>();
      case Type::u32: return read<std::uint32_t>();
      case Type::i32: return read<std::int32_t>();
      case Type::u64: return static_cast<double>(read<std::uint64_t>());
      case Type::i64: return static_cast<double>(read<std::int64_t>());
      case Type::f32: return read<float>();
      case Type::f64: return read<double>();
      default:
        damaged(fmt::format("the value at byte {} has type {}, not a number's or a string's",
                            offset(), static_cast<std::uint32_t>(type)));
    }
  }

  std::uint64_t elements_left_ = kMostElements;
};

void check_places(const StoredTensors& tensors, const HeaderReader& reader, std::uint64_t size) {
  std::uint64_t end = 0;
  for (const StoredTensor* tensor : in_file_order(tensors)) {
    if (tensor->offset < end)
      reader.damaged(fmt::format("tensor {} overlaps another", quote(tensor->name)));
    end = tensor->offset + tensor->bytes;
  }
  if (end > size) {
    fail(ErrorKind::bad_input, "{} is truncated: its tensors end at byte {}, but the file has {}",
         quote_path(reader.path()), end, size);
  }
}

}  // namespace

Gguf::Gguf(const std::filesystem::path& path) : path_(path) {
  const auto file = std::make_shared<const File>(path);
  HeaderReader reader(*file);
  reader.check_version();
  const std::uint64_t tensor_count = reader.count(kMostEntries, "tensors");
  const std::uint64_t key_count = reader.count(kMostEntries, "keys");
  for (std::uint64_t index = 0; index < key_count; ++index) {
    const std::string key = reader.text();
    if (!values_.emplace(key, reader.value()).second)
      reader.damaged(fmt::format("it repeats the key {}", quote(key)));
  }
  for (std::uint64_t index = 0; index < tensor_count; ++index) {
    const StoredTensor tensor = reader.tensor();
    if (!tensors_.emplace(tensor.name, tensor).second)
      reader.damaged(fmt::format("it repeats the tensor {}", quote(tensor.name)));
  }
  const std::size_t start = round_up(reader.offset(), whole("general.alignment", 1, 1 << 30, 32));
  for (auto& [name, tensor] : tensors_) {
    tensor.file = file;
    tensor.offset += start;
  }
  check_places(tensors_, reader, file->size());
}

void Gguf::add_part(const Gguf& part) {
  for (const auto& [name, tensor] : part.tensors_) {
    if (!tensors_.emplace(name, tensor).second)
      fail(ErrorKind::bad_input, "{} is also in an earlier part", tensor.describe());
  }
}

template <class Element>
const std::vector<Element>& Gguf::list(const std::string& key, std::string_view kind) const {
  if (!has(key)) reject(key, "is missing");
  const auto* const elements = std::get_if<std::vector<Element>>(&values_.at(key));
  if (elements == nullptr) reject(key, fmt::format("must hold {}", kind));
  return *elements;
}

const std::vector<double>& Gguf::numbers(const std::string& key) const {
  return list<double>(key, "numbers");
}

const std::vector<std::string>& Gguf::strings(const std::string& key) const {
  return list<std::string>(key, "text");
}

double Gguf::number(const std::string& key, double least, double most,
                    std::optional<double> fallback) const {
  if (fallback && !has(key)) return *fallback;
  const std::vector<double>& values = numbers(key);
  if (values.size() != 1) reject(key, "must be one number");
  if (!(values[0] >= least && values[0] <= most))
    reject(key, fmt::format("must be from {} to {}, but is {}", least, most, values[0]));
  return values[0];
}

std::size_t Gguf::whole(const std::string& key, std::size_t least, std::size_t most,
                        std::optional<std::size_t> fallback) const {
  if (fallback && !has(key)) return *fallback;
  const double value = number(key, static_cast<double>(least), static_cast<double>(most));
  if (value != std::floor(value)) reject(key, "must be a whole number");
  return static_cast<std::size_t>(value);
}

std::size_t Gguf::whole_for_layer(const std::string& key, std::size_t layer, std::size_t least,
                                  std::size_t most, std::optional<std::size_t> fallback) const {
  if (!has(key) || numbers(key).size() == 1) return whole(key, least, most, fallback);
  const std::vector<double>& values = numbers(key);
  if (layer >= values.size() || values[layer] != std::floor(values[layer]) ||
      values[layer] < static_cast<double>(least) || values[layer] > static_cast<double>(most))
    reject(key, fmt::format("must hold a whole number from {} to {} for each layer", least, most));
  return static_cast<std::size_t>(values[layer]);
}

std::string Gguf::string(const std::string& key, std::optional<std::string> fallback) const {
  if (fallback && !has(key)) return *std::move(fallback);
  if (strings(key).size() != 1) reject(key, "must be one string");
  return strings(key)[0];
}

void Gguf::reject(const std::string& key, std::string_view problem) const {
  fail(ErrorKind::bad_input, "{}: {} {}", quote_path(path_), key, problem);
}

void Gguf::unsupported(const std::string& key, std::string_view supported) const {
  std::string shown = "missing";
  if (has(key)) {
    shown = values_.at(key).index() == 0 ? fmt::format("{}", number(key, -HUGE_VAL, HUGE_VAL))
                                         : quote(string(key));
  }
  fail(ErrorKind::unsupported, "{}: {} is {}, which dtrans does not support (it supports {})",
       quote_path(path_), key, shown, supported);
}

}  // namespace dtrans::model

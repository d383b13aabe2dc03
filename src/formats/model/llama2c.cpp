#include "formats/model/llama2c.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "base/support/binary.h"
#include "base/support/fail.h"
#include "formats/model/stored_tensor.h"

namespace dtrans::model {
namespace {

constexpr std::string_view kMagic = "24ka";
constexpr std::uint64_t kVersionedHeader = 256;

struct Sizes {
  std::int32_t width, hidden, layers, heads, kv_heads, vocabulary, context;
};

// In version 0, a negative vocabulary means a separate classifier.
std::optional<Shape> shape_of(const Sizes& sizes) {
  const auto within = [](std::int64_t size, std::size_t most) {
    return size >= 1 && static_cast<std::size_t>(size) <= most;
  };
  const std::int64_t vocabulary = std::abs(std::int64_t{sizes.vocabulary});
  if (!within(sizes.width, kLargestWidth) || !within(sizes.hidden, numerics::kLongestRow) ||
      !within(sizes.layers, kMostLayers) || !within(sizes.heads, kMostHeads) ||
      !within(sizes.kv_heads, sizes.heads) || !within(vocabulary, kLargestVocabulary) ||
      !within(sizes.context, kLongestDeclaredContext) || sizes.width % sizes.heads != 0) {
    return std::nullopt;
  }
  Shape shape;
  shape.architecture = "llama";
  shape.layers = sizes.layers;
  shape.width = sizes.width;
  shape.hidden = sizes.hidden;
  shape.heads = sizes.heads;
  shape.kv_heads = sizes.kv_heads;
  shape.head_size = shape.width / shape.heads;
  shape.vocabulary = vocabulary;
  shape.context = sizes.context;
  shape.norm_epsilon = 1e-5;
  shape.rotary_base = 10000;
  shape.tied_head = sizes.vocabulary > 0;
  return shape;
}

// Version 2: a tensor's int8 values, then an f32 scale for each group, which may span two rows.
RowReader grouped_rows(const StoredTensor& tensor, std::size_t weights, std::size_t group) {
  return [=](std::size_t row, std::span<float> out) {
    const std::size_t first = row * out.size();
    std::vector<std::int8_t> levels(out.size());
    std::vector<float> scales((first + out.size() - 1) / group - first / group + 1);
    tensor.file->read_at(tensor.offset + first, std::as_writable_bytes(std::span(levels)));
    tensor.file->read_at(tensor.offset + weights + first / group * sizeof(float),
                         std::as_writable_bytes(std::span(scales)));
    for (std::size_t i = 0; i < out.size(); ++i)
      out[i] = static_cast<float>(levels[i]) * scales[(first % group + i) / group];
    require_usable(out, row, tensor);
  };
}

// Hands out the tensors in the order in which they lie.
struct Body {
  std::shared_ptr<const File> file;
  Shape shape;
  std::uint64_t end;  // Of those so far.
  const Encoding* floats;
  std::size_t group = 0;  // Of a matrix's int8 values; 0 if they are floats.

  Tensor next(const std::string& name, std::size_t rows, std::size_t columns, bool is_matrix) {
    const std::size_t weights = rows * columns;
    const StoredTensor tensor{
        name, {}, floats, {rows, columns}, file, end, floats->bytes_for(weights)};
    if (group == 0 || !is_matrix) {
      end += tensor.bytes;
      return tensor.as_tensor(tensor.dimensions);
    }
    if (weights % group != 0) {
      fail(ErrorKind::bad_input, "{} is damaged: groups of {} do not divide its {} weights",
           tensor.describe(), group, weights);
    }
    end += weights + weights / group * sizeof(float);
    return {name, rows, columns,
            [reader = grouped_rows(tensor, weights, group)] { return reader; }};
  }

  Tensor table(const std::string& name) { return next(name, shape.vocabulary, shape.width, true); }
  Tensor norm(const std::string& name) { return next(name, 1, shape.width, false); }

  void norms(Model& model, Affine Layer::*role, const char* name) {
    for (std::size_t layer = 0; layer < shape.layers; ++layer)
      (model.layers[layer].*role).weight = norm(fmt::format("{}[{}]", name, layer));
  }

  void matrices(Model& model, Affine Layer::*role, const char* name, std::size_t outputs,
                std::size_t inputs) {
    for (std::size_t layer = 0; layer < shape.layers; ++layer) {
      (model.layers[layer].*role).weight =
          next(fmt::format("{}[{}]", name, layer), outputs, inputs, true);
    }
  }

  void attention(Model& model) {
    matrices(model, &Layer::query, "wq", shape.width, shape.width);
    matrices(model, &Layer::key, "wk", shape.kv_heads * shape.head_size, shape.width);
    matrices(model, &Layer::value, "wv", shape.kv_heads * shape.head_size, shape.width);
    matrices(model, &Layer::attention_output, "wo", shape.width, shape.width);
  }

  void feed_forward(Model& model) {
    matrices(model, &Layer::gate, "w1", shape.hidden, shape.width);
    matrices(model, &Layer::down, "w2", shape.width, shape.hidden);
    matrices(model, &Layer::up, "w3", shape.hidden, shape.width);
  }

  Model read(bool is_versioned) {
    Model model;
    model.shape = shape;
    model.stored = group == 0 ? floats : find_encoding("q8_0");
    model.identity = file->identity();
    model.layers.resize(shape.layers);
    if (is_versioned) {
      norms(model, &Layer::attention_norm, "rms_att_weight");
      norms(model, &Layer::feed_forward_norm, "rms_ffn_weight");
      model.final_norm.weight = norm("rms_final_weight");
      model.token_embedding = table("token_embedding_table");
      attention(model);
      feed_forward(model);
    } else {
      model.token_embedding = table("token_embedding_table");
      norms(model, &Layer::attention_norm, "rms_att_weight");
      attention(model);
      norms(model, &Layer::feed_forward_norm, "rms_ffn_weight");
      feed_forward(model);
      model.final_norm.weight = norm("rms_final_weight");
      end += floats->bytes_for(shape.context * shape.head_size);  // Rotary tables.
    }
    model.head.weight = shape.tied_head ? model.token_embedding : table("wcls");
    return model;
  }
};

Shape read_shape(BinaryReader& reader) {
  const std::optional<Shape> shape = shape_of(reader.read<Sizes>());
  const std::string problem = shape ? shape->problem_with_heads() : "has sizes out of range";
  if (shape && problem.empty()) return *shape;
  fail(ErrorKind::bad_input, "{} is damaged: its llama2.c header {}", quote_path(reader.path()),
       problem);
}

Body versioned_body(const std::shared_ptr<const File>& file) {
  BinaryReader reader(*file, kMagic.size());
  const auto version = reader.read<std::uint32_t>();
  if (version == 0)
    fail(ErrorKind::bad_input, "{} is damaged: version 0 has no magic", quote_path(file->path()));
  if (version > 2) {
    fail(ErrorKind::unsupported, "{} has llama2.c version {}, newer than the 2 that dtrans reads",
         quote_path(file->path()), version);
  }
  Body body{file, read_shape(reader), kVersionedHeader, find_encoding("f32")};
  body.shape.tied_head = reader.read<std::uint8_t>() != 0;
  if (version == 2) body.group = reader.read<std::uint32_t>();
  if (version == 2 && body.group == 0)
    fail(ErrorKind::bad_input, "{} is damaged: its group size is 0", quote_path(file->path()));
  return body;
}

// An eighth number of 0 or 1 is a dtype, unless the size shows that it is the first weight.
Body unversioned_body(const std::shared_ptr<const File>& file) {
  BinaryReader reader(*file);
  Body plain{file, read_shape(reader), sizeof(Sizes), find_encoding("f32")};
  const auto dtype = reader.read<std::uint32_t>();
  Body measured = plain;
  measured.read(false);
  if (dtype > 1 || measured.end == file->size()) return plain;
  return {file, plain.shape, reader.offset(), find_encoding(dtype == 0 ? "f16" : "f32")};
}

}  // namespace

bool starts_like_llama2c(std::string_view start) {
  if (start.starts_with(kMagic)) return true;
  Sizes sizes{};
  std::memcpy(&sizes, start.data(), std::min(start.size(), sizeof sizes));
  return shape_of(sizes).has_value();
}

Model open_llama2c(const std::filesystem::path& path) {
  const auto file = std::make_shared<const File>(path);
  const bool is_versioned = file->read_start().starts_with(kMagic);
  Body body = is_versioned ? versioned_body(file) : unversioned_body(file);
  Model model = body.read(is_versioned);
  if (body.end != file->size()) {
    fail(ErrorKind::bad_input, "{} {}: its llama2.c header implies {} bytes, but the file has {}",
         quote_path(path), body.end > file->size() ? "is truncated" : "has trailing bytes",
         body.end, file->size());
  }
  return model;
}

}  // namespace dtrans::model

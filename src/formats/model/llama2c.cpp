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
std::optional<Spec> spec_of(const Sizes& sizes) {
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
  LayerSpec layer;
  layer.attention.heads = sizes.heads;
  layer.attention.kv_heads = sizes.kv_heads;
  layer.attention.head_size = sizes.width / sizes.heads;
  layer.attention.rope = RopeSpec();
  layer.feed_forward.hidden = sizes.hidden;
  Spec spec;
  spec.architecture = "llama";
  spec.width = sizes.width;
  spec.vocabulary = vocabulary;
  spec.context = sizes.context;
  spec.norm_epsilon = 1e-5;
  spec.tied_head = sizes.vocabulary > 0;
  spec.layers.assign(sizes.layers, layer);
  return spec;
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
  Spec spec;
  std::uint64_t end;  // Where the tensors so far end.
  const Encoding* floats;
  std::size_t group = 0;  // The int8 weights that share a scale; 0 for floats.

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

  [[nodiscard]] std::size_t head_size() const { return spec.layers[0].attention.head_size; }
  Tensor table(const std::string& name) { return next(name, spec.vocabulary, spec.width, true); }
  Tensor norm(const std::string& name) { return next(name, 1, spec.width, false); }

  void norms(Model& model, Affine Layer::*role, const char* name) {
    for (std::size_t layer = 0; layer < spec.layers.size(); ++layer)
      (model.layers[layer].*role).weight = norm(fmt::format("{}[{}]", name, layer));
  }

  void matrices(Model& model, Affine Layer::*role, const char* name, std::size_t outputs,
                std::size_t inputs) {
    for (std::size_t layer = 0; layer < spec.layers.size(); ++layer) {
      (model.layers[layer].*role).weight =
          next(fmt::format("{}[{}]", name, layer), outputs, inputs, true);
    }
  }

  void attention(Model& model) {
    const std::size_t keys = spec.layers[0].attention.kv_heads * head_size();
    matrices(model, &Layer::query, "wq", spec.width, spec.width);
    matrices(model, &Layer::key, "wk", keys, spec.width);
    matrices(model, &Layer::value, "wv", keys, spec.width);
    matrices(model, &Layer::attention_output, "wo", spec.width, spec.width);
  }

  void feed_forward(Model& model) {
    const std::size_t hidden = spec.layers[0].feed_forward.hidden;
    matrices(model, &Layer::gate, "w1", hidden, spec.width);
    matrices(model, &Layer::down, "w2", spec.width, hidden);
    matrices(model, &Layer::up, "w3", hidden, spec.width);
  }

  Model read(bool is_versioned) {
    Model model;
    model.spec = spec;
    model.stored = group == 0 ? floats : find_encoding("q8_0");
    model.files = {file};
    model.layers.resize(spec.layers.size());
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
      end += floats->bytes_for(spec.context * head_size());  // RoPE tables.
    }
    model.head.weight = spec.tied_head ? model.token_embedding : table("wcls");
    return model;
  }
};

Spec read_spec(BinaryReader& reader) {
  const std::optional<Spec> spec = spec_of(reader.read<Sizes>());
  const std::string problem = spec ? spec->layers[0].attention.problem() : "has sizes out of range";
  if (spec && problem.empty()) return *spec;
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
  Body body{file, read_spec(reader), kVersionedHeader, find_encoding("f32")};
  body.spec.tied_head = reader.read<std::uint8_t>() != 0;
  if (version == 2) body.group = reader.read<std::uint32_t>();
  if (version == 2 && body.group == 0)
    fail(ErrorKind::bad_input, "{} is damaged: its group size is 0", quote_path(file->path()));
  return body;
}

// An eighth number of 0 or 1 is a dtype, unless the size shows that it is the first weight.
Body unversioned_body(const std::shared_ptr<const File>& file) {
  BinaryReader reader(*file);
  Body plain{file, read_spec(reader), sizeof(Sizes), find_encoding("f32")};
  const auto dtype = reader.read<std::uint32_t>();
  Body measured = plain;
  measured.read(false);
  if (dtype > 1 || measured.end == file->size()) return plain;
  return {file, plain.spec, reader.offset(), find_encoding(dtype == 0 ? "f16" : "f32")};
}

}  // namespace

bool starts_like_llama2c(std::string_view start) {
  if (start.starts_with(kMagic)) return true;
  Sizes sizes{};
  std::memcpy(&sizes, start.data(), std::min(start.size(), sizeof sizes));
  return spec_of(sizes).has_value();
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

#include "formats/tokenizer/saved.h"

#include <array>

#include "base/support/fail.h"

namespace dtrans::tokenizer {
namespace {

constexpr std::uint32_t kLongestList = 1 << 23;

template <class... Flags>
std::uint8_t pack(Flags... flags) {
  unsigned bits = 0;
  unsigned place = 0;
  ((bits |= static_cast<unsigned>(flags) << place++), ...);
  return static_cast<std::uint8_t>(bits);
}

template <class List, class Write>
void write_list(BinaryWriter& writer, const List& list, const Write& write) {
  writer.write(static_cast<std::uint32_t>(list.size()));
  for (const auto& element : list) write(element);
}

class Reader {
 public:
  explicit Reader(BinaryReader& reader) : reader_(reader) {}

  std::string_view string() { return reader_.string<std::uint32_t>(); }
  std::uint32_t rank() { return reader_.read<std::uint32_t>(); }
  std::uint32_t count() { return at_most(kLongestList); }
  Token token() { return static_cast<Token>(at_most(kLargestId)); }

  std::array<bool, 8> flags() {
    const auto bits = reader_.read<std::uint8_t>();
    std::array<bool, 8> flags{};
    for (std::size_t i = 0; i < flags.size(); ++i) flags[i] = (bits >> i & 1) != 0;
    return flags;
  }

 private:
  std::uint32_t at_most(std::uint32_t most) {
    const auto number = reader_.read<std::uint32_t>();
    if (number <= most) return number;
    fail(ErrorKind::bad_input, "{} is damaged: its tokenizer has a number past {} at byte {}",
         quote_path(reader_.path()), most, reader_.offset());
  }

  BinaryReader& reader_;
};

}  // namespace

std::string save(const Pipeline& pipeline) {
  BinaryWriter writer;
  const Bpe::Options& options = pipeline.bpe.options();
  writer.string(pipeline.stages);
  writer.write(pack(options.byte_fallback, options.ignore_merges, options.fuse_unknown,
                    options.unknown.has_value(), pipeline.drops_first_space,
                    pipeline.splits_specials));
  writer.write(options.unknown.value_or(0));
  for (const auto* tokens : {&pipeline.prefix, &pipeline.suffix})
    write_list(writer, *tokens, [&](Token token) { writer.write(token); });
  for (const auto* added :
       {&pipeline.added_before_normalizing, &pipeline.added_after_normalizing}) {
    write_list(writer, added->all(), [&](const auto& entry) {
      const auto& [content, it] = entry;
      writer.write(it.token);
      writer.write(pack(it.single_word, it.strips_left, it.strips_right, it.is_special));
      writer.string(content);
    });
  }
  write_list(writer, pipeline.token_bytes, [&](const std::string& bytes) { writer.string(bytes); });
  write_list(writer, pipeline.bpe.tokens(), [&](const auto& entry) {
    writer.write(entry.first);
    writer.string(entry.second);
  });
  write_list(writer, pipeline.bpe.merges(), [&](const Bpe::Merge& merge) { writer.write(merge); });
  return std::move(writer.bytes);
}

Pipeline restore(BinaryReader& reader) {
  Reader saved(reader);
  Pipeline pipeline;
  pipeline.set_stages(Json::parse(saved.string(), reader.path()));
  const auto options = saved.flags();
  const Token unknown = saved.token();
  pipeline.bpe.set_options(
      {options[0], options[1], options[2], options[3] ? std::optional(unknown) : std::nullopt});
  pipeline.drops_first_space = options[4];
  pipeline.splits_specials = options[5];
  for (auto* tokens : {&pipeline.prefix, &pipeline.suffix}) {
    for (auto left = saved.count(); left > 0; --left) tokens->push_back(saved.token());
  }
  for (auto* added : {&pipeline.added_before_normalizing, &pipeline.added_after_normalizing}) {
    for (auto left = saved.count(); left > 0; --left) {
      const Token token = saved.token();
      const auto flags = saved.flags();
      added->add(saved.string(), {token, flags[0], flags[1], flags[2], flags[3]});
    }
  }
  for (auto left = saved.count(); left > 0; --left)
    pipeline.token_bytes.emplace_back(saved.string());
  pipeline.bpe.reserve(pipeline.token_bytes.size());
  for (auto left = saved.count(); left > 0; --left) {
    const Token token = saved.token();
    pipeline.bpe.add_token(saved.string(), token);
  }
  for (auto left = saved.count(); left > 0; --left)
    pipeline.bpe.add_merge({saved.token(), saved.token(), saved.token(), saved.rank()});
  return pipeline;
}

}  // namespace dtrans::tokenizer

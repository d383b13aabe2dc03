#include "formats/tokenizer/pieces.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "base/support/fail.h"
#include "base/support/file.h"
#include "base/support/strings.h"
#include "formats/tokenizer/decoder.h"
#include "formats/tokenizer/known_stages.h"

namespace dtrans::tokenizer {
namespace {

// Finding a piece's halves takes the square of its length.
constexpr std::size_t kLongestPiece = 1024;

std::string stages_for(const PieceOptions& options) {
  std::vector<std::string> steps;
  const auto replace = [&](std::string_view regex, std::string_view content) {
    steps.push_back(fmt::format(
        R"({{"type": "Replace", "pattern": {{"Regex": "{}"}}, "content": "{}"}})", regex, content));
  };
  if (options.squeezes_spaces) {
    replace(" {2,}", " ");
    replace(fmt::format(R"(\\A |[ {}]\\z)", options.space), "");
  }
  const bool marks_start = options.adds_first_space && options.departures.marks_start_only;
  if (options.adds_first_space && !marks_start)
    steps.emplace_back(R"({"type": "Prepend", "prepend": " "})");
  replace(" ", options.space);
  const std::string normalizer =
      fmt::format(R"({{"type": "Sequence", "normalizers": [{}]}})", fmt::join(steps, ", "));
  return marks_start ? metaspace_stages("first", normalizer)
                     : fmt::format(R"({{"normalizer": {}}})", normalizer);
}

// A higher score gives a lower rank.
std::uint32_t rank_of(float score) {
  const auto bits = std::bit_cast<std::uint32_t>(score + 0.0F);
  return bits >> 31 != 0 ? bits : 0x7FFFFFFF - bits;
}

void add_merges(const Piece& piece, Token token, bool by_id, Bpe& bpe) {
  const std::string_view spelling = piece.spelling;
  for (std::size_t cut = 1; cut < spelling.size(); ++cut) {
    const auto left = bpe.find(spelling.substr(0, cut));
    const auto right = left ? bpe.find(spelling.substr(cut)) : std::nullopt;
    if (!left || !right) continue;
    const auto place =
        static_cast<std::uint32_t>(static_cast<std::size_t>(token) * kLongestPiece + cut);
    bpe.add_merge({*left, *right, token, by_id ? place : rank_of(piece.score)});
  }
}

}  // namespace

void require_token_count(std::size_t count, const std::filesystem::path& file) {
  if (count > 0 && count <= kLargestId + 1) return;
  fail(ErrorKind::bad_input, "{} must have from 1 to {} tokens, but has {}", quote_path(file),
       kLargestId + 1, count);
}

Pipeline from_pieces(const std::vector<Piece>& pieces, const PieceOptions& options,
                     const std::filesystem::path& file) {
  require_token_count(pieces.size(), file);
  const bool by_id = options.departures.merges_by_id;
  Pipeline pipeline;
  pipeline.set_stages(Json::parse(stages_for(options), file));
  pipeline.drops_first_space = options.adds_first_space;
  Bpe::Options unknowns{.fuse_unknown = true};
  for (Token token = 0; const auto& [spelling, score, kind] : pieces) {
    if (spelling.size() > kLongestPiece) {
      fail(ErrorKind::limit, "{}: token {} has {} bytes, past the limit of {}", quote_path(file),
           token, spelling.size(), kLongestPiece);
    }
    pipeline.set_bytes(token, kind == PieceKind::byte ? decode_byte_token(spelling)
                                                      : replace_all(spelling, options.space, " "));
    if (by_id || options.has_own_merges || kind == PieceKind::normal || kind == PieceKind::byte)
      pipeline.bpe.add_token(spelling, token);
    if (kind == PieceKind::byte) unknowns.byte_fallback = true;
    if (kind == PieceKind::unknown) unknowns.unknown = token;
    if (kind == PieceKind::control)
      pipeline.added_before_normalizing.add(spelling, {.token = token, .is_special = true});
    if (kind == PieceKind::user_defined)
      pipeline.added_after_normalizing.add(replace_all(spelling, " ", options.space), {token});
    ++token;
  }
  pipeline.bpe.set_options(unknowns);
  if (options.has_own_merges) return pipeline;
  for (Token token = 0; const Piece& piece : pieces) {
    if (by_id || piece.kind == PieceKind::normal) add_merges(piece, token, by_id, pipeline.bpe);
    ++token;
  }
  return pipeline;
}

}  // namespace dtrans::tokenizer

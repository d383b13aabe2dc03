// SentencePiece's vocabulary, which three kinds of file hold: pieces with scores, and no merges.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "formats/tokenizer/pipeline.h"

namespace dtrans::tokenizer {

/// Numbered as in SentencePiece's files and in GGUF.
enum class PieceKind { normal = 1, unknown, control, user_defined, unused, byte };

struct Piece {
  std::string spelling;
  float score = 0;
  PieceKind kind = PieceKind::normal;
};

/// Where transformers departs from SentencePiece, which depends on the tokenizer's class.
struct Departures {
  bool marks_start_only = false;  ///< No space is added after an added token.
  bool merges_by_id = false;      ///< Scores are ignored, and pieces of any kind merge.
};

struct PieceOptions {
  std::string_view space = "\u2581";  ///< How pieces spell a space.
  bool adds_first_space = true;
  bool squeezes_spaces = false;  ///< Runs become one, and those at the ends go.
  Departures departures = {};
  bool has_own_merges = false;  ///< Then the caller adds them.
};

/// Of two neighbours that join into a piece, the best-scoring go first. `file` is for errors.
Pipeline from_pieces(const std::vector<Piece>& pieces, const PieceOptions& options,
                     const std::filesystem::path& file);

/// Throws unless there are some tokens, and no more than ids can count.
void require_token_count(std::size_t count, const std::filesystem::path& file);

}  // namespace dtrans::tokenizer

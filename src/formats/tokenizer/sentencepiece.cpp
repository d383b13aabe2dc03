#include "formats/tokenizer/sentencepiece.h"

#include <protozero/pbf_reader.hpp>

#include "base/support/binary.h"
#include "base/support/fail.h"
#include "base/support/text_file.h"

namespace dtrans::tokenizer {
namespace {

using protozero::pbf_reader;

// Fields of sentencepiece_model.proto, by number and wire type.
constexpr std::uint32_t bytes_field(std::uint32_t number) {
  return protozero::tag_and_type(number, protozero::pbf_wire_type::length_delimited);
}
constexpr std::uint32_t number_field(std::uint32_t number) {
  return protozero::tag_and_type(number, protozero::pbf_wire_type::varint);
}

struct ModelProto {
  std::vector<Piece> pieces;
  PieceOptions options{.squeezes_spaces = true};
  bool has_trainer = false;
  bool has_normalizer = false;
  bool is_bpe = false;
  bool puts_spaces_last = false;
  bool maps_characters = false;
};

Piece read_piece(pbf_reader message) {
  Piece piece;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case bytes_field(1): piece.spelling = message.get_string(); break;
      case protozero::tag_and_type(2, protozero::pbf_wire_type::fixed32):
        piece.score = message.get_float();
        break;
      case number_field(3): piece.kind = static_cast<PieceKind>(message.get_enum()); break;
      default: message.skip();
    }
  }
  return piece;
}

void read_trainer(pbf_reader message, ModelProto& proto) {
  constexpr int kBpe = 2;
  proto.has_trainer = true;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case number_field(3): proto.is_bpe = message.get_enum() == kBpe; break;
      case number_field(24): proto.puts_spaces_last = message.get_uint32() != 0; break;
      default: message.skip();
    }
  }
}

void read_normalizer(pbf_reader message, ModelProto& proto) {
  proto.has_normalizer = true;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case bytes_field(2): proto.maps_characters = !message.get_view().empty(); break;
      case number_field(3): proto.options.adds_first_space = message.get_uint32() != 0; break;
      case number_field(4): proto.options.squeezes_spaces = message.get_uint32() != 0; break;
      case number_field(5):
        if (message.get_uint32() == 0) proto.options.space = " ";
        break;
      default: message.skip();
    }
  }
}

ModelProto read_model_proto(const File& file) {
  const std::string bytes = read_to_end(file.descriptor(), file.path(), kLargestTextFile);
  ModelProto proto;
  try {
    for (pbf_reader message(bytes); message.next();) {
      switch (message.tag_and_type()) {
        case bytes_field(1):
          proto.pieces.push_back(read_piece(message.get_message()));
          require_token_count(proto.pieces.size(), file.path());
          break;
        case bytes_field(2): read_trainer(message.get_message(), proto); break;
        case bytes_field(3): read_normalizer(message.get_message(), proto); break;
        default: message.skip();
      }
    }
    if (!proto.has_trainer || !proto.has_normalizer) throw protozero::end_of_buffer_exception();
  } catch (const protozero::end_of_buffer_exception&) {
    fail(ErrorKind::bad_input, "{} is a truncated SentencePiece model", quote_path(file.path()));
  } catch (const protozero::exception&) {
    fail(ErrorKind::bad_input, "{} is a damaged SentencePiece model", quote_path(file.path()));
  }
  return proto;
}

Pipeline with_bos(Pipeline pipeline) {
  if (const auto bos = pipeline.find_added("<s>")) pipeline.prefix = {*bos};
  return pipeline;
}

}  // namespace

// Field 1, a piece, whose own field 1 is its spelling; but JSON may start with blank lines.
bool starts_like_sentencepiece(std::string_view start) {
  const std::size_t first = start.find_first_not_of(" \t\r\n");
  return start.size() > 3 && start[0] == '\n' && start[2] == '\n' && first != std::string::npos &&
         start[first] != '{';
}

Pipeline from_sentencepiece(const File& file, Departures departures) {
  ModelProto proto = read_model_proto(file);
  proto.options.departures = departures;
  const auto refuse_if = [&](bool is_so, std::string_view what) {
    if (!is_so) return;
    fail(ErrorKind::unsupported, "{} is a SentencePiece model {}, which dtrans does not support",
         quote_path(file.path()), what);
  };
  refuse_if(!proto.is_bpe, "of another type than BPE, such as unigram");
  refuse_if(proto.maps_characters, "with another normalization rule than identity");
  refuse_if(proto.puts_spaces_last, "with treat_whitespace_as_suffix");
  return with_bos(from_pieces(proto.pieces, proto.options, file.path()));
}

// The longest token's length in 32 bits, which no text starts with.
bool starts_like_llama2c(std::string_view start) {
  return start.size() > 3 && (start[1] & 0xFC) == 0 && start[2] == 0 && start[3] == 0;
}

// The file does not say what its first tokens are; llama2.c takes them by their ids.
Pipeline from_llama2c(const File& file) {
  std::vector<Piece> pieces = {{"<unk>", 0, PieceKind::unknown},
                               {"<s>", 0, PieceKind::control},
                               {"</s>", 0, PieceKind::control}};
  for (int byte = 0; byte < 256; ++byte)
    pieces.push_back({fmt::format("<0x{:02X}>", byte), 0, PieceKind::byte});

  BinaryReader reader(file, sizeof(std::uint32_t));
  for (std::size_t token = 0; !reader.is_at_end() || token < pieces.size(); ++token) {
    const auto score = reader.read<float>();
    const std::string_view spelling = reader.string<std::uint32_t>();
    require_token_count(token + 1, file.path());
    if (token == pieces.size()) pieces.push_back({std::string(spelling), score});
    if (token == 3 && spelling != pieces[3].spelling && spelling != std::string_view("\0", 1)) {
      fail(ErrorKind::unsupported, "{} is no llama2.c tokenizer: tokens 3 to 258 must be the bytes",
           quote_path(file.path()));
    }
  }
  return with_bos(from_pieces(pieces, {.space = " "}, file.path()));
}

}  // namespace dtrans::tokenizer

#include "formats/tokenizer/load.h"

#include "base/support/fail.h"
#include "base/support/file.h"
#include "formats/tokenizer/from_gguf.h"
#include "formats/tokenizer/from_json.h"
#include "formats/tokenizer/sentencepiece.h"

namespace dtrans::tokenizer {

namespace fs = std::filesystem;

Pipeline load(Folder& folder) {
  for (const char* name : {"tokenizer.json", "vocab.json"}) {
    if (const auto file = folder.find(name)) return from_json(*file, folder);
  }
  if (const auto file = folder.find("tokenizer.model")) return load(*file);
  fail(ErrorKind::not_found,
       "there is no tokenizer.json, vocab.json with merges.txt, or tokenizer.model in {}",
       folder.describe());
}

Pipeline load(const fs::path& path) {
  std::error_code ignored;
  const bool is_folder = fs::is_directory(path, ignored);
  LocalFolder folder(is_folder ? path : fs::absolute(path, ignored).parent_path());
  if (is_folder) return load(folder);
  if (fs::is_regular_file(path, ignored)) {
    const File file(path);
    const std::string start = file.read_start();
    if (start.starts_with(model::kGgufMagic)) return from_gguf(model::Gguf(path));
    if (starts_like_llama2c(start)) return from_llama2c(file);
    if (starts_like_sentencepiece(start)) return from_sentencepiece(file);
  }
  return from_json(path, folder);
}

Pipeline load_beside(const fs::path& checkpoint, std::size_t vocabulary) {
  const std::string sized = fmt::format("tok{}", vocabulary);
  std::string unfit;
  for (const std::string& name : {sized + ".bin", sized + ".model", std::string("tokenizer.bin"),
                                  std::string("tokenizer.model"), std::string("tokenizer.json")}) {
    const fs::path file = checkpoint.parent_path() / name;
    if (!path_exists(file)) continue;
    Pipeline pipeline = load(file);
    if (pipeline.token_bytes.size() == vocabulary) return pipeline;
    unfit += fmt::format(" ({} has {})", name, pipeline.token_bytes.size());
  }
  fail(ErrorKind::not_found,
       "there is no tokenizer.bin, tokenizer.model or {}.bin of {} tokens beside {}{}; name one "
       "with --tokenizer",
       sized, vocabulary, quote_path(checkpoint), unfit);
}

}  // namespace dtrans::tokenizer

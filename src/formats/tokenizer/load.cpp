#include "formats/tokenizer/load.h"

#include "base/support/fail.h"
#include "base/support/file.h"
#include "formats/tokenizer/auto_tokenizer.h"
#include "formats/tokenizer/from_gguf.h"
#include "formats/tokenizer/from_json.h"
#include "formats/tokenizer/sentencepiece.h"

namespace dtrans::tokenizer {

namespace fs = std::filesystem;

std::optional<fs::path> find_main_file(Folder& folder) {
  for (const char* name : {"tokenizer.json", "vocab.json", "tokenizer.model"}) {
    if (auto file = folder.find(name)) return file;
  }
  return std::nullopt;
}

Pipeline load(Folder& folder, Reading reading) {
  const std::optional<fs::path> file = find_main_file(folder);
  if (!file) {
    fail(ErrorKind::not_found,
         "there is no tokenizer.json, vocab.json with merges.txt, or tokenizer.model in {}",
         folder.describe());
  }
  const bool is_json = file->extension() == ".json";
  if (reading == Reading::current &&
      (is_json || starts_like_sentencepiece(File(*file).read_start()))) {
    if (auto side = SideFiles::read(folder)) return from_folder(*file, folder, *std::move(side));
  }
  return is_json ? from_json(*file, folder) : load(*file);
}

Pipeline load(const fs::path& path, Reading reading) {
  std::error_code ignored;
  const bool is_folder = fs::is_directory(path, ignored);
  LocalFolder folder(is_folder ? path : fs::absolute(path, ignored).parent_path());
  if (is_folder) return load(folder, reading);
  if (fs::is_regular_file(path, ignored)) {
    const File file(path);
    const std::string start = file.read_start();
    if (start.starts_with(model::kGgufMagic)) return from_gguf(model::Gguf(path));
    if (starts_like_llama2c(start)) return from_llama2c(file);
    if (starts_like_sentencepiece(start)) return from_sentencepiece(file);
  }
  return from_json(path, folder);
}

std::vector<fs::path> files_beside(const fs::path& checkpoint, std::size_t vocabulary) {
  const fs::path folder = checkpoint.parent_path();
  const std::string sized = fmt::format("tok{}", vocabulary);
  return {folder / (sized + ".bin"), folder / (sized + ".model"), folder / "tokenizer.bin",
          folder / "tokenizer.model", folder / "tokenizer.json"};
}

Pipeline load_beside(const fs::path& checkpoint, std::size_t vocabulary) {
  std::string unfit;
  for (const fs::path& file : files_beside(checkpoint, vocabulary)) {
    if (!path_exists(file)) continue;
    Pipeline pipeline = load(file);
    if (pipeline.token_bytes.size() == vocabulary) return pipeline;
    unfit += fmt::format(" ({} has {})", file.filename().native(), pipeline.token_bytes.size());
  }
  fail(ErrorKind::not_found,
       "there is no tokenizer.bin, tokenizer.model or tok{}.bin of {} tokens beside {}{}; name one "
       "with --tokenizer",
       vocabulary, vocabulary, quote_path(checkpoint), unfit);
}

}  // namespace dtrans::tokenizer

// libFuzzer's entry, for the parser that $DTRANS_PARSER names. Whatever parses is then used, and
// anything but a result or a dtrans::Error is a fault.
//
// An input is parts with "<|>" between them. Weights are only a count of zero bytes, and lengths
// and checksums are filled in, so that mutations reach what lies behind those.
#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <map>

#include "base/support/checked.h"
#include "base/support/environment.h"
#include "base/support/file.h"
#include "base/support/strings.h"
#include "base/support/temporary_folder.h"
#include "compiler/loader/load.h"
#include "dtrans/dtrans.h"
#include "engine/job.h"
#include "serving/openai/response.h"

namespace dtrans {
namespace {

namespace fs = std::filesystem;
using Parts = std::array<std::string, 4>;

constexpr std::string_view kText = "It's 42  caf\u00e9s,\n\tthe other \U0001F600 thing<s> ";

Parts split(std::string_view input) {
  constexpr std::string_view kBetween = "<|>";
  Parts parts;
  for (std::string& part : parts) {
    part = input.substr(0, input.find(kBetween));
    input.remove_prefix(std::min(input.size(), part.size() + kBetween.size()));
  }
  return parts;
}

std::size_t count_in(const std::string& text) {
  return leading_number<std::size_t>(text).value_or(0) % (1 << 20);
}

const fs::path& folder() {
  static const TemporaryFolder made(fs::temp_directory_path());
  return made.path();
}

fs::path write(const fs::path& name, const std::string& bytes, std::size_t zeros = 0) {
  fs::path path = folder() / name;
  std::ofstream(path, std::ios::binary) << bytes;
  fs::resize_file(path, bytes.size() + zeros);
  return path;
}

template <class Value>
std::string bytes_of(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

void use(const Tokenizer& tokenizer, std::string_view text) {
  std::ignore = tokenizer.decode(tokenizer.encode_prompt(text));
}

void run(const fs::path& path, const fs::path& adapter = {}) {
  const Model model =
      Model::load(path, {.context = 4, .threads = 1, .with_tokenizer = false, .lora = adapter});
  Session(model, {.threads = 1}).generate(std::array<Token, 2>{0, 1}, {.max_tokens = 2});
}

void safetensors(const Parts& parts) {
  const auto& [config, header, zeros, index] = parts;
  const std::string length = header.starts_with('{') ? bytes_of(header.size()) : "";
  for (const char* name : {"model.safetensors", "model.safetensors.index.json"})
    fs::remove(folder() / name);
  write("config.json", config);
  write(index.empty() ? "model.safetensors" : "shard", length + header, count_in(zeros));
  if (!index.empty()) write("model.safetensors.index.json", index);
  run(folder());
}

void gguf(const Parts& parts) {
  // With a fourth part, it is the first of a split file's two.
  const bool is_split = !parts[3].empty();
  if (is_split) write("m-00002-of-00002.gguf", parts[3], count_in(parts[1]));
  const fs::path path =
      write(is_split ? "m-00001-of-00002.gguf" : "model", parts[0], count_in(parts[1]));
  if (parts[2].empty())
    run(path);
  else
    use(Tokenizer::load(path), parts[2]);
}

void llama2c(const Parts& parts) { run(write("model", parts[0], count_in(parts[1]))); }

std::string sealed(const std::string& bytes) {
  return bytes + bytes_of(digest_of(std::span(bytes)));
}

// As docs/dtrans-files.md has it, for sections of one piece at most.
void compiled_file(const Parts& parts) {
  const auto& [manifest, tokenizer, zeros, whole_file] = parts;
  const std::string data(count_in(zeros), '\0');
  std::string table;
  for (const std::string* section : {&data, &tokenizer, &manifest}) {
    const std::uint64_t piece = digest_of(std::span(*section));
    table += bytes_of(section->size());
    table += bytes_of(digest_of(std::span(&piece, section->empty() ? 0 : 1)));
  }
  table.resize(2 * table.size());
  const std::uint64_t version = manifest.find("\"program\"") == std::string::npos ? 1 : 2;
  const std::string header = sealed("\211DTRANS\n" + bytes_of(version)) + sealed(table);
  const fs::path path =
      write("model", whole_file.empty() ? header + data + tokenizer + manifest : whole_file);
  if (tokenizer.empty())
    run(path);
  else
    use(Tokenizer::load(path), kText);
}

void tokenizers(const Parts& parts) {
  const auto& [file, merges, text, settings] = parts;
  write("config.json", settings.empty() ? "{}" : settings);
  write("merges.txt", merges);
  use(Tokenizer::load(folder(), write(merges.empty() ? "tokenizer" : "vocab.json", file)),
      std::string(kText) + text);
}

void side_files(const Parts& parts) {
  const auto& [main_file, config, specials, added] = parts;
  const fs::path tokenizers = DTRANS_TEST_DATA "/tokenizers";
  constexpr auto kMainFiles = std::to_array<std::pair<const char*, const char*>>(
      {{"tokenizer.json", "gpt2/tokenizer.json"},
       {"tokenizer.json", "side_files/llama2.json"},
       {"tokenizer.model", "sentencepiece/tokenizer.model"},
       {"vocab.json", "side_files/vocab.json"}});
  for (const fs::path& file : files_under(folder())) fs::remove(file);
  const auto& [name, source] = kMainFiles.at(count_in(main_file) % kMainFiles.size());
  fs::create_symlink(tokenizers / source, folder() / name);
  fs::create_symlink(tokenizers / "side_files/merges.txt", folder() / "merges.txt");
  write("config.json", main_file.substr(std::min<std::size_t>(1, main_file.size())));
  if (!config.empty()) write("tokenizer_config.json", config);
  if (!specials.empty()) write("special_tokens_map.json", specials);
  if (!added.empty()) write("added_tokens.json", added);
  use(Tokenizer::load(folder()), std::string(kText) + "<|tool|> newword");
}

void lora(const Parts& parts) {
  const auto& [config, header, zeros, base] = parts;
  static const std::vector<fs::path> bases = files_under(DTRANS_TEST_DATA "/models");
  write("adapter_config.json", config);
  write("adapter_model.safetensors", bytes_of(header.size()) + header, count_in(zeros));
  run(bases[count_in(base) % bases.size()], folder());
}

void hardware(const Parts& parts) {
  const std::string file = write("board.toml", parts[0]);
  estimate(DTRANS_TEST_DATA "/models/llama",
           {.load = {.threads = 1}, .accelerator = {.hardware = file}});
  if (!parts[1].empty()) export_core(file, folder() / "core");
}

// The stored journal's header fits the stored model and requests.
void journal(const Parts& parts) {
  const auto& [records, torn, results, requests] = parts;
  const fs::path stored = DTRANS_TEST_DATA "/stored";
  static const Model model = Model::load(stored / "version1.dtrans", {.threads = 1});
  fs::remove_all(folder() / "out.state");
  create_folder(folder() / "out.state");
  BatchOptions options{.input = stored / "requests.jsonl",
                       .output = folder() / "out",
                       .is_seed_arbitrary = true,
                       .session = {.threads = 1}};
  if (requests.empty()) {
    std::string bytes = records.empty() ? "" : File(stored / "journal1.bin").read_string_at(0, 56);
    for (std::size_t at = 0; at + sizeof(engine::Drawn) <= records.size();
         at += sizeof(engine::Drawn))
      bytes += sealed(records.substr(at, sizeof(engine::Drawn)));
    write("out.state/journal", bytes + torn);
    write("out.state/results", results);
    write("out.state/checksums",
          bytes_of(digest_of(results.substr(0, results.find('\n') + 1))) + torn);
  } else {
    options.input = write("requests", requests);
    options.max_tokens = 1;
  }
  options.overwrites = true;
  std::atomic<bool> stops = false;
  std::size_t passes = 0;
  options.monitor = {.on_progress = [&](const Progress& /*progress*/) { stops = ++passes > 3; },
                     .cancel = &stops};
  run_batch(model, options);
}

void templates(const Parts& parts) {
  static const Tokenizer tokenizer = Tokenizer::load(
      DTRANS_TEST_DATA "/models/llama", DTRANS_TEST_DATA "/chats/chatml/tokenizer.json");
  const TemplateOptions options{.jinja = parts[0], .date = "2025-03-07"};
  const ChatPrompt prompt = tokenizer.apply_chat_template(parts[1], options);
  std::ignore = tokenizer.parse_reply(prompt, parts[2], options);
}

// The second part is what the model answers, where the request's grammar allows it.
void requests(const Parts& parts) {
  static const loader::LoadedModel model =
      loader::load(DTRANS_TEST_DATA "/models/llama",
                   {.threads = 1, .tokenizer = DTRANS_TEST_DATA "/chats/chatml/tokenizer.json"});
  static const openai::RequestReader reader(
      model, {},
      {.jinja = R"({{ tools | tojson }}<tool_call>"arguments": {{ messages[-1].content }})"});
  const Json fields = Json::parse(parts[0], "the request");
  if (!fields.is_object()) return;
  const openai::Request request = reader.read(
      fields.has("messages") ? openai::Route::chat : openai::Route::completions,
      openai::Dialect::openai, fields, [&] { return openai::parse_in_order(parts[0]); }, 1);

  openai::Response response(*model.tokenizer, request, {});
  const std::vector<Token> answer = model.tokenizer->pipeline.encode(parts[1]);
  for (std::size_t choice = 0; choice < request.jobs.size(); ++choice) {
    for (const openai::Fields& chunk : response.add({choice, answer, {}, StopReason::eos}))
      openai::to_text(chunk);
  }
  openai::to_text(response.whole());
  if (request.jobs[0].grammar.alternatives.empty()) return;
  const auto matcher = model.vocabulary->match(request.jobs[0].grammar);
  for (const Token token : answer) {
    std::vector<float> logits(model.program.vocabulary);
    if (!matcher->mask(logits, request.jobs[0].eos)) return;
    matcher->accept(token);
  }
}

}  // namespace
}  // namespace dtrans

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  using namespace dtrans;
  static const auto parse = std::map<std::string, void (*)(const Parts&)>{
      {"safetensors", safetensors},
      {"gguf", gguf},
      {"llama2c", llama2c},
      {"dtrans", compiled_file},
      {"tokenizers", tokenizers},
      {"hardware", hardware},
      {"journal", journal},
      {"side_files", side_files},
      {"templates", templates},
      {"requests", requests},
      {"lora", lora}}.at(first_set({"DTRANS_PARSER"}));
  try {
    parse(split({bytes, size}));
  } catch (const Error&) {
    return 0;
  }
  return 0;
}

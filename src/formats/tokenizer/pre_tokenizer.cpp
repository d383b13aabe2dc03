#include "formats/tokenizer/pre_tokenizer.h"

#include <map>

#include "base/support/strings.h"
#include "formats/tokenizer/byte_level.h"
#include "formats/tokenizer/steps.h"

namespace dtrans::tokenizer {
namespace {

constexpr std::string_view kGpt2Words =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";
// `Digits` goes by Rust's tables, which already have Unicode 17's numerals.
constexpr std::string_view kDigit = R"([\p{N}\x{11DE0}-\x{11DE9}\x{16FF4}-\x{16FF6}])";

// What becomes of the delimiters.
enum class Behavior { isolated, removed, merged_with_previous, merged_with_next, contiguous };

bool joins(Behavior behavior, bool left_is_delimiter, bool right_is_delimiter) {
  switch (behavior) {
    case Behavior::merged_with_previous: return !left_is_delimiter && right_is_delimiter;
    case Behavior::merged_with_next: return left_is_delimiter && !right_is_delimiter;
    case Behavior::contiguous: return left_is_delimiter == right_is_delimiter;
    default: return false;
  }
}

void split(Word word, const Pattern& pattern, Behavior behavior, bool invert,
           const WordSink& sink) {
  std::size_t start = 0;
  std::size_t end = 0;
  bool ends_in_delimiter = false;
  const auto emit = [&] {
    if (end > start && !(behavior == Behavior::removed && ends_in_delimiter)) {
      sink({word.text.substr(start, end - start), word.starts_text && start == 0});
    }
    start = end;
  };
  const auto extend = [&](std::size_t to, bool is_delimiter) {
    if (to == end) return;
    if (!joins(behavior, ends_in_delimiter, is_delimiter)) emit();
    end = to;
    ends_in_delimiter = is_delimiter;
  };
  for (const Match match : pattern.find_all(word.text)) {
    extend(match.start, invert);
    extend(match.end, !invert);
  }
  extend(word.text.size(), invert);
  emit();
}

Splitter pattern_splitter(Pattern pattern, Behavior behavior, bool invert = false) {
  return [pattern = std::move(pattern), behavior, invert](Word word, const WordSink& sink) {
    split(word, pattern, behavior, invert, sink);
  };
}

Splitter chain(Splitter first, Splitter second) {
  return [first = std::move(first), second = std::move(second)](Word word, const WordSink& sink) {
    first(word, [&](Word part) { second(part, sink); });
  };
}

Splitter metaspace_splitter(const Metaspace& metaspace) {
  Splitter mark = [metaspace](Word word, const WordSink& sink) {
    std::string text = replace_all(word.text, " ", metaspace.replacement);
    const bool wants_prefix = metaspace.prefix == Metaspace::Prefix::always ||
                              (metaspace.prefix == Metaspace::Prefix::first && word.starts_text);
    if (wants_prefix && !text.starts_with(metaspace.replacement))
      text.insert(0, metaspace.replacement);
    sink({text, word.starts_text});
  };
  if (!metaspace.splits) return mark;
  return chain(
      mark, pattern_splitter(Pattern::literal(metaspace.replacement), Behavior::merged_with_next));
}

// GPT-2's: its regular expression if asked for, then its alphabet.
Splitter byte_level_splitter(bool add_prefix_space, bool use_regex) {
  Splitter splitter = [](Word word, const WordSink& sink) {
    sink({to_byte_level(word.text), word.starts_text});
  };
  if (use_regex)
    splitter = chain(pattern_splitter(Pattern::regex(kGpt2Words), Behavior::isolated), splitter);
  if (!add_prefix_space) return splitter;
  const auto prefix = [](Word word, const WordSink& sink) {
    sink({std::string(word.text.starts_with(' ') ? "" : " ").append(word.text), word.starts_text});
  };
  return chain(prefix, splitter);
}

Behavior read_behavior(const Json& behavior) {
  const std::map<std::string, Behavior> names = {
      {"Isolated", Behavior::isolated},
      {"Removed", Behavior::removed},
      {"MergedWithPrevious", Behavior::merged_with_previous},
      {"MergedWithNext", Behavior::merged_with_next},
      {"Contiguous", Behavior::contiguous},
  };
  const auto found = names.find(behavior.string());
  if (found == names.end()) {
    behavior.unsupported("Isolated, Removed, MergedWithPrevious, MergedWithNext and Contiguous");
  }
  return found->second;
}

Splitter read_splitter(const Json& step) {
  const std::string type = step["type"].string();
  if (type == "ByteLevel") {
    return byte_level_splitter(step["add_prefix_space"].boolean_or(true),
                               step["use_regex"].boolean_or(true));
  }
  if (type == "Digits") {
    const bool one_by_one = step["individual_digits"].boolean_or(false);
    return pattern_splitter(Pattern::regex(kDigit),
                            one_by_one ? Behavior::isolated : Behavior::contiguous);
  }
  if (type == "Split") {
    return pattern_splitter(read_pattern(step["pattern"]), read_behavior(step["behavior"]),
                            step["invert"].boolean_or(false));
  }
  if (type == "Metaspace") return metaspace_splitter(read_metaspace(step));
  step["type"].unsupported("the pre-tokenizers ByteLevel, Digits, Metaspace and Split");
}

}  // namespace

Splitter read_pre_tokenizer(const Json& pre_tokenizer) {
  Splitter splitter = [](Word word, const WordSink& sink) { sink(word); };
  for (const Json& step : steps_of(pre_tokenizer, "pretokenizers")) {
    splitter = chain(splitter, read_splitter(step));
  }
  return splitter;
}

}  // namespace dtrans::tokenizer

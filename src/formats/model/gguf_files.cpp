#include "formats/model/gguf_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "base/support/fail.h"
#include "base/support/strings.h"
#include "base/support/utf8.h"

namespace dtrans::model {
namespace {

constexpr std::string_view kExtension = ".gguf";
constexpr std::string_view kUsualQuantisation = "Q4_K_M";

struct PartName {
  std::string stem;
  std::size_t number = 1;
  std::size_t count = 1;
};

std::optional<PartName> as_part(const std::string& name) {
  static const std::regex pattern(R"(-(\d{5})-of-(\d{5})\.gguf)");
  const std::size_t stem = name.size() - std::min(name.size(), sizeof "-00001-of-00002.gguf" - 1);
  const std::string suffix = name.substr(stem);
  std::smatch match;
  if (!std::regex_match(suffix, match, pattern)) return std::nullopt;
  const PartName part{name.substr(0, stem), std::stoul(match[1]), std::stoul(match[2])};
  return part.number >= 1 && part.number <= part.count ? std::optional(part) : std::nullopt;
}

// The name in lower case, without its folder, its extension and the number of its part.
std::string bare_name(const std::string& name) {
  const auto part = as_part(name);
  const std::string stem = part ? part->stem : name.substr(0, name.size() - kExtension.size());
  return lower_case(stem.substr(stem.rfind('/') + 1));
}

// "F16" must not take a BF16 file, nor "Q4_0" a Q4_0_8_8 one.
bool has_quantisation(const std::string& name, std::string_view quantisation) {
  const std::string bare = "-" + bare_name(name);
  const std::string wanted = lower_case(std::string(quantisation));
  if (lower_case(name) == wanted) return true;
  return std::ranges::any_of(std::string_view("-._"),
                             [&](char before) { return bare.ends_with(before + wanted); });
}

std::string listed(const std::vector<std::string>& names) {
  std::vector<std::string> quoted;
  quoted.reserve(names.size());
  for (const std::string& name : names) quoted.push_back(quote(name));
  return fmt::format("{}", fmt::join(quoted, ", "));
}

}  // namespace

std::vector<std::string> gguf_models_in(Folder& folder) {
  std::vector<std::string> names = folder.list();
  std::erase_if(names, [](const std::string& name) {
    if (!lower_case(name).ends_with(kExtension)) return true;
    // These are an image encoder, a quantiser's statistics, and what macOS puts beside a file.
    const std::string bare = bare_name(name);
    return bare.find("mmproj") != std::string::npos || bare.starts_with("imatrix") ||
           bare.ends_with("imatrix") || bare.starts_with("._") ||
           as_part(name).value_or(PartName{}).number != 1;
  });
  return names;
}

std::string choose_gguf(Folder& folder, const std::string& quantisation, const Monitor& monitor) {
  const std::vector<std::string> all = gguf_models_in(folder);
  if (all.empty()) fail(ErrorKind::not_found, "there is no GGUF file in {}", folder.describe());
  if (quantisation.empty() && all.size() == 1) return all.front();

  const std::string_view wanted = quantisation.empty() ? kUsualQuantisation : quantisation;
  std::vector<std::string> fitting;
  std::ranges::copy_if(all, std::back_inserter(fitting),
                       [&](const std::string& name) { return has_quantisation(name, wanted); });
  if (fitting.size() == 1) {
    if (quantisation.empty()) {
      notify(monitor, fmt::format("taking {} of the {} GGUF files; NAME:QUANT chooses another",
                                  quote(fitting.front()), all.size()));
    }
    return fitting.front();
  }
  if (fitting.empty() && !quantisation.empty()) {
    fail(ErrorKind::not_found, "{} has no GGUF file for {}; it has {}", folder.describe(),
         quote(quantisation), listed(all));
  }
  fail(ErrorKind::invalid_argument,
       "{} has several GGUF files; choose one by the end of its name, as in NAME:Q8_0: {}",
       folder.describe(), listed(fitting.empty() ? all : fitting));
}

std::vector<std::string> gguf_parts(const std::string& name) {
  const auto part = as_part(name);
  if (!part) return {name};
  std::vector<std::string> names;
  for (std::size_t number = 1; number <= part->count; ++number)
    names.push_back(fmt::format("{}-{:05}-of-{:05}.gguf", part->stem, number, part->count));
  return names;
}

Gguf open_gguf(Folder& folder, const std::string& name) {
  const auto count_in = [](const Gguf& file) {
    return std::max<std::size_t>(file.whole("split.count", 0, 1 << 20, 1), 1);
  };
  Gguf named(folder.require(name));
  const std::size_t count = count_in(named);
  if (count == 1) return named;

  const std::vector<std::string> parts = gguf_parts(name);
  if (parts.size() != count) {
    named.reject("split.count",
                 fmt::format("says that it is one of {0} parts, so their names must end like "
                             "-00001-of-{0:05}.gguf",
                             count));
  }
  const auto open_part = [&](std::size_t index) {
    Gguf part(folder.require(parts[index]));
    if (count_in(part) != count || part.whole("split.no", 0, 1 << 20) != index)
      part.reject("split.no", fmt::format("shows that it is not part {} of {}", index + 1, count));
    return part;
  };
  Gguf whole = name == parts.front() && named.whole("split.no", 0, 1 << 20) == 0 ? std::move(named)
                                                                                 : open_part(0);
  for (std::size_t index = 1; index < count; ++index) whole.add_part(open_part(index));
  return whole;
}

}  // namespace dtrans::model

#include "serving/batch/requests.h"

#include "base/support/digest.h"
#include "base/support/fail.h"
#include "base/support/json.h"
#include "base/support/signature.h"

namespace dtrans::batch {
namespace {

constexpr std::size_t kLongestId = 4096;
constexpr std::uint64_t kLargestSeed = (std::uint64_t{1} << 53) - 1;

// Checked before it is opened, since opening a pipe waits for its writer.
std::filesystem::path plain_file(const std::filesystem::path& path) {
  std::error_code ignored;
  if (path == "-" || (path_exists(path) && !std::filesystem::is_regular_file(path, ignored)))
    fail(ErrorKind::bad_input, "{} is not a plain file, which a batch needs in order to resume",
         quote_path(path));
  return path;
}

// Files that were joined end to end have a byte order mark on more lines than the first.
std::optional<Line> next_filled(Lines& lines) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  constexpr std::string_view kSpace = " \t\r";
  while (std::optional<Line> line = lines.next()) {
    if (line->text.starts_with(kMark)) line->text.erase(0, kMark.size());
    if (line->text.size() <= kLongestLine)
      line->text.erase(line->text.find_last_not_of(kSpace) + 1);
    if (!line->text.empty()) return line;
  }
  return std::nullopt;
}

void add_line(const std::string& text, Digest& digest) {
  digest.add(std::as_bytes(std::span(text.c_str(), text.size() + 1)));
}

std::string id_of(const Json& id) {
  std::string text = id.text();
  if (text.size() > kLongestId) id.reject(fmt::format("must have at most {} bytes", kLongestId));
  const std::size_t digits = std::min(text.find_first_not_of("-0123456789"), text.size());
  if (!id.is_string() && !id.is_null() && digits < text.size() && text.substr(digits) != ".0")
    id.reject("must be a string, or a whole number of 64 bits");
  return text;
}

// Unknown keys are ignored, but a user would expect this one to be obeyed, so it is refused.
void refuse_spelling(const Json& fields, std::string_view theirs, std::string_view ours) {
  if (fields.has(theirs)) fields[theirs].reject(fmt::format("is called {} here", ours));
}

// Drops the keys that the first release ignored, and throws the errors that it threw.
Json as_first_release_read(const Json& fields, const std::string& name) {
  constexpr std::uint64_t kLargestCount = std::numeric_limits<std::int32_t>::max();
  std::ignore = fields["top_k"].whole_or(0, 0, kLargestCount);
  std::ignore = fields["prompt"].string();
  std::string kept;
  for (const char* key : {"prompt", "max_tokens", "temp", "top_k", "top_p", "seed"})
    kept += fmt::format(R"({}"{}": {})", kept.empty() ? "{" : ", ", key, fields[key].text());
  return Json::parse(kept + "}", name);
}

openai::Route route_of(const Json& url) {
  if (url.string() == "/v1/chat/completions") return openai::Route::chat;
  if (url.string() == "/v1/completions") return openai::Route::completions;
  url.unsupported("/v1/chat/completions and /v1/completions");
}

// If a line is not JSON, its error still needs the id by which the user can find it.
Json read_fields(const Line& line, const std::string& name, Syntax syntax, Request& request) {
  try {
    if (line.text.size() > kLongestLine)
      fail(ErrorKind::limit, "{} is longer than the limit of {} MiB", name, kLongestLine >> 20);
    return syntax == Syntax::first_release ? Json::parse(line.text, name)
                                           : Json::parse_allowing_nan(line.text, name);
  } catch (const Error&) {
    const std::string id = syntax == Syntax::first_release ? "null" : salvage_json(line.text, "id");
    if (id.size() <= kLongestId) request.id = id;
    throw;
  }
}

void parse(const Line& line, Syntax syntax, const openai::RequestReader& reader, std::uint64_t seed,
           Request& request) {
  const std::string name = fmt::format("line {}", line.number);
  Json fields = read_fields(line, name, syntax, request);
  if (!fields.is_object()) fail(ErrorKind::bad_input, "{} is not a JSON object", name);
  const bool has_prompt = fields.has("prompt") || syntax == Syntax::first_release;
  const bool is_openais = !has_prompt && fields.has("custom_id") && fields.has("body");
  if (is_openais) request.dialect = openai::Dialect::openai;
  request.id = id_of(fields[is_openais ? "custom_id" : "id"]);

  auto route =
      !has_prompt && fields.has("messages") ? openai::Route::chat : openai::Route::completions;
  if (is_openais) {
    route = route_of(fields["url"]);
    fields = fields["body"];
    if (!fields.is_object()) fields.reject("must be an object");
  }
  if (syntax == Syntax::first_release) refuse_spelling(fields, "temperature", "temp");
  refuse_spelling(fields, "max_new_tokens", "max_tokens");
  if (syntax == Syntax::first_release) fields = as_first_release_read(fields, name);
  for (const auto& [key, value] : fields.members()) {
    if (request.ignored_key.empty() && !openai::is_known_key(key)) request.ignored_key = key;
  }

  const auto in_order = [&] {
    const jinja::Value whole = openai::parse_in_order(with_non_finite_wrapped(line.text));
    return is_openais ? whole.dict()["body"] : whole;
  };
  request.asked = reader.read(route, request.dialect, fields, in_order, seed);
  request.asked.streams = false;
}

}  // namespace

Requests::Requests(const std::filesystem::path& path, Syntax syntax)
    : file_(plain_file(path)), lines_(file_), syntax_(syntax) {
  Digest digest;
  bool has_object = false;
  while (std::optional<Line> line = next_filled(lines_)) {
    const std::string& text = line->text;
    if (count_++ == 0) refuse_impostor(text, path, "a file of requests");
    if (count_ == 1 && text.starts_with('[')) break;
    has_object |= text.find('{') == text.find_first_not_of(" \t") && text.ends_with('}');
    add_line(text, digest);
  }
  if (!has_object) {
    fail(
        ErrorKind::bad_input,
        R"({} has no requests: each must be one line, such as {{"id": 1, "prompt": "Hello"}}, with no list around them)",
        quote_path(path));
  }
  digest_ = digest.value();
  lines_.rewind();
}

Line Requests::take() {
  std::optional<Line> line = next_filled(lines_);
  if (!line) fail(ErrorKind::bad_input, "{} has no more requests", quote_path(file_.path()));
  ++taken_;
  return *std::move(line);
}

void Requests::skip(std::size_t count) {
  for (; count > 0; --count) take();
}

Request Requests::next(const openai::RequestReader& reader, std::uint64_t first_seed) {
  Request request{taken_};
  const Line line = take();
  try {
    parse(line, syntax_, reader, (first_seed + request.index) & kLargestSeed, request);
  } catch (const Error& error) {
    request.error = error.what();
  }
  return request;
}

}  // namespace dtrans::batch

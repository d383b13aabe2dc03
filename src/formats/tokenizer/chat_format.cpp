#include "formats/tokenizer/chat_format.h"

#include <array>
#include <ctime>
#include <utility>

#include "base/support/fail.h"
#include "base/support/strings.h"
#include "formats/tokenizer/pattern.h"

namespace dtrans::tokenizer {
namespace {

bool mentions(std::string_view jinja, std::string_view words) {
  return jinja.find(words) != std::string_view::npos;
}

std::optional<std::string> first_match(std::string_view regex, std::string_view text) {
  const std::vector<Match> matches = Pattern::regex(regex).find_all(text);
  if (matches.empty()) return std::nullopt;
  return std::string(text.substr(matches[0].start, matches[0].end - matches[0].start));
}

// A whole system turn within one Jinja string.
std::optional<std::string> chatml_default_system(std::string_view jinja) {
  const auto spelt =
      first_match(R"(<\|im_start\|>system(\n|\\n)\K([^'"\\{<]|\\.)++(?=<\|im_end\|>))", jinja);
  if (!spelt) return std::nullopt;
  return replace_all(replace_all(replace_all(*spelt, "\\n", "\n"), "\\'", "'"), "\\\"", "\"");
}

std::string today() {
  constexpr std::array kMonths = {"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                  "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  ::localtime_r(&now, &local);
  return fmt::format("{:02} {} {}", local.tm_mday, kMonths.at(local.tm_mon), local.tm_year + 1900);
}

// From 3.1 on, every system turn starts with two dates.
std::string llama3_dates(std::string_view jinja) {
  const auto cutoff = first_match(R"(Cutting Knowledge Date: [\w ]+)", jinja);
  if (!cutoff) return {};
  const std::string fixed = first_match(R"(\d\d [A-Z][a-z][a-z] \d{4})", jinja).value_or(today());
  return fmt::format("{}\nToday Date: {}\n\n", *cutoff,
                     mentions(jinja, "strftime_now") ? today() : fixed);
}

std::string_view end_of_turn_in(ChatTemplate kind) {
  if (kind == ChatTemplate::chatml) return "<|im_end|>";
  return kind == ChatTemplate::llama3 ? "<|eot_id|>" : "</s>";
}

}  // namespace

std::optional<ChatTemplate> recognise_template(std::string_view jinja) {
  if (mentions(jinja, "<|im_start|>") && mentions(jinja, "<|im_end|>") &&
      !mentions(jinja, "<|im_sep|>"))
    return ChatTemplate::chatml;
  if (mentions(jinja, "<|start_header_id|>") && mentions(jinja, "<|eot_id|>"))
    return ChatTemplate::llama3;
  if (mentions(jinja, "<|user|>") && mentions(jinja, "<|assistant|>") &&
      !mentions(jinja, "<|end|>") && (mentions(jinja, "eos_token") || mentions(jinja, "</s>")))
    return ChatTemplate::zephyr;
  return std::nullopt;
}

// Text between two markers is encoded as one, as it would be in the whole conversation.
class ChatFormat::Writer {
 public:
  explicit Writer(const Pipeline& pipeline) : pipeline_(pipeline) {}

  void add(std::string_view text) { pending_ += text; }
  void add(Token marker) {
    flush();
    tokens_.push_back(marker);
  }
  std::vector<Token> finish() {
    flush();
    return std::move(tokens_);
  }

 private:
  void flush() {
    const std::vector<Token> more =
        pipeline_.encode(std::exchange(pending_, {}), Specials::as_text, tokens_.empty());
    tokens_.insert(tokens_.end(), more.begin(), more.end());
  }

  const Pipeline& pipeline_;
  std::string pending_;
  std::vector<Token> tokens_;
};

ChatFormat::ChatFormat(ChatTemplate kind, std::string_view jinja, const Pipeline& pipeline,
                       std::optional<Token> bos)
    : kind_(kind), pipeline_(pipeline), end_of_turn_(marker(end_of_turn_in(kind))) {
  if (recognise_template(jinja) != kind) jinja = {};
  if (kind == ChatTemplate::llama3) bos_ = marker("<|begin_of_text|>");
  if (kind != ChatTemplate::llama3 && mentions(jinja, "bos_token")) bos_ = bos;
  if (kind == ChatTemplate::chatml) default_system_ = chatml_default_system(jinja);
  if (kind == ChatTemplate::llama3) before_system_ = llama3_dates(jinja);
  if (!before_system_.empty()) default_system_ = "";
}

Token ChatFormat::marker(std::string_view spelling) const {
  if (const auto token = pipeline_.find_added(spelling)) return *token;
  fail(ErrorKind::unsupported, "the {} chat template needs the token {}, which the tokenizer lacks",
       name_of(kind_), spelling);
}

void ChatFormat::open(Writer& writer, std::string_view role) const {
  if (kind_ == ChatTemplate::chatml) {
    writer.add(marker("<|im_start|>"));
    writer.add(fmt::format("{}\n", role));
  } else if (kind_ == ChatTemplate::llama3) {
    writer.add(marker("<|start_header_id|>"));
    writer.add(role);
    writer.add(marker("<|end_header_id|>"));
    writer.add("\n\n");
  } else {
    const std::string header = fmt::format("<|{}|>", role);
    const std::optional<Token> token = pipeline_.find_added(header);
    if (token) writer.add(*token);
    writer.add(token ? "\n" : header + "\n");
  }
}

void ChatFormat::close(Writer& writer) const {
  writer.add(end_of_turn_);
  if (kind_ != ChatTemplate::llama3) writer.add("\n");
}

std::string_view ChatFormat::content_of(std::string_view message) const {
  constexpr std::string_view kSpace = " \t\n\v\f\r";
  if (kind_ != ChatTemplate::llama3) return message;
  message.remove_prefix(std::min(message.find_first_not_of(kSpace), message.size()));
  return message.substr(0, message.find_last_not_of(kSpace) + 1);
}

void ChatFormat::ask(Writer& writer, std::string_view message) const {
  open(writer, "user");
  writer.add(content_of(message));
  close(writer);
  open(writer, "assistant");
}

std::vector<Token> ChatFormat::first_turn(const std::optional<std::string>& system,
                                          std::string_view message) const {
  Writer writer(pipeline_);
  if (bos_) writer.add(*bos_);
  if (const std::optional<std::string>& prompt = system ? system : default_system_) {
    open(writer, "system");
    writer.add(before_system_);
    writer.add(content_of(*prompt));
    close(writer);
  }
  ask(writer, message);
  return writer.finish();
}

std::vector<Token> ChatFormat::next_turn(std::string_view message) const {
  Writer writer(pipeline_);
  close(writer);
  ask(writer, message);
  return writer.finish();
}

std::vector<Token> ChatFormat::stop_tokens() const {
  std::vector<Token> tokens;
  for (const char* spelling :
       {"<|im_end|>", "<|im_start|>", "<|endoftext|>", "<|eot_id|>", "<|eom_id|>",
        "<|end_of_text|>", "<|start_header_id|>", "</s>", "<|user|>"}) {
    if (const auto token = pipeline_.find_added(spelling)) tokens.push_back(*token);
  }
  return tokens;
}

}  // namespace dtrans::tokenizer

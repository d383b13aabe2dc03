// A request in OpenAI's form, to jobs for the Engine. The server and `batch` both read theirs here.
#pragma once

#include "base/support/json.h"
#include "compiler/loader/loaded_model.h"
#include "engine/job.h"

namespace dtrans::openai {

enum class Route : bool { completions, chat };

/// A batch's own lines may have any keys of the user's beside ours, and count `max_tokens` from
/// the command's default. Requests in OpenAI's form are refused for what we cannot do.
enum class Dialect : bool { openai, batch };

struct Request {
  Route route = Route::completions;
  std::vector<engine::Job> jobs = {};  ///< One for each choice: `n` for each prompt in turn.
  std::size_t prompt_tokens = 0;       ///< Each prompt counts once, however many choices it has.
  std::size_t choices_per_prompt = 1;

  bool echoes = false;
  /// For each prompt that is echoed, its text; or null if it came as tokens.
  std::vector<std::optional<std::string>> texts = {};

  chat::ToolFormat tools = chat::ToolFormat::none;  ///< The format in which to look for calls.
  chat::StringArguments string_arguments = {};
  bool allows_many_calls = true;
  bool starts_in_reasoning = false;

  bool streams = false;
  bool streams_usage = false;
  bool streams_usage_always = false;
};

/// The settings for requests that leave them out.
struct Defaults {
  std::size_t max_tokens = 16;
  std::size_t most_chat_tokens = std::numeric_limits<std::int32_t>::max();
  Sampling sampling = {};
  Decoding decoding = {};
};

/// OpenAI's defaults, except where generation_config.json has its own.
Sampling default_sampling(const loader::LoadedModel& model);

/// Whether a request's key is one that is read, or that can make no difference.
bool is_known_key(std::string_view key);

/// Any number of threads may use one at once.
class RequestReader {
 public:
  /// `model` must outlive this. Throws if `templating` asks for what cannot be had. Otherwise a
  /// model with no usable template is refused only by a request for a chat.
  RequestReader(const loader::LoadedModel& model, Defaults defaults,
                const TemplateOptions& templating);

  /// `in_order` gives the same JSON as `fields`, with its keys as they were written. `seed` is for
  /// a request that has none. Throws, naming the key, unless the request can be run.
  [[nodiscard]] Request read(Route route, Dialect dialect, const Json& fields,
                             const std::function<jinja::Value()>& in_order,
                             std::uint64_t seed) const;

  [[nodiscard]] bool can_chat() const { return format_.has_value(); }
  /// Throws unless it can.
  [[nodiscard]] const chat::Format& format() const;

 private:
  using Prompts = std::vector<std::vector<Token>>;

  Prompts read_prompts(const Json& prompt, Request& request) const;
  std::vector<Token> read_chat(const Json& fields, const jinja::Dict& in_order, Request& request,
                               engine::Job& job) const;
  [[nodiscard]] Sampling read_sampling(const Json& fields, Dialect dialect,
                                       std::uint64_t seed) const;
  [[nodiscard]] Decoding read_decoding(const Json& fields, Request& request) const;

  const loader::LoadedModel& model_;
  Defaults defaults_;
  std::optional<chat::Format> format_;
  std::exception_ptr no_format_;
};

/// Keeps the order of keys. `text` must be known to be valid JSON.
jinja::Value parse_in_order(std::string_view text);

}  // namespace dtrans::openai

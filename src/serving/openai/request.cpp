#include "serving/openai/request.h"

#include <algorithm>
#include <set>

#include "base/support/fail.h"
#include "base/support/strings.h"
#include "engine/logprobs.h"
#include "formats/jinja/json.h"
#include "serving/openai/tools.h"

namespace dtrans::openai {
namespace {

constexpr std::uint64_t kMostTokens = std::numeric_limits<std::int32_t>::max();
constexpr std::uint64_t kLargestExactSeed = (std::uint64_t{1} << 53) - 1;
constexpr std::size_t kMostChoices = 256;

// The first of two spellings, unless only the second is there.
Json either(const Json& fields, std::string_view key, std::string_view other) {
  return fields[key].is_null() && !fields[other].is_null() ? fields[other] : fields[key];
}

// To pass over these would change the reply from what was asked for.
void refuse_what_we_lack(const Json& fields) {
  for (const char* key :
       {"suffix", "functions", "function_call", "audio", "web_search_options", "guided_json",
        "guided_regex", "guided_choice", "guided_grammar", "structured_outputs", "grammar",
        "use_beam_search", "chat_template", "continue_final_message", "truncate_prompt_tokens"}) {
    const std::string value = fields[key].text();
    if (value != "null" && value != "false" && value != R"("")" && value != "[]")
      fields[key].reject("is not supported");
  }
  if (fields["best_of"].whole_or(0, 0, kMostTokens) > fields["n"].whole_or(1, 1, kMostChoices))
    fields["best_of"].reject("is not supported");
}

// OpenAI's seeds are signed. A batch prints its own, so every JSON reader must keep them.
std::uint64_t read_seed(const Json& seed, Dialect dialect, std::uint64_t fallback) {
  if (dialect == Dialect::batch) return seed.whole_or(fallback, 0, kLargestExactSeed);
  if (const auto whole = parse_number<std::int64_t>(seed.text())) return *whole;
  return seed.whole_or(fallback, 0, std::numeric_limits<std::uint64_t>::max());
}

std::vector<Token> read_tokens(const Json& list) {
  std::vector<Token> tokens;
  for (const Json& token : list.elements())
    tokens.push_back(static_cast<Token>(token.whole(0, kMostTokens)));
  return tokens;
}

std::map<Token, float> read_biases(const Json& given) {
  std::map<Token, float> biases;
  for (const auto& [key, bias] : given.members()) {
    const std::optional<Token> token = parse_number<Token>(key);
    if (!token) given.reject("must have token ids for its keys");
    biases[*token] = static_cast<float>(bias.number(-100, 100));
  }
  return biases;
}

std::string read_schema(const Json& format, const std::function<jinja::Value()>& in_order) {
  const std::string type = format["type"].string();
  if (type == "text") return {};
  if (type == "json_object") return R"({"type": "object", "additionalProperties": true})";
  if (type != "json_schema") format["type"].unsupported("text, json_object and json_schema");
  const Json schema = format["json_schema"]["schema"];
  if (!schema.is_object()) schema.reject("must be an object");
  return to_json(in_order().dict()["response_format"].dict()["json_schema"].dict()["schema"])
      .bytes();
}

void read_streaming(const Json& fields, Request& request) {
  const Json options = fields["stream_options"];
  request.streams = fields["stream"].boolean_or(false);
  request.streams_usage = options["include_usage"].boolean_or(false);
  request.streams_usage_always =
      request.streams_usage && options["continuous_usage_stats"].boolean_or(false);
}

}  // namespace

Sampling default_sampling(const loader::LoadedModel& model) {
  const auto setting = [&](const std::string& key, double usual) {
    const auto found = model.sampling_settings.find(key);
    if (found == model.sampling_settings.end()) return usual;
    const std::string name = fmt::format("{} in generation_config.json", key);
    return Json::parse(found->second, name).number(-2, 1e6);
  };
  return {.temperature = setting("temperature", 1),
          .top_k = static_cast<std::size_t>(std::max(setting("top_k", 0), 0.0)),
          .top_p = setting("top_p", 1),
          .min_p = setting("min_p", 0),
          .repetition_penalty = setting("repetition_penalty", 1),
          .presence_penalty = setting("presence_penalty", 0),
          .frequency_penalty = setting("frequency_penalty", 0)};
}

bool is_known_key(std::string_view key) {
  static const std::set<std::string_view> known = {"id",
                                                   "prompt",
                                                   "messages",
                                                   "max_tokens",
                                                   "max_completion_tokens",
                                                   "temp",
                                                   "temperature",
                                                   "top_k",
                                                   "top_p",
                                                   "min_p",
                                                   "seed",
                                                   "repetition_penalty",
                                                   "presence_penalty",
                                                   "frequency_penalty",
                                                   "stop",
                                                   "logit_bias",
                                                   "logprobs",
                                                   "top_logprobs",
                                                   "echo",
                                                   "n",
                                                   "ignore_eos",
                                                   "response_format",
                                                   "tools",
                                                   "tool_choice",
                                                   "parallel_tool_calls",
                                                   "chat_template_kwargs",
                                                   "add_generation_prompt",
                                                   "model",
                                                   "user",
                                                   "stream",
                                                   "stream_options"};
  return known.contains(key);
}

jinja::Value parse_in_order(std::string_view text) {
  return jinja::from_json(text).value_or(nullptr);
}

RequestReader::RequestReader(const loader::LoadedModel& model, Defaults defaults,
                             const TemplateOptions& templating)
    : model_(model), defaults_(std::move(defaults)) {
  try {
    format_.emplace(model.require_tokenizer().chat_format(templating));
  } catch (const Error& error) {
    if (templating.named || !templating.jinja.empty() ||
        error.kind() == ErrorKind::invalid_argument)
      throw;
    no_format_ = std::current_exception();
  }
}

const chat::Format& RequestReader::format() const {
  if (!format_) std::rethrow_exception(no_format_);
  return *format_;
}

Request RequestReader::read(Route route, Dialect dialect, const Json& fields,
                            const std::function<jinja::Value()>& in_order,
                            std::uint64_t seed) const {
  Request request{.route = route};
  if (dialect == Dialect::openai) {
    refuse_what_we_lack(fields);
    read_streaming(fields, request);
  }
  request.choices_per_prompt = fields["n"].whole_or(1, 1, kMostChoices);

  engine::Job job;
  job.max_tokens =
      either(fields, "max_completion_tokens", "max_tokens")
          .whole_or(route == Route::chat ? defaults_.most_chat_tokens : defaults_.max_tokens, 0,
                    kMostTokens);
  job.sampling = read_sampling(fields, dialect, seed);
  job.eos = model_.special.eos;
  Decoding decoding = read_decoding(fields, request);
  if (!fields["response_format"].is_null())
    decoding.json_schema = read_schema(fields["response_format"], in_order);

  const Prompts prompts = route == Route::chat
                              ? Prompts{read_chat(fields, in_order().dict(), request, job)}
                              : read_prompts(fields["prompt"], request);
  if (fields["ignore_eos"].boolean_or(false)) job.eos.clear();
  if (route == Route::chat) constrain_calls(fields, in_order().dict(), request, decoding, job);
  if (prompts.size() * request.choices_per_prompt > kMostChoices)
    fields["prompt"].reject(fmt::format("and n ask for more than {} choices", kMostChoices));

  for (const std::vector<Token>& prompt : prompts) {
    engine::require_feedable(model_.program, 0, prompt);
    engine::Job first = job;
    first.tokens = prompt;
    first.prompt_tokens = prompt.size();
    engine::apply_decoding(decoding, model_.program, model_.vocabulary.get(), first);
    request.prompt_tokens += prompt.size();
    for (std::size_t choice = 0; choice < request.choices_per_prompt; ++choice)
      request.jobs.emplace_back(first).sampling.seed += choice;
  }
  return request;
}

Sampling RequestReader::read_sampling(const Json& fields, Dialect dialect,
                                      std::uint64_t seed) const {
  const Sampling& usual = defaults_.sampling;
  const Json top_k = fields["top_k"];
  return {
      .temperature = either(fields, "temp", "temperature").number_or(usual.temperature, 0, 1e6),
      // vLLM's clients turn it off with -1.
      .top_k = top_k.text() == "-1" ? 0 : top_k.whole_or(usual.top_k, 0, kMostTokens),
      .top_p = fields["top_p"].number_or(usual.top_p, 0, 1),
      .seed = read_seed(fields["seed"], dialect, seed),
      .min_p = fields["min_p"].number_or(usual.min_p, 0, 1),
      .repetition_penalty =
          fields["repetition_penalty"].number_or(usual.repetition_penalty, 0.01, 100),
      .presence_penalty = fields["presence_penalty"].number_or(usual.presence_penalty, -2, 2),
      .frequency_penalty = fields["frequency_penalty"].number_or(usual.frequency_penalty, -2, 2),
  };
}

Decoding RequestReader::read_decoding(const Json& fields, Request& request) const {
  Decoding it = defaults_.decoding;
  if (const Json stop = fields["stop"]; !stop.is_null()) {
    it.stop.clear();
    for (const Json& each : stop.is_string() ? std::vector{stop} : stop.elements())
      it.stop.push_back(each.string());
  }
  if (!fields["logit_bias"].is_null()) it.logit_bias = read_biases(fields["logit_bias"]);

  // For a chat it is a switch, and for a text it is the count.
  const Json logprobs = fields["logprobs"];
  const Json count =
      logprobs.is_boolean() || logprobs.is_null() ? fields["top_logprobs"] : logprobs;
  if (!logprobs.is_null() || !count.is_null())
    it.logprobs = count.whole_or(0, 0, engine::kMostTopLogprobs);
  if (logprobs.is_boolean() && !logprobs.boolean()) it.logprobs.reset();

  request.echoes = request.route == Route::completions && fields["echo"].boolean_or(false);
  it.scores_prompt = request.echoes && it.logprobs;
  return it;
}

// A text, a list of tokens, or a list of either.
RequestReader::Prompts RequestReader::read_prompts(const Json& prompt, Request& request) const {
  std::vector<Json> all = prompt.is_array() ? prompt.elements() : std::vector<Json>();
  if (all.empty() || (!all[0].is_string() && !all[0].is_array())) all = {prompt};
  if (all.size() > kMostChoices)
    prompt.reject(fmt::format("has more than the limit of {} prompts", kMostChoices));
  Prompts prompts;
  for (const Json& each : all) {
    prompts.push_back(each.is_array() ? read_tokens(each) : model_.encode_prompt(each.string()));
    if (request.echoes)
      request.texts.push_back(each.is_array() ? std::nullopt : std::optional(each.string()));
  }
  return prompts;
}

std::vector<Token> RequestReader::read_chat(const Json& fields, const jinja::Dict& in_order,
                                            Request& request, engine::Job& job) const {
  chat::Conversation conversation = chat::read_conversation(in_order);
  const chat::Format& chosen = format();
  request.tools = choose_tool_format(fields, chosen.tool_format());
  request.string_arguments = string_arguments(fields);
  request.allows_many_calls = fields["parallel_tool_calls"].boolean_or(true);
  if (request.tools == chat::ToolFormat::none) conversation.tools = nullptr;

  const jinja::Text text = chosen.render(conversation);
  model_.refuse_if_huge(text.bytes());
  job.eos = model_.eos_with(chosen.stop_tokens());
  request.starts_in_reasoning = chat::opens_reasoning(text.bytes());

  // A template that is told not to reason closes the reasoning itself.
  using Reasoning = engine::Grammar::Reasoning;
  const bool may_reason =
      chosen.knows_reasoning() && !strip(text).bytes().ends_with(chat::kCloseReasoning);
  job.grammar.reasoning = request.starts_in_reasoning
                              ? Reasoning::opened
                              : (may_reason ? Reasoning::optional : Reasoning::none);
  return chosen.encoder().encode(text);
}

}  // namespace dtrans::openai

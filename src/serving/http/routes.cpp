#include "serving/http/routes.h"

#include <chat_page.h>

#include <random>

#include "base/support/fail.h"
#include "base/support/utf8.h"
#include "serving/http/completion.h"

namespace dtrans::http {
namespace {

using openai::Fields;

constexpr std::string_view kOneModel = "/v1/models/";

Reply json_reply(const Fields& fields) { return {.body = openai::to_text(fields)}; }

Json fields_of(const Request& request) {
  Json fields = Json::parse(request.body, "the request");
  if (!fields.is_object()) fail(ErrorKind::bad_input, "the request must be a JSON object");
  return fields;
}

std::uint64_t random_bits() {
  std::random_device entropy;
  return std::uniform_int_distribution<std::uint64_t>()(entropy);
}

std::function<Reply(const Request&)> fixed(const char* body, const char* type) {
  return [=](const Request& /*request*/) { return Reply{.body = body, .type = type}; };
}

}  // namespace

Routes::Routes(const loader::LoadedModel& model, const ServerOptions& options,
               const Sampling& sampling, const Access& access, Scheduler& scheduler,
               Metrics& metrics, const Estimator& estimate)
    : model_(model),
      options_(options),
      access_(access),
      scheduler_(scheduler),
      metrics_(metrics),
      estimate_(estimate),
      reader_(model, {.sampling = sampling}, options.templating),
      name_(options.model_name.empty() ? model.name : options.model_name),
      started_(static_cast<std::int64_t>(calendar_seconds())) {
  const auto report = [this](const Request& /*request*/) {
    return Reply{.body = metrics_.text(is_card(options_.session.device)),
                 .type = "text/plain; version=0.0.4; charset=utf-8"};
  };
  routes_ = {
      {"/v1/chat/completions",
       {"POST", true, std::bind_front(&Routes::generate, this, openai::Route::chat)}},
      {"/v1/completions",
       {"POST", true, std::bind_front(&Routes::generate, this, openai::Route::completions)}},
      {"/v1/models", {"GET", true, std::bind_front(&Routes::models, this)}},
      {kOneModel, {"GET", true, std::bind_front(&Routes::models, this)}},
      {"/tokenize", {"POST", true, std::bind_front(&Routes::tokenize, this)}},
      {"/detokenize", {"POST", true, std::bind_front(&Routes::detokenize, this)}},
      {"/estimate", {"POST", true, std::bind_front(&Routes::estimate, this)}},
      {"/metrics", {"GET", true, report}},
      {"/health", {"GET", false, fixed(R"({"status":"ok"})", "application/json")}},
      {"/", {"GET", false, fixed(kPageHtml, "text/html; charset=utf-8")}},
      {"/chat.css", {"GET", false, fixed(kPageCss, "text/css; charset=utf-8")}},
      {"/chat.js", {"GET", false, fixed(kPageScript, "text/javascript; charset=utf-8")}},
  };
}

const Routes::Route* Routes::find(const Request& request) const {
  const auto found = routes_.find(request.path.starts_with(kOneModel) ? kOneModel : request.path);
  return found != routes_.end() ? &found->second : nullptr;
}

// A browser asks with OPTIONS, and without the key, before it lets another site's page call.
std::optional<Reply> Routes::screen(const Request& request) {
  const Route* const route = find(request);
  const bool is_preflight = request.method == "OPTIONS";
  if (auto refusal = access_.check(request, !is_preflight && route != nullptr && route->needs_key))
    return error(refusal->status, refusal->message);
  if (route == nullptr) return error(404, fmt::format("there is no route {}", quote(request.path)));
  if (!is_preflight && route->method != (request.method == "HEAD" ? "GET" : request.method)) {
    Reply reply = error(405, fmt::format("{} takes {}", quote(request.path), route->method));
    reply.headers.emplace_back("Allow", route->method);
    return reply;
  }
  return std::nullopt;
}

Reply Routes::answer(const Request& request) {
  if (is_draining_) return error(503, "the server is shutting down");
  if (request.method == "OPTIONS") return {.status = 204};
  try {
    return find(request)->answer(request);
  } catch (const Error& failure) {
    return error(openai::status_of(failure), failure.what());
  } catch (const std::exception& failure) {
    return error(500, failure.what());
  }
}

Reply Routes::error(int status, std::string_view message) { return error_reply(status, message); }

void Routes::finish(const Request& request, Reply& reply) {
  metrics_.count_reply(reply.status);
  reply.headers.insert(
      reply.headers.end(),
      {{"Cache-Control", "no-store"},
       {"X-Content-Type-Options", "nosniff"},
       {"Content-Security-Policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"}});
  if (!access_.is_cross_origin(request)) return;
  reply.headers.insert(reply.headers.end(),
                       {{"Access-Control-Allow-Origin", std::string(request.header("origin"))},
                        {"Access-Control-Allow-Headers", "authorization, *"},
                        {"Vary", "Origin"}});
}

Reply Routes::generate(openai::Route route, const Request& request) {
  constexpr double kLongestSilence = 15;
  std::optional<jinja::Value> parsed;
  const auto in_order = [&] {
    return parsed ? *parsed : parsed.emplace(openai::parse_in_order(request.body));
  };
  openai::Request asked =
      reader_.read(route, openai::Dialect::openai, fields_of(request), in_order, random_bits());
  parsed.reset();
  return complete(
      model_.require_tokenizer(), std::move(asked),
      {fmt::format("{:016x}", random_bits()), static_cast<std::int64_t>(calendar_seconds()), name_},
      scheduler_, request.has_left, std::min(kLongestSilence, options_.idle_seconds / 2));
}

Reply Routes::models(const Request& request) const {
  const Fields model = {{"id", name_},
                        {"object", "model"},
                        {"created", started_},
                        {"owned_by", "dtrans"},
                        {"max_model_len", model_.program.context},
                        {"dtype", name_of(model_.program.dtype)},
                        {"has_chat_template", reader_.can_chat()}};
  const std::string wanted = request.path.substr(std::min(kOneModel.size(), request.path.size()));
  if (wanted.empty()) return json_reply({{"object", "list"}, {"data", Fields::array({model})}});
  if (wanted == name_) return json_reply(model);
  return error_reply(404, fmt::format("the model here is {}, not {}", quote(name_), quote(wanted)));
}

// With vLLM's keys, and llama.cpp's `content`.
Reply Routes::tokenize(const Request& request) const {
  const Json fields = fields_of(request);
  const loader::ModelTokenizer& tokenizer = model_.require_tokenizer();
  std::vector<Token> tokens;
  if (fields.has("messages")) {
    const chat::Format& format = reader_.format();
    tokens = format.encoder().encode(
        format.render(chat::read_conversation(openai::parse_in_order(request.body).dict())));
  } else {
    const std::string text = fields[fields.has("content") ? "content" : "prompt"].string();
    tokens = fields["add_special_tokens"].boolean_or(!fields.has("content"))
                 ? tokenizer.encode_prompt(text)
                 : tokenizer.pipeline.encode(text);
  }
  return json_reply(
      {{"tokens", tokens}, {"count", tokens.size()}, {"max_model_len", model_.program.context}});
}

Reply Routes::detokenize(const Request& request) const {
  const Json list = fields_of(request)["tokens"];
  if (!list.is_array()) list.reject("must be a list of token ids");
  std::vector<Token> tokens;
  for (const Json& token : list.elements())
    tokens.push_back(static_cast<Token>(token.whole(0, model_.program.vocabulary - 1)));
  const std::string text = model_.require_tokenizer().decode(tokens);
  return json_reply({{"prompt", text}, {"content", text}});
}

// One at a time, since each takes a core from the model.
Reply Routes::estimate(const Request& request) {
  const Json fields = fields_of(request);
  const std::size_t prompt_tokens = fields["prompt_tokens"].whole(1, model_.program.context);
  const std::size_t new_tokens = fields["new_tokens"].whole(1, model_.program.context);
  const std::unique_lock lock(estimating_, std::try_to_lock);
  if (!lock) return error(503, "another estimate is being made");
  const AcceleratorReport card = estimate_(prompt_tokens, new_tokens);
  const EndToEnd it = card.end_to_end();
  return json_reply({{"hw", card.hardware},
                     {"source", card.source},
                     {"clock_mhz", card.clock_mhz},
                     {"latency_ms", it.latency_ms},
                     {"first_token_ms", it.first_token_ms},
                     {"decode_tokens_per_second", it.decode_tokens_per_second}});
}

}  // namespace dtrans::http

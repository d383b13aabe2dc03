#include "serving/openai/response.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/support/digest.h"
#include "base/support/logprobs_json.h"
#include "base/support/utf8.h"

namespace dtrans::openai {
namespace {

std::size_t characters_in(std::string_view bytes) {
  return std::ranges::count_if(bytes, [](char byte) { return (byte & 0xC0) != 0x80; });
}

// As OpenAI spells a token that is only part of a character, so that no two are alike.
std::string spelling_of(std::string_view bytes) {
  if (is_utf8(bytes)) return std::string(bytes);
  std::string text = "bytes:";
  for (const unsigned char byte : bytes) text += fmt::format("\\x{:02x}", byte);
  return text;
}

Fields chat_logprob(const tokenizer::Pipeline& pipeline, const TokenLogprob& it) {
  const std::string_view bytes = pipeline.bytes_of(it.token);
  return {{"token", spelling_of(bytes)},
          {"logprob", finite_logprob(it.logprob)},
          {"bytes", std::vector<int>(reinterpret_cast<const unsigned char*>(bytes.begin()),
                                     reinterpret_cast<const unsigned char*>(bytes.end()))}};
}

void extend(Fields& logprobs, const Fields& more) {
  for (const auto& [key, list] : more.items()) {
    Fields& all = logprobs[key];
    all.insert(all.end(), list.begin(), list.end());
  }
}

Fields or_null(const char* text) { return text != nullptr ? Fields(text) : Fields(); }

const char* finish_reason_of(StopReason reason, const ChatReply& reply) {
  if (reason != StopReason::eos && reason != StopReason::stop) return "length";
  return reply.tool_calls.empty() ? "stop" : "tool_calls";
}

}  // namespace

Update update_of(const engine::Job& job, std::size_t choice) {
  return {
      choice, {job.drawn().begin(), job.drawn().end()}, job.logprobs, job.stop_reason, job.cached};
}

Response::Response(const loader::ModelTokenizer& tokenizer, const Request& request, Stamp stamp)
    : tokenizer_(tokenizer), request_(request), stamp_(std::move(stamp)) {
  for (std::size_t index = 0; index < request.jobs.size(); ++index)
    choices_.push_back({Choice(tokenizer, request, index), empty_logprobs(index)});
}

std::vector<Fields> Response::add(const Update& update) {
  const std::size_t index = update.choice;
  Open& open = choices_[index];
  const std::span<const Logprobs> scores =
      std::exchange(open.has_started, true) ? update.logprobs : start(index, update);
  for (std::size_t i = 0; i < update.tokens.size(); ++i) {
    ++new_tokens_;
    Fields logprobs = empty_logprobs(index);
    if (i < scores.size()) add_logprobs(open, update.tokens[i], &scores[i], logprobs);
    emit(index, open.text.push(update.tokens[i]), std::move(logprobs));
  }
  if (update.stop_reason) {
    const ChatReply rest = open.text.finish();
    open.finish_reason = finish_reason_of(*update.stop_reason, open.text.whole());
    if (index % request_.choices_per_prompt == 0) cached_tokens_ += update.cached_tokens;
    ++ended_;
    emit(index, rest, nullptr);
    if (is_complete() && request_.streams && request_.streams_usage)
      chunks_.push_back(envelope(Fields::array(), true));
  }
  return std::exchange(chunks_, {});
}

// Returns the scores of the new tokens. Nothing comes before a prompt's first token to score it.
std::span<const Logprobs> Response::start(std::size_t index, const Update& update) {
  Open& open = choices_[index];
  const engine::Job& job = request_.jobs[index];
  std::span<const Logprobs> scores = update.logprobs;
  Fields logprobs = request_.echoes ? empty_logprobs(index) : Fields();
  if (request_.echoes && job.top_logprobs && scores.size() + 1 >= job.prompt_tokens) {
    const bool was_text = request_.texts[index / request_.choices_per_prompt].has_value();
    for (std::size_t at = 0; at < job.prompt_tokens; ++at) {
      add_logprobs(open, job.tokens[at], at == 0 ? nullptr : &scores[at - 1], logprobs);
      if (was_text && at < tokenizer_.pipeline.prefix.size()) open.offset = 0;
    }
    scores = scores.subspan(job.prompt_tokens - 1);
  }
  open.offset = characters_in(open.text.echo());
  if (request_.route == Route::chat || request_.echoes)
    emit(index, {open.text.echo()}, std::move(logprobs), true);
  return scores;
}

void Response::emit(std::size_t index, const ChatReply& piece, Fields logprobs, bool is_first) {
  Open& open = choices_[index];
  if (!request_.streams) {
    extend(open.logprobs, logprobs);
    return;
  }
  Fields choice = {{"index", index}};
  if (request_.route == Route::completions) {
    choice["text"] = piece.content;
  } else {
    Fields& delta = choice["delta"] = Fields::object();
    if (is_first) delta["role"] = "assistant";
    if (is_first || !piece.content.empty()) delta["content"] = piece.content;
    if (!piece.reasoning.empty()) delta["reasoning_content"] = piece.reasoning;
    if (const std::size_t calls = piece.tool_calls.size(); calls > 0) {
      delta["tool_calls"] =
          calls_of(index, piece.tool_calls, open.text.whole().tool_calls.size() - calls);
    }
  }
  choice["logprobs"] = std::move(logprobs);
  choice["finish_reason"] = or_null(open.finish_reason);
  chunks_.push_back(envelope(Fields::array({std::move(choice)}), request_.streams_usage_always));
}

Fields Response::empty_logprobs(std::size_t index) const {
  if (!request_.jobs[index].top_logprobs) return nullptr;
  const Fields none = Fields::array();
  if (request_.route == Route::chat) return {{"content", none}};
  return {
      {"tokens", none}, {"token_logprobs", none}, {"top_logprobs", none}, {"text_offset", none}};
}

void Response::add_logprobs(Open& open, Token token, const Logprobs* scores, Fields& to) const {
  const tokenizer::Pipeline& pipeline = tokenizer_.pipeline;
  if (request_.route == Route::chat && scores != nullptr) {
    Fields entry = chat_logprob(pipeline, scores->chosen);
    Fields& top = entry["top_logprobs"] = Fields::array();
    for (const TokenLogprob& it : scores->top) top.push_back(chat_logprob(pipeline, it));
    to["content"].push_back(std::move(entry));
    return;
  }
  Fields top;
  if (scores != nullptr) {
    for (const TokenLogprob& it : scores->top)
      top.emplace(spelling_of(pipeline.bytes_of(it.token)), finite_logprob(it.logprob));
    top.emplace(spelling_of(pipeline.bytes_of(token)), finite_logprob(scores->chosen.logprob));
  }
  to["tokens"].push_back(spelling_of(pipeline.bytes_of(token)));
  to["token_logprobs"].push_back(scores != nullptr ? Fields(finite_logprob(scores->chosen.logprob))
                                                   : Fields());
  to["top_logprobs"].push_back(std::move(top));
  to["text_offset"].push_back(open.offset);
  open.offset += characters_in(pipeline.bytes_of(token));
}

// A call's id follows from its prompt and its seed, so it too is the same every time.
Fields Response::calls_of(std::size_t index, std::span<const ToolCall> calls,
                          std::size_t first) const {
  const engine::Job& job = request_.jobs[index];
  const std::uint64_t seed = job.sampling.temperature > 0 ? job.sampling.seed : index;
  const std::uint64_t prompt = digest_of(std::span(job.tokens).first(job.prompt_tokens));
  Fields all = Fields::array();
  for (const ToolCall& call : calls) {
    const std::size_t place = first + all.size();
    Fields& it = all.emplace_back();
    if (request_.streams) it["index"] = place;
    it["id"] = fmt::format("call_{:016x}", digest_of(fmt::format("{} {} {}", prompt, seed, place)));
    it["type"] = "function";
    it["function"] = {{"name", call.name}, {"arguments", call.arguments}};
  }
  return all;
}

Fields Response::whole() const {
  Fields all = Fields::array();
  for (const Open& open : choices_) {
    const std::size_t index = all.size();
    const ChatReply& reply = open.text.whole();
    Fields choice = {{"index", index}};
    if (request_.route == Route::completions) {
      choice["text"] = open.text.echo() + reply.content;
    } else {
      Fields& message = choice["message"] = {{"role", "assistant"}, {"content", reply.content}};
      if (reply.content.empty() && !reply.tool_calls.empty()) message["content"] = nullptr;
      if (!reply.reasoning.empty()) message["reasoning_content"] = reply.reasoning;
      if (!reply.tool_calls.empty()) message["tool_calls"] = calls_of(index, reply.tool_calls, 0);
    }
    choice["logprobs"] = open.logprobs;
    choice["finish_reason"] = or_null(open.finish_reason);
    all.push_back(std::move(choice));
  }
  return envelope(std::move(all), true);
}

Fields Response::envelope(Fields choices, bool has_usage) const {
  const bool is_chat = request_.route == Route::chat;
  const char* const chat_object = request_.streams ? "chat.completion.chunk" : "chat.completion";
  Fields fields = {{"id", (is_chat ? "chatcmpl-" : "cmpl-") + stamp_.id},
                   {"object", is_chat ? chat_object : "text_completion"},
                   {"created", stamp_.created},
                   {"model", stamp_.model}};
  fields["choices"] = std::move(choices);
  if (has_usage) {
    fields["usage"] = {{"prompt_tokens", request_.prompt_tokens},
                       {"completion_tokens", new_tokens_},
                       {"total_tokens", request_.prompt_tokens + new_tokens_},
                       {"prompt_tokens_details", {{"cached_tokens", cached_tokens_}}}};
  }
  return fields;
}

int status_of(const Error& error) {
  const ErrorKind kind = error.kind();
  const bool is_requests = kind == ErrorKind::invalid_argument || kind == ErrorKind::bad_input ||
                           kind == ErrorKind::unsupported || kind == ErrorKind::limit;
  return is_requests ? 400 : 500;
}

Fields error_fields(int status, std::string_view message) {
  // Clients look for these two codes.
  const bool is_too_long = message.find("but the context holds") != std::string_view::npos;
  const char* const code =
      is_too_long ? "context_length_exceeded" : (status == 401 ? "invalid_api_key" : nullptr);
  return {{"error",
           {{"message", message},
            {"type", status < 500 ? "invalid_request_error" : "server_error"},
            {"param", nullptr},
            {"code", or_null(code)}}}};
}

std::string to_text(const Fields& fields) {
  return fields.dump(-1, ' ', false, Fields::error_handler_t::replace);
}

}  // namespace dtrans::openai

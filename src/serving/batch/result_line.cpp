#include "serving/batch/result_line.h"

#include <fmt/core.h>

#include "base/support/logprobs_json.h"
#include "serving/openai/response.h"

namespace dtrans::batch {
namespace {

using openai::Fields;

Fields own_choice(const loader::LoadedModel& model, const openai::Request& asked,
                  std::size_t index) {
  const engine::Job& job = asked.jobs[index];
  openai::Choice choice(model.require_tokenizer(), asked, index);
  for (const Token token : job.drawn()) choice.push(token);
  choice.finish();
  const ChatReply& reply = choice.whole();

  Fields fields = {{"tokens", std::vector(job.drawn().begin(), job.drawn().end())},
                   {"text", choice.echo() + reply.content},
                   {"stop_reason", name_of(job.stop_reason.value_or(StopReason::cancelled))}};
  if (job.sampling.temperature > 0) fields["seed"] = job.sampling.seed;
  if (!reply.reasoning.empty()) fields["reasoning_content"] = reply.reasoning;
  for (const ToolCall& call : reply.tool_calls)
    fields["tool_calls"].push_back({{"name", call.name}, {"arguments", call.arguments}});
  if (job.top_logprobs) fields["logprobs"] = job.logprobs;
  return fields;
}

Fields own_result(const loader::LoadedModel& model, const Request& request) {
  Fields fields = {{"id", Fields::parse(request.id)}};
  if (!request.error.empty()) {
    fields["error"] = request.error;
    return fields;
  }
  fields.update(own_choice(model, request.asked, 0));
  const std::size_t count = request.asked.jobs.size();
  for (std::size_t index = 0; count > 1 && index < count; ++index)
    fields["choices"].push_back(own_choice(model, request.asked, index));
  return fields;
}

Fields openai_result(const loader::LoadedModel& model, const Request& request, chat::Date date) {
  const std::string number = std::to_string(request.index);
  Fields fields = {{"id", "batch_req_" + number},
                   {"custom_id", Fields::parse(request.id)},
                   {"response", nullptr},
                   {"error", nullptr}};
  if (!request.error.empty()) {
    fields["error"] = {{"code", "invalid_request"}, {"message", request.error}};
    return fields;
  }
  const std::int64_t created = std::chrono::seconds(date.time_since_epoch()).count();
  openai::Response response(model.require_tokenizer(), request.asked,
                            {number, created, model.name});
  for (std::size_t index = 0; index < request.asked.jobs.size(); ++index) {
    openai::Update update = openai::update_of(request.asked.jobs[index], index);
    update.cached_tokens = 0;  // It would differ after an interruption.
    response.add(update);
  }
  fields["response"] = {
      {"status_code", 200}, {"request_id", "req_" + number}, {"body", response.whole()}};
  return fields;
}

}  // namespace

std::string result_line(const loader::LoadedModel& model, const Request& request, chat::Date date) {
  return openai::to_text(request.dialect == openai::Dialect::openai
                             ? openai_result(model, request, date)
                             : own_result(model, request));
}

}  // namespace dtrans::batch

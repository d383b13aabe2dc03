#include "serving/http/completion.h"

#include <utility>

namespace dtrans::http {
namespace {

// How often a connection that waits looks whether its client is still there.
constexpr double kWatchSeconds = 0.1;

std::string event_of(const openai::Fields& fields) {
  return "data: " + openai::to_text(fields) + "\n\n";
}

struct OpenCompletion {
  OpenCompletion(const loader::ModelTokenizer& tokenizer, openai::Request asked,
                 openai::Stamp stamp, Scheduler& scheduler)
      : request(std::move(asked)),
        response(tokenizer, request, std::move(stamp)),
        ticket(scheduler, request.streams) {}

  Reply whole(const std::function<bool()>& has_left) {
    while (!response.is_complete()) {
      // Nobody will read this status, which is nginx's for the case.
      if (has_left()) return error_reply(499, "the client has left");
      const News news = ticket.wait(kWatchSeconds);
      if (!news.error.empty()) return error_reply(500, news.error);
      for (const openai::Update& update : news.updates) response.add(update);
    }
    return {.body = openai::to_text(response.whole())};
  }

  std::string next_events(const std::function<bool()>& has_left, double quiet_seconds) {
    std::string events;
    for (const Clock::time_point start = Clock::now(); events.empty() && !has_ended;) {
      if (has_left()) return {};
      if (seconds_since(start) > quiet_seconds) return ": waiting\n\n";
      const News news = ticket.wait(kWatchSeconds);
      for (const openai::Update& update : news.updates) {
        for (const openai::Fields& chunk : response.add(update)) events += event_of(chunk);
      }
      if (!news.error.empty()) events += event_of(openai::error_fields(500, news.error));
      has_ended = response.is_complete() || !news.error.empty();
      if (has_ended) events += "data: [DONE]\n\n";
    }
    return events;
  }

  openai::Request request;
  openai::Response response;
  Scheduler::Ticket ticket;
  bool has_ended = false;
};

}  // namespace

Reply error_reply(int status, std::string_view message) {
  Reply reply{status, openai::to_text(openai::error_fields(status, message))};
  if (status == 503) reply.headers.emplace_back("Retry-After", "1");
  if (status == 401) reply.headers.emplace_back("WWW-Authenticate", "Bearer");
  return reply;
}

Reply complete(const loader::ModelTokenizer& tokenizer, openai::Request asked, openai::Stamp stamp,
               Scheduler& scheduler, const std::function<bool()>& has_left, double quiet_seconds) {
  const auto open =
      std::make_shared<OpenCompletion>(tokenizer, std::move(asked), std::move(stamp), scheduler);
  if (!open->ticket.submit(open->request.jobs))
    return error_reply(503, "the queue is full; try again soon");
  if (!open->request.streams) return open->whole(has_left);
  return {.type = "text/event-stream",
          .stream = [=] { return open->next_events(has_left, quiet_seconds); },
          .headers = {{"X-Accel-Buffering", "no"}}};
}

}  // namespace dtrans::http

#include "serving/http/metrics.h"

#include <fmt/core.h>

namespace dtrans::http {
namespace {

std::string heading(std::string_view name, std::string_view type, std::string_view help) {
  return fmt::format("# HELP dtrans_{0} {1}\n# TYPE dtrans_{0} {2}\n", name, help, type);
}

std::string single(std::string_view name, const Metrics::Number& value, std::string_view help) {
  return heading(name, name.ends_with("_total") ? "counter" : "gauge", help) +
         fmt::format("dtrans_{} {}\n", name, value.load());
}

}  // namespace

void Histogram::add(double seconds) {
  const std::scoped_lock lock(mutex_);
  for (std::size_t i = 0; i < kBounds.size(); ++i)
    at_most_.at(i) += seconds <= kBounds.at(i) ? 1 : 0;
  ++count_;
  sum_ += seconds;
}

std::string Histogram::text(std::string_view name, std::string_view help) const {
  const std::scoped_lock lock(mutex_);
  std::string all = heading(name, "histogram", help);
  for (std::size_t i = 0; i < kBounds.size(); ++i)
    all += fmt::format("dtrans_{}_bucket{{le=\"{}\"}} {}\n", name, kBounds.at(i), at_most_.at(i));
  return all + fmt::format(
                   "dtrans_{0}_bucket{{le=\"+Inf\"}} {1}\ndtrans_{0}_sum {2}\n"
                   "dtrans_{0}_count {1}\n",
                   name, count_, sum_);
}

void Metrics::count_reply(int status) {
  const std::scoped_lock lock(mutex_);
  ++replies_[status];
}

std::string Metrics::text(bool has_card) const {
  std::string all =
      single("requests_waiting", waiting_jobs, "Choices in the queue.") +
      single("requests_running", running_jobs, "Choices being generated.") +
      single("requests_cancelled_total", cancelled_jobs, "Choices whose client left.") +
      single("prompt_tokens_total", prompt_tokens, "Prompt tokens of choices that have ended.") +
      single("prefix_cache_hit_tokens_total", cached_tokens, "Of those, from the prefix cache.") +
      single("generated_tokens_total", generated_tokens, "New tokens.") +
      single("interruptions_total", interruptions, "Times that a replica was relaunched.") +
      queue_time.text("queue_time_seconds", "From a choice's arrival until it is started.") +
      time_to_first_token.text("time_to_first_token_seconds", "From a choice's arrival.");
  if (has_card) all += single("card_cycles_total", card_cycles, "As the cards have counted them.");
  all += heading("http_replies_total", "counter", "By status.");
  const std::scoped_lock lock(mutex_);
  for (const auto& [status, count] : replies_)
    all += fmt::format("dtrans_http_replies_total{{status=\"{}\"}} {}\n", status, count);
  return all;
}

}  // namespace dtrans::http

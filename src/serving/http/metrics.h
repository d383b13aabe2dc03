// What /metrics reports, in Prometheus's text format.
#pragma once

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <string>

namespace dtrans::http {

/// Any thread may use these.
class Histogram {
 public:
  void add(double seconds);
  [[nodiscard]] std::string text(std::string_view name, std::string_view help) const;

 private:
  static constexpr std::array kBounds = {0.001, 0.005, 0.01, 0.025, 0.05, 0.1,  0.25,
                                         0.5,   1.0,   2.5,  5.0,   10.0, 30.0, 120.0};

  mutable std::mutex mutex_;
  std::array<std::uint64_t, kBounds.size()> at_most_{};
  std::uint64_t count_ = 0;
  double sum_ = 0;
};

class Metrics {
 public:
  using Number = std::atomic<std::uint64_t>;

  // A request has a job for each of its choices.
  Number waiting_jobs = 0;
  Number running_jobs = 0;
  Number cancelled_jobs = 0;
  Number prompt_tokens = 0;
  Number cached_tokens = 0;
  Number generated_tokens = 0;
  Number interruptions = 0;
  Number card_cycles = 0;
  Histogram queue_time;
  Histogram time_to_first_token;

  void count_reply(int status);
  [[nodiscard]] std::string text(bool has_card) const;

 private:
  mutable std::mutex mutex_;
  std::map<int, std::uint64_t> replies_;
};

}  // namespace dtrans::http

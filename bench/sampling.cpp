// Times the host's draws from a model's real logits, for the `[host]` table of a hardware file.
// Usage: sampling [MODEL]
#include <dtrans/dtrans.h>
#include <fmt/core.h>

#include <algorithm>
#include <exception>
#include <functional>
#include <vector>

#include "base/support/clock.h"
#include "engine/sampler.h"

namespace {

using Logits = std::vector<float>;

// What the `top` sink sends on `u280`.
constexpr std::size_t kCandidates = 4096;

// Records logits for text that the model samples itself, since top-p is slower where the model is
// less sure.
std::vector<Logits> record_logits(const char* name) {
  constexpr std::size_t kSteps = 256;
  const dtrans::Model model = dtrans::Model::load(name);
  dtrans::Session session(model);
  std::vector<Logits> steps;
  for (std::vector<dtrans::Token> next = model.tokenizer().encode("Once upon a time");
       steps.size() < kSteps;) {
    const std::span<const float> logits = session.feed(next);
    steps.emplace_back(logits.begin(), logits.end());
    next = {dtrans::sample(logits, {.temperature = 1, .top_p = 0.9}, session.position())};
  }
  return steps;
}

// The mean over the steps, in the median round. A step's logits have just been copied, as they have
// after a transfer.
double microseconds(const std::vector<Logits>& steps,
                    const std::function<void(const Logits&, std::size_t)>& draw) {
  std::vector<double> rounds(9);
  Logits arrived;
  for (double& seconds : rounds) {
    for (std::size_t step = 0; step < steps.size(); ++step) {
      arrived = steps[step];
      const dtrans::Clock::time_point start = dtrans::Clock::now();
      draw(arrived, step);
      seconds += dtrans::seconds_since(start);
    }
  }
  std::ranges::sort(rounds);
  return 1e6 * rounds[rounds.size() / 2] / static_cast<double>(steps.size());
}

// The largest logits, in the order of their tokens. Real candidates are easier, since they include
// the small neighbours of the large ones.
Logits candidates_of(const Logits& logits) {
  dtrans::engine::TopLogits top;
  dtrans::engine::select_top(logits, kCandidates, top);
  std::ranges::sort(top.tokens);
  Logits candidates;
  for (const dtrans::Token token : top.tokens) candidates.push_back(logits[token]);
  return candidates;
}

void run(const char* name) {
  const std::vector<Logits> steps = record_logits(name);
  const std::size_t vocabulary = steps[0].size();
  const auto from_all = [&](const dtrans::Sampling& sampling) {
    return microseconds(steps, [&](const Logits& logits, std::size_t position) {
      dtrans::sample(logits, sampling, position);
    });
  };
  const dtrans::Sampling top_k{.temperature = 1, .top_k = 40};
  const double top_p = from_all({.temperature = 1, .top_p = 0.9});
  fmt::print("from all logits: greedy {:.1f} us, top-k 40 {:.1f} us, top-p 0.9 {:.1f} us\n",
             from_all({}), from_all(top_k), top_p);

  std::vector<Logits> candidates(steps.size());
  std::ranges::transform(steps, candidates.begin(), candidates_of);
  dtrans::engine::TopLogits top;
  const double from_few = microseconds(candidates, [&](const Logits& logits, std::size_t position) {
    dtrans::engine::select_top(logits, top_k.top_k, top);
    dtrans::engine::sample({top.values, top.tokens}, vocabulary, top_k, position);
  });
  fmt::print("candidates_us = {:.1f}\nlogit_ns = {:.2f}\n", from_few,
             1e3 * top_p / static_cast<double>(vocabulary));
}

}  // namespace

int main(int argc, char** argv) try {
  run(argc > 1 ? argv[1] : "openai-community/gpt2");
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}

// Many requests on one device, with continuous batching and a prefix cache.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dtrans/error.h"
#include "dtrans/export.h"
#include "dtrans/session.h"

namespace dtrans {

struct EngineOptions {
  SessionOptions session = {};
  /// The most requests in one step, up to 256. 0 means 16, or an accelerator's token rows.
  std::size_t batch_size = 0;
  /// Positions of KV memory for all requests: at least one context. If it runs out, the youngest
  /// request waits, and computes again what it lost. 0 means a context for each request of a step,
  /// which is what an accelerator always has.
  std::size_t kv_tokens = 0;
  /// How many of those positions may be kept after their requests have ended, for later prompts
  /// that start alike. By default, one context.
  std::optional<std::size_t> prefix_cache_tokens = {};
};

/// Callbacks run inside `Engine::step`. They may submit and cancel requests, but not step.
struct Request {
  std::vector<Token> prompt;
  std::size_t max_tokens = 128;
  Sampling sampling = {};
  bool ignore_eos = false;
  std::vector<Token> more_eos = {};  ///< These end the text as the model's own do.
  /// Called for each new token with the whole characters that it completes, which may be none.
  /// Returning false cancels the request.
  std::function<bool(Token token, std::string_view text)> on_token = nullptr;
  /// Is shown all the logits before each draw. Without it, a greedy or top-k request asks the
  /// device only for the largest few.
  std::function<void(std::span<const float> logits)> on_logits = nullptr;
  Decoding decoding = {};
};

using RequestId = std::uint64_t;

struct Completion {
  RequestId id = 0;
  std::vector<Token> tokens;  ///< The new ones, without EOS.
  /// What `on_token` was given, and then what was held back, as in `Generation`.
  std::string text;
  StopReason stop_reason = StopReason::length;
  std::size_t cached_tokens = 0;  ///< The prompt's tokens that the prefix cache supplied.
  /// Set, with `stop_reason` as `cancelled`, if this request alone failed, as on a NaN logit.
  std::optional<Error> error;
  std::vector<Logprobs> logprobs = {};  ///< As `Decoding` asks; the new tokens' come last.
};

struct EngineStats {
  std::size_t waiting = 0;  ///< Requests that have yet to start.
  std::size_t running = 0;
  std::uint64_t computed_tokens = 0;  ///< Positions that the device has run, in all steps so far.
  std::uint64_t preemptions = 0;      ///< Times that a request gave up its KV memory.
  std::size_t held_kv_pages = 0;      ///< Pages of 64 positions that running requests hold.
  std::size_t cached_kv_pages = 0;    ///< Pages that only the prefix cache holds.
};

/// In `int8` and `int4`, each request gets the tokens that a Session would give it alone, whatever
/// else runs or is cached. An engine keeps its model alive. One thread at a time may use it.
class Engine {
 public:
  DTRANS_API explicit Engine(Model model, const EngineOptions& options = {});
  DTRANS_API Engine(Engine&& other) noexcept;
  DTRANS_API Engine& operator=(Engine&& other) noexcept;
  DTRANS_API ~Engine();

  /// Queues the request; they start in this order. Throws if it is not valid.
  DTRANS_API RequestId submit(Request request);

  /// Runs one pass on the device, and returns the requests that have ended. If the device or a
  /// callback throws, no request is lost: the next call goes on with them.
  DTRANS_API std::vector<Completion> step(const Monitor& monitor = {});

  /// The next step returns the request, with its tokens so far. False if it has been returned or
  /// cancelled already.
  DTRANS_API bool cancel(RequestId id);

  /// Whether `step` has returned every request.
  [[nodiscard]] DTRANS_API bool is_idle() const;
  [[nodiscard]] DTRANS_API EngineStats stats() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace dtrans

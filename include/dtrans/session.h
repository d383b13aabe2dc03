// One sequence of tokens running on a device.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dtrans/accelerator.h"
#include "dtrans/export.h"
#include "dtrans/model.h"
#include "dtrans/sampling.h"
#include "dtrans/types.h"

namespace dtrans {

struct SessionOptions {
  Kernels kernels = Kernels::automatic;
  /// 0 means the cores this process may use. Each session has its own threads.
  std::size_t threads = 0;
  Device device = Device::cpu;
  std::size_t device_index = 0;  ///< Which board or GPU.
  AcceleratorOptions accelerator = {};
  /// Watches the device being opened, which on `rtl` may build a simulator.
  Monitor monitor = {};
  /// Devices that share the model: its layers, unless `accelerator.tensor_cards` is set. Boards and
  /// GPUs count up from `device_index`.
  std::size_t cards = 1;
  /// Speculative decoding, which changes no token: "off", "lookup" in the text so far and in
  /// earlier replies, or the name of a small model with the same tokenizer, which runs on the CPU.
  std::string speculate = "off";
  std::size_t draft_tokens = 16;  ///< The most in one draft, up to `kMostDraftTokens`.
};

inline constexpr std::size_t kMostDraftTokens = 64;

/// `stop` is for a stop string.
enum class StopReason { length, eos, context, cancelled, stop };
DTRANS_API std::string_view name_of(StopReason reason);

struct GenerateOptions {
  std::size_t max_tokens = 128;
  Sampling sampling = {};
  bool ignore_eos = false;
  std::vector<Token> more_eos = {};  ///< These end the text as the model's own do.
  /// Called for each new token with the whole characters that it completes, which may be none.
  /// Returning false stops the generation, as cancelled.
  std::function<bool(Token token, std::string_view text)> on_token = nullptr;
  Monitor monitor = {};
  /// If not, `Generation::logits_digest` is 0, and a device sends only the logits that a draw
  /// needs.
  bool computes_digest = true;
  Decoding decoding = {};
};

struct Speculation {
  std::size_t drafted = 0;
  std::size_t accepted = 0;
  std::size_t passes = 0;  ///< Passes of the model itself, after the prompt.
};

struct Generation {
  std::vector<Token> tokens;  ///< The new ones, without EOS.
  /// What `on_token` was given, and then what was held back: U+FFFD if the generation stopped
  /// inside a character, or what might have become a stop string.
  std::string text;
  StopReason stop_reason = StopReason::length;
  /// XXH3-64 over the logits of every step, as little-endian f32.
  std::uint64_t logits_digest = 0;
  double prefill_seconds = 0;  ///< Until the first new token's logits.
  double decode_seconds = 0;
  std::size_t decode_steps = 0;                  ///< New tokens that were fed.
  std::optional<AcceleratorReport> accelerator;  ///< On a card.
  std::vector<Logprobs> logprobs = {};           ///< As `Decoding` asks; the new tokens' come last.
  Speculation speculation = {};
};

class Session;

struct PerplexityOptions {
  /// Tokens a window. 0 means the context, at most 1024.
  std::size_t window = 0;
  Monitor monitor = {};
  /// Another session to compare with, such as one of the same model in a wider dtype.
  Session* against = nullptr;
  /// Whether each window starts with BOS, so that all its tokens of text are scored.
  bool starts_with_bos = false;
};

struct Perplexity {
  double perplexity = 0;
  std::size_t scored_tokens = 0;
  std::size_t window = 0;
  /// With `against`: the mean KL divergence from its distribution, in nats, and the share of the
  /// positions at which the two have the same likeliest token.
  std::optional<double> kl = {};
  std::optional<double> top1_agreement = {};
};

/// Owns a KV cache and keeps its model alive. One thread at a time may use a session;
/// different sessions, of one model or of many, may run at once.
class Session {
 public:
  DTRANS_API explicit Session(Model model, const SessionOptions& options = {});
  DTRANS_API Session(Session&& other) noexcept;
  DTRANS_API Session& operator=(Session&& other) noexcept;
  DTRANS_API ~Session();

  /// Appends `tokens` and returns the logits after the last, valid until the next call.
  /// A call that throws leaves `position()` as it was.
  DTRANS_API std::span<const float> feed(std::span<const Token> tokens,
                                         const Monitor& monitor = {});

  /// Appends `tokens` and reports the logits after each of them.
  using LogitsCallback = std::function<void(std::size_t index, std::span<const float> logits)>;
  DTRANS_API void feed_each(std::span<const Token> tokens, const LogitsCallback& on_logits,
                            const Monitor& monitor = {});

  /// Appends `prompt`, then draws tokens. The last one drawn is not fed: to go on from it, start
  /// the next prompt with it. Cancelling is no error here: the tokens so far are returned.
  DTRANS_API Generation generate(std::span<const Token> prompt,
                                 const GenerateOptions& options = {});

  /// Scores `tokens` in windows that do not overlap, each but its first token.
  /// Starts from an empty sequence and leaves one.
  DTRANS_API Perplexity perplexity(std::span<const Token> tokens,
                                   const PerplexityOptions& options = {});

  /// The number of tokens fed.
  [[nodiscard]] DTRANS_API std::size_t position() const;

  /// Forgets all but the first `position` tokens.
  DTRANS_API void rewind(std::size_t position = 0);

  /// The kernels that `cpu` uses: never `automatic`.
  [[nodiscard]] DTRANS_API Kernels kernels() const;
  [[nodiscard]] DTRANS_API std::size_t threads() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace dtrans

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "base/support/clock.h"
#include "base/support/fail.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/outputs.h"
#include "cli/terminal.h"

namespace dtrans::cli {
namespace {

constexpr std::size_t kDefaultPromptTokens = 512;

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

// Speed does not depend on the text, so the ids just stride through the vocabulary.
std::vector<Token> make_prompt(const Arguments& arguments, const ModelInfo& info) {
  const std::size_t room = info.context + 1 - std::min(arguments.new_tokens, info.context);
  const std::size_t length = arguments.prompt_tokens.value_or(std::min(kDefaultPromptTokens, room));
  if (length + arguments.new_tokens - 1 > info.context) {
    fail(ErrorKind::limit, "{} prompt tokens and {} new ones do not fit the context of {}", length,
         arguments.new_tokens, info.context);
  }
  std::vector<Token> prompt(length);
  for (std::size_t i = 0; i < length; ++i)
    prompt[i] = static_cast<Token>((i + 1) * 7919 % info.vocabulary);
  return prompt;
}

struct Rates {
  double prefill = 0;
  double decode = 0;
};

Rates time_alone(Session& session, std::span<const Token> prompt, std::size_t new_tokens) {
  session.rewind();
  const Generation timed =
      session.generate(prompt, {.max_tokens = new_tokens,
                                .ignore_eos = true,
                                .monitor = {.cancel = terminal_monitor().cancel}});
  throw_if_cancelled(terminal_monitor());
  return {
      static_cast<double>(prompt.size()) / timed.prefill_seconds,
      timed.decode_steps == 0 ? 0 : static_cast<double>(timed.decode_steps) / timed.decode_seconds};
}

// The early requests generate while the later prompts are read, so generation is timed from the
// last one's first token.
Rates time_together(Engine& engine, std::size_t count, const std::vector<Token>& prompt,
                    std::size_t new_tokens) {
  const Monitor monitor{.cancel = terminal_monitor().cancel};
  std::size_t last_ones = 0;
  std::vector<RequestId> ids;
  for (std::size_t index = 0; index < count; ++index) {
    Request request{.prompt = prompt,
                    .max_tokens = std::numeric_limits<std::size_t>::max(),
                    .ignore_eos = true};
    std::ranges::rotate(request.prompt, request.prompt.begin() +
                                            static_cast<std::ptrdiff_t>(index % prompt.size()));
    if (index + 1 == count)
      request.on_token = [&](Token /*token*/, std::string_view /*text*/) {
        return ++last_ones > 0;
      };
    ids.push_back(engine.submit(std::move(request)));
  }
  const auto rate_until = [&](std::size_t drawn) {
    const Clock::time_point start = Clock::now();
    const std::uint64_t before = engine.stats().computed_tokens;
    while (last_ones < drawn) engine.step(monitor);
    const std::uint64_t rows = engine.stats().computed_tokens - before;
    return rows == 0 ? 0 : static_cast<double>(rows) / seconds_since(start);
  };
  const Rates rates{rate_until(1), rate_until(new_tokens)};
  for (const RequestId id : ids) engine.cancel(id);
  engine.step(monitor);
  return rates;
}

}  // namespace

int bench(const Arguments& arguments) {
  const Model model = load_model(arguments);
  const ModelInfo& info = model.info();
  const std::vector<Token> prompt = make_prompt(arguments, info);
  Session session(model, arguments.session);

  std::optional<Engine> engine;
  if (arguments.batch_size > 1)
    engine.emplace(model, EngineOptions{arguments.session, arguments.batch_size, 0, 0});

  std::vector<double> prefill_rates;
  std::vector<double> decode_rates;
  for (std::size_t round = 0; round <= arguments.repeats; ++round) {
    const bool warms_up = round == 0;
    const std::size_t new_tokens = warms_up ? 2 : arguments.new_tokens;
    const Rates rates = engine ? time_together(*engine, arguments.batch_size, prompt, new_tokens)
                               : time_alone(session, prompt, new_tokens);
    if (warms_up) continue;
    prefill_rates.push_back(rates.prefill);
    decode_rates.push_back(rates.decode);
  }

  const double prefill_rate = median(prefill_rates);
  const double decode_rate = median(decode_rates);
  const std::size_t kv_bytes =
      info.kv_bytes_per_position * (2 * prompt.size() + arguments.new_tokens) / 2 +
      info.state_bytes;
  const std::size_t together = std::max<std::size_t>(arguments.batch_size, 1);
  if (arguments.json) {
    write_json({
        {"prefill_tokens_per_second", prefill_rate},
        {"decode_tokens_per_second", decode_rate},
        {"weight_bytes", info.weight_bytes},
        {"kv_bytes", kv_bytes},
        {"prompt_tokens", prompt.size()},
        {"new_tokens", arguments.new_tokens},
        {"batch_size", together},
        {"dtype", name_of(info.dtype)},
        {"device", name_of(arguments.session.device)},
        {"kernels", name_of(session.kernels())},
        {"threads", session.threads()},
    });
  } else {
    write_result(fmt::format(
        "measured, {}\nprompt      {:6} tokens  {:9.1f} a second\ngeneration  {:6} tokens  {:9.1f} "
        "a second, "
        "reading {:.1f} GB/s\n",
        describe_device(arguments, model, session), prompt.size(), prefill_rate,
        arguments.new_tokens, decode_rate,
        static_cast<double>(info.weight_bytes + together * kv_bytes) * decode_rate /
            static_cast<double>(together) / 1e9));
  }
  return kExitDone;
}

}  // namespace dtrans::cli

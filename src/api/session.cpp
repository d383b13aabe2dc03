#include "dtrans/session.h"

#include <optional>

#include "api/internals.h"
#include "base/support/fail.h"
#include "compiler/loader/drafting.h"
#include "devices/open/open_device.h"
#include "engine/perplexity.h"
#include "engine/sequence.h"

namespace dtrans {

struct Session::State {
  State(Model shared, const SessionOptions& asked)
      : model(std::move(shared)),
        options(devices::cpu_options(asked)),
        sequence(Internals::of(model).program,
                 devices::open_device(Internals::of(model).program, asked),
                 Internals::of(model).vocabulary.get(),
                 loader::open_drafting(Internals::of(model).program, asked, 1)) {}

  Model model;
  cpu::Options options;
  engine::Sequence sequence;
};

Session::Session(Model model, const SessionOptions& options)
    : state_(std::make_unique<State>(std::move(model), options)) {}
Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

std::span<const float> Session::feed(std::span<const Token> tokens, const Monitor& monitor) {
  return state_->sequence.feed(tokens, monitor);
}

void Session::feed_each(std::span<const Token> tokens, const LogitsCallback& on_logits,
                        const Monitor& monitor) {
  state_->sequence.feed_each(tokens, on_logits, monitor);
}

Generation Session::generate(std::span<const Token> prompt, const GenerateOptions& options) {
  const auto& model = Internals::of(state_->model);
  std::optional<tokenizer::TextStream> stream;
  if (model.tokenizer)
    stream.emplace(model.tokenizer->continuation(prompt.first(position() == 0 ? prompt.size() : 0),
                                                 options.decoding.stop));
  std::string text;
  GenerateOptions with_text = options;
  with_text.more_eos = model.eos_with(options.more_eos);
  with_text.on_token = [&](Token token, std::string_view /*no text*/) {
    const std::string piece = stream ? stream->push(token) : std::string();
    text += piece;
    return !options.on_token || options.on_token(token, piece);
  };
  Generation generation = state_->sequence.generate(prompt, with_text);
  generation.text = stream ? text + stream->finish() : text;
  return generation;
}

Perplexity Session::perplexity(std::span<const Token> tokens, const PerplexityOptions& options) {
  const auto& model = Internals::of(state_->model);
  const std::optional<Token> bos = options.starts_with_bos ? model.special.bos : std::nullopt;
  if (options.starts_with_bos && !bos)
    fail(ErrorKind::invalid_argument, "the model has no bos_token_id to start a window with");
  return engine::perplexity(
      state_->sequence, tokens, options,
      options.against != nullptr ? &options.against->state_->sequence : nullptr, bos);
}

std::size_t Session::position() const { return state_->sequence.position(); }
void Session::rewind(std::size_t position) { state_->sequence.rewind(position); }
Kernels Session::kernels() const { return state_->options.kernels; }
std::size_t Session::threads() const { return state_->options.threads; }

}  // namespace dtrans

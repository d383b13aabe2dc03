#include "engine/sequence.h"

#include <algorithm>

#include "base/support/fail.h"

namespace dtrans::engine {

std::span<const float> Sequence::feed(std::span<const Token> tokens, const Monitor& monitor) {
  std::span<const float> last;
  run(
      tokens, tokens.size() - 1,
      [&](std::size_t /*index*/, std::span<const float> logits) { last = logits; }, monitor);
  return last;
}

void Sequence::feed_each(std::span<const Token> tokens, const Session::LogitsCallback& on_logits,
                         const Monitor& monitor) {
  if (!on_logits) fail(ErrorKind::invalid_argument, "feed_each needs a callback");
  run(tokens, 0, on_logits, monitor);
}

void Sequence::rewind(std::size_t position) {
  if (position > position_) {
    fail(ErrorKind::invalid_argument, "cannot rewind to position {} from {}", position, position_);
  }
  position_ = position;
}

void require_in_vocabulary(const compiler::Program& program, std::span<const Token> tokens) {
  for (const Token token : tokens) {
    if (token < 0 || static_cast<std::size_t>(token) >= program.vocabulary) {
      fail(ErrorKind::bad_input,
           "token {} is outside the model's vocabulary of {}; is the tokenizer the model's own?",
           token, program.vocabulary);
    }
  }
}

void require_feedable(const compiler::Program& program, std::size_t position,
                      std::span<const Token> tokens) {
  if (tokens.empty()) fail(ErrorKind::invalid_argument, "there are no tokens to feed");
  if (tokens.size() > program.context - position) {
    fail(ErrorKind::limit, "the prompt has {} tokens, but the context holds {}{}", tokens.size(),
         program.context, position == 0 ? "" : fmt::format(", of which {} are in use", position));
  }
  require_in_vocabulary(program, tokens);
}

void Sequence::run(std::span<const Token> tokens, std::size_t first_wanted,
                   const Session::LogitsCallback& on_logits, const Monitor& monitor) {
  require_feedable(program_, position_, tokens);
  const std::size_t length = equal_share(tokens.size(), device_->pass_rows());
  std::vector<Row> rows;
  for (std::size_t first = 0; first < tokens.size(); first += length) {
    throw_if_cancelled(monitor);
    const std::size_t end = std::min(first + length, tokens.size());
    rows.clear();
    for (std::size_t index = first; index < end; ++index) {
      rows.push_back({0, position_ + index, tokens[index], index >= first_wanted});
    }
    std::size_t index = std::max(first, first_wanted);
    for (const std::span<const float> logits : device_->step(rows, monitor))
      on_logits(index++, logits);
    report(monitor, {"reading the prompt", end, tokens.size(), Progress::Unit::tokens});
  }
  position_ += tokens.size();
}

}  // namespace dtrans::engine

#include "engine/job.h"

#include "base/support/fail.h"

namespace dtrans::engine {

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

}  // namespace dtrans::engine

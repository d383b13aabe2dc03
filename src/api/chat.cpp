#include "dtrans/chat.h"

#include "api/internals.h"
#include "base/support/fail.h"
#include "base/support/utf8.h"
#include "formats/tokenizer/chat_format.h"

namespace dtrans {
namespace {

ChatTemplate choose_template(const std::string& jinja, std::optional<ChatTemplate> asked) {
  if (asked) return *asked;
  if (const auto known = tokenizer::recognise_template(jinja)) return *known;
  fail(ErrorKind::unsupported,
       "{}. dtrans knows chatml, llama3 and zephyr: force one with --template, or use `run`",
       jinja.empty() ? "the model has no chat template, so it may not be trained to chat"
                     : "the model's chat template is unknown");
}

}  // namespace

struct Chat::State {
  State(Model shared, const ChatOptions& options)
      : model(std::move(shared)),
        system(options.system),
        kind(choose_template(Internals::of(model).chat_template, options.chat_template)),
        format(kind, Internals::of(model).chat_template,
               Internals::of(model).require_tokenizer().pipeline, Internals::of(model).special.bos),
        session(model, options.session) {}

  Model model;
  std::optional<std::string> system;
  ChatTemplate kind;
  tokenizer::ChatFormat format;
  Session session;
  std::vector<Token> tokens;
  std::size_t fed = 0;  // Of those. After a turn that failed, the session may hold more.
};

Chat::Chat(Model model, const ChatOptions& options)
    : state_(std::make_unique<State>(std::move(model), options)) {
  require_utf8(options.system.value_or(""), "the system prompt");
}
Chat::Chat(Chat&& other) noexcept = default;
Chat& Chat::operator=(Chat&& other) noexcept = default;
Chat::~Chat() = default;

Generation Chat::reply(std::string_view message, const GenerateOptions& options) {
  require_utf8(message, "the message");
  Internals::of(state_->model).refuse_if_huge(message);
  std::vector<Token> tokens = state_->tokens;
  const std::vector<Token> turn = tokens.empty()
                                      ? state_->format.first_turn(state_->system, message)
                                      : state_->format.next_turn(message);
  if (const std::size_t context = state_->model.info().context;
      tokens.size() + turn.size() > context) {
    fail(ErrorKind::limit,
         "the context of {} tokens is full: the conversation has {}, and this turn needs {} more",
         context, tokens.size(), turn.size());
  }
  tokens.insert(tokens.end(), turn.begin(), turn.end());

  GenerateOptions stopping = options;
  for (const Token token : state_->format.stop_tokens()) stopping.more_eos.push_back(token);
  Session& session = state_->session;
  session.rewind(state_->fed);
  Generation generation = session.generate(std::span(tokens).subspan(session.position()), stopping);
  if (generation.stop_reason == StopReason::cancelled && generation.tokens.empty())
    return generation;

  tokens.insert(tokens.end(), generation.tokens.begin(), generation.tokens.end());
  state_->tokens = std::move(tokens);
  state_->fed = session.position();
  return generation;
}

void Chat::clear() {
  state_->tokens.clear();
  state_->fed = 0;
}

std::span<const Token> Chat::tokens() const { return state_->tokens; }
ChatTemplate Chat::chat_template() const { return state_->kind; }
const Session& Chat::session() const { return state_->session; }

}  // namespace dtrans

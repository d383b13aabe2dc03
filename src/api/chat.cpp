#include "dtrans/chat.h"

#include "api/internals.h"
#include "base/support/fail.h"
#include "base/support/utf8.h"
#include "engine/kv_cache.h"

namespace dtrans {
namespace {

TemplateOptions templating_of(const ChatOptions& options) {
  TemplateOptions it = options.templating;
  if (options.chat_template) it.named = options.chat_template;
  // Otherwise midnight would change the first turn, and the whole conversation be read again.
  if (it.date.empty()) it.date = chat::format_date(chat::today(), "%F");
  return it;
}

}  // namespace

struct Chat::State {
  State(Model shared, const ChatOptions& options)
      : model(std::move(shared)),
        system(options.system),
        format(Internals::of(model).require_tokenizer().chat_format(templating_of(options))),
        session(model, options.session) {}

  // The model's own tokens stay, as long as the template renders the earlier turns as before. Its
  // text might be cut into other tokens, which would have to be computed again.
  [[nodiscard]] std::vector<Token> tokens_for(const jinja::Text& rendered) const {
    if (!text || !rendered.bytes().starts_with(*text)) return format.encoder().encode(rendered);
    std::vector<Token> all = tokens;
    const std::vector<Token> turn = format.encoder().encode(rendered.part(text->size()), false);
    all.insert(all.end(), turn.begin(), turn.end());
    return all;
  }

  Model model;
  std::optional<std::string> system;
  chat::Format format;
  Session session;
  jinja::List messages;
  std::optional<std::string> text;  // What `tokens` stand for, if they can be kept.
  std::vector<Token> tokens;
  // How many of those were fed. After a failed turn, the session may hold more.
  std::size_t fed = 0;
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
  State& state = *state_;
  chat::Conversation conversation{state.messages};
  if (state.messages.empty() && state.system)
    conversation.messages.push_back(chat::make_message("system", *state.system));
  Internals::of(state.model).refuse_if_huge(message);
  conversation.messages.push_back(chat::make_message("user", message));
  const jinja::Text rendered = state.format.render(conversation);
  std::vector<Token> tokens = state.tokens_for(rendered);
  if (const std::size_t context = state.model.info().context; tokens.size() > context) {
    const std::size_t kept = engine::common_prefix(state.tokens, tokens);
    fail(ErrorKind::limit,
         "the context of {} tokens is full: the conversation has {}, and this turn needs {} more",
         context, kept, tokens.size() - kept);
  }
  if (tokens.empty()) fail(ErrorKind::bad_input, "the chat template gives an empty prompt");

  GenerateOptions stopping = options;
  for (const Token token : state.format.stop_tokens()) stopping.more_eos.push_back(token);
  state.fed = std::min({state.fed, engine::common_prefix(state.tokens, tokens), tokens.size() - 1});
  state.session.rewind(state.fed);
  Generation generation = state.session.generate(std::span(tokens).subspan(state.fed), stopping);
  if (generation.stop_reason == StopReason::cancelled && generation.tokens.empty())
    return generation;

  // Some templates trim a reply, and this way they still render it as it stands.
  const std::string reply = strip(jinja::Text(generation.text)).bytes();
  conversation.messages.push_back(chat::make_message("assistant", reply));
  state.messages = std::move(conversation.messages);
  // The last tokens spell the stop string, which is no part of the reply.
  const bool has_stopped = generation.stop_reason == StopReason::stop;
  state.text = has_stopped ? std::nullopt : std::optional(rendered.bytes() + reply);
  tokens.insert(tokens.end(), generation.tokens.begin(), generation.tokens.end());
  state.tokens = std::move(tokens);
  state.fed = state.session.position();
  return generation;
}

void Chat::clear() {
  state_->messages.clear();
  state_->text.reset();
  state_->tokens.clear();
  state_->fed = 0;
}

std::span<const Token> Chat::tokens() const { return state_->tokens; }
ChatTemplate Chat::chat_template() const { return state_->format.kind(); }
const Session& Chat::session() const { return state_->session; }

}  // namespace dtrans

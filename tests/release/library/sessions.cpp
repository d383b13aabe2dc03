// Session and Chat: their results, and where each way of stopping leaves them.
#include <bit>
#include <numeric>

#include "transcript.h"

namespace user {

using namespace dtrans;

namespace {

using Tokens = std::vector<Token>;

/// FNV-1a, a word at a time.
std::uint64_t hash_of(std::span<const float> logits, std::uint64_t hash = 0xcbf29ce484222325) {
  for (const float logit : logits)
    hash = (hash ^ std::bit_cast<std::uint32_t>(logit)) * 0x100000001b3;
  return hash;
}

Tokens count_from(Token first, std::size_t count) {
  Tokens tokens(count);
  std::iota(tokens.begin(), tokens.end(), first);
  return tokens;
}

void show_generation(std::string_view label, const Generation& it, const Session& session) {
  show(label, it.stop_reason, "position", session.position(), "steps", it.decode_steps, it.tokens,
       it.text, it.logits_digest, it.accelerator.has_value());
}

/// The logits after one more token show what the KV cache holds.
void show_cache(Session& session) {
  const std::uint64_t hash = hash_of(session.feed(Tokens{7}));
  show("  then a token", hash, session.position());
}

void feed_and_rewind(Session& session) {
  const std::span<const float> logits = session.feed(count_from(10, 70));
  show("feed", logits.size(), hash_of(logits), session.position());
  show("sample", sample(logits, {}, 70), sample(logits, {1, 0, 1, 3}, 70),
       sample(logits, {1, 0, 1, 3}, 71), sample(logits, {2, 9, 0.5, 4}, 70));
  show_cache(session);

  for (const std::size_t position : {71, 65, 64, 30, 0}) {
    session.rewind(position);
    show("rewind", session.position());
    show_cache(session);
  }

  std::vector<std::size_t> indices;
  std::uint64_t hash = 0;
  const Session::LogitsCallback note = [&](std::size_t index, std::span<const float> each) {
    indices.push_back(index);
    hash = hash_of(each, hash);
  };
  session.feed_each(count_from(100, 66), note);
  show("feed_each", indices, hash, session.position());
  show_cache(session);

  const Generation after_feed = session.generate(Tokens{5, 6}, {.max_tokens = 4});
  show_generation("generate after feed", after_feed, session);
  show_generation("generate again", session.generate(Tokens{after_feed.tokens.back()}, {3}),
                  session);

  const Perplexity score = session.perplexity(count_from(0, 100), {.window = 40});
  show("perplexity", score.perplexity, score.scored_tokens, score.window, session.position());
  show("perplexity's own window", session.perplexity(count_from(0, 200)).window);
}

void stop_in_each_way(Session& session) {
  const Tokens prompt = count_from(20, 60);
  const auto attempt = [&](std::string_view label, const GenerateOptions& options) {
    session.rewind();
    Generation made = session.generate(prompt, options);
    show_generation(label, made, session);
    show_cache(session);
    return made.tokens;
  };
  const Sampling sampling{.temperature = 1, .seed = 8};
  const Tokens drawn = attempt("length", {8, sampling});
  attempt("one token", {1, sampling});
  attempt("no tokens", {0, sampling});
  attempt("eos", {8, sampling, false, {drawn.at(5)}});
  attempt("eos at once", {8, sampling, false, {drawn.at(0)}});
  attempt("eos ignored", {8, sampling, true, {drawn.at(5)}});

  for (const std::size_t last : {1, 3, 8}) {
    std::size_t heard = 0;
    const auto refuse = [&](Token token, std::string_view text) {
      show("  on_token", token, text);
      return ++heard < last;
    };
    attempt("on_token refuses", {8, sampling, false, {}, refuse});
  }

  std::atomic<bool> cancel = true;
  attempt("cancelled before", {8, sampling, false, {}, nullptr, {.cancel = &cancel}});
  for (const std::size_t last : {3, 8}) {
    cancel = false;
    std::size_t heard = 0;
    const auto set_flag = [&](Token, std::string_view) {
      cancel = ++heard == last;
      return true;
    };
    attempt("cancelled in on_token", {8, sampling, false, {}, set_flag, {.cancel = &cancel}});
  }

  for (const std::size_t length : {155, 160}) {
    session.rewind();
    show_generation("context", session.generate(count_from(0, length), {.ignore_eos = true}),
                    session);
  }
}

void fail_in_each_way(Session& session) {
  const auto attempt = [&](std::string_view label, const auto& call) {
    session.rewind();
    session.feed(count_from(40, 5));
    const std::optional<ErrorKind> kind = error_of(call);
    show(label, kind, "position", session.position());
    show_cache(session);
  };
  const std::atomic<bool> cancel = true;
  const auto ignore = [](std::size_t, std::span<const float>) {};
  attempt("feed nothing", [&] { session.feed({}); });
  attempt("feed past the vocabulary", [&] { session.feed(Tokens{1, 301}); });
  attempt("feed a negative token", [&] { session.feed(Tokens{-1}); });
  attempt("feed past the context", [&] { session.feed(count_from(0, 156)); });
  attempt("feed cancelled", [&] { session.feed(count_from(0, 9), {.cancel = &cancel}); });
  attempt("feed_each cancelled",
          [&] { session.feed_each(count_from(0, 9), ignore, {.cancel = &cancel}); });
  attempt("feed_each's callback throws", [&] {
    session.feed_each(count_from(0, 150), [](std::size_t index, std::span<const float>) {
      if (index == 140) throw Error(ErrorKind::io, "the caller's own");
    });
  });
  attempt("rewind forwards", [&] { session.rewind(6); });
  attempt("generate from nothing", [&] { session.generate({}); });
  attempt("generate past the context", [&] { session.generate(count_from(0, 156)); });
  attempt("generate with bad sampling", [&] {
    session.generate(Tokens{1}, {4, {.temperature = -1}});
  });
  attempt("on_token throws", [&] {
    session.generate(Tokens{1, 2}, {.on_token = [](Token, std::string_view) -> bool {
                       throw Error(ErrorKind::io, "the caller's own");
                     }});
  });
  attempt("perplexity of one token", [&] { session.perplexity(Tokens{1}); });
}

}  // namespace

void use_sessions() {
  for (const char* name : {"gpt2", "llama"}) {
    show("model", name);
    Session first(tiny_model(name));
    feed_and_rewind(first);
    Session session(std::move(first));
    stop_in_each_way(session);
    fail_in_each_way(session);

    session = Session(tiny_model(name), {.kernels = Kernels::portable, .threads = 3});
    show("Session", session.kernels(), session.threads(), session.position());
    show("generate's own length", session.generate(Tokens{1}).tokens.size());
  }
}

void use_chat() {
  const Model model = tiny_model("llama", "chats/chatml/tokenizer.json");
  show("no template", error_of([&] { const Chat chat(model); }));
  Chat first(model, {"Be brief.", ChatTemplate::chatml});
  Chat chat(std::move(first));
  const auto reply = [&](std::string_view label, const GenerateOptions& options) {
    show_generation(label, chat.reply("the other", options), chat.session());
    show("  conversation", chat.tokens());
  };
  const std::atomic<bool> cancel = true;
  reply("reply", {4});
  reply("reply cancelled before", {.monitor = {.cancel = &cancel}});
  reply("reply cut short", {.on_token = [](Token, std::string_view) { return false; }});
  show("too long a message", error_of([&] { chat.reply(std::string(200, 'q')); }));
  reply("reply sampled", {3, {.temperature = 1, .seed = 2}});
  chat.clear();
  reply("reply after clear", {4});
  chat = Chat(model, {.chat_template = ChatTemplate::chatml});
  show("Chat", chat.chat_template(), chat.tokens());
}

}  // namespace user

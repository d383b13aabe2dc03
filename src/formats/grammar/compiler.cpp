#include "formats/grammar/compiler.h"

#include <xgrammar/xgrammar.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <list>
#include <mutex>
#include <utility>

#include "base/support/counting.h"
#include "base/support/fail.h"
#include "base/support/json.h"
#include "base/support/utf8.h"
#include "formats/grammar/schema.h"

namespace dtrans::grammar {
namespace {

// xgrammar warns where it goes on without some part of a schema. It does so from a destructor, so
// the error is thrown later.
thread_local std::string first_warning;

constexpr std::size_t kMaskBits = 32;

// xgrammar counts a character's bytes, but takes overlong forms, surrogates and numbers past
// U+10FFFF, each of which would become several U+FFFD.
bool may_follow(char first, char second) {
  const auto next = static_cast<unsigned char>(second);
  switch (static_cast<unsigned char>(first)) {
    case 0xE0: return next >= 0xA0;
    case 0xED: return next < 0xA0;
    case 0xF0: return next >= 0x90;
    case 0xF4: return next < 0x90;
    default: return true;
  }
}

// JSON has no bare control character, but xgrammar lets them into a string of bounded length.
bool may_be_in_json(std::string_view bytes) {
  const auto is_never = [](unsigned char byte) {
    return (byte < ' ' && byte != '\n') || byte == 0xC0 || byte == 0xC1 || byte > 0xF4;
  };
  return std::ranges::none_of(bytes, is_never) &&
         std::ranges::adjacent_find(bytes, std::not_fn(may_follow)) == bytes.end();
}

// xgrammar has one token more than the model, which stands for the end of the text.
class GrammarMatcher final : public engine::Matcher {
 public:
  GrammarMatcher(const xgrammar::CompiledGrammar& grammar, xgrammar::TokenizerInfo tokens)
      : matcher_(grammar),
        tokens_(std::move(tokens)),
        end_token_(spellings().size() - 1),
        allowed_(divide_up(end_token_ + 1, kMaskBits)) {}

  void accept(Token token) override {
    if (!matcher_.AcceptToken(token))
      fail(ErrorKind::bad_input, "the reply's token {} does not follow its schema", token);
    last_byte_ = spellings()[token].back();
  }

  bool mask(std::span<float> logits, std::span<const Token> eos) override {
    std::int64_t words = std::ssize(allowed_);
    DLTensor tensor{allowed_.data(), {kDLCPU, 0}, 1, xgrammar::GetBitmaskDLType(),
                    &words,          nullptr,     0};
    matcher_.FillNextTokenBitmask(&tensor);
    const bool is_whole = (allowed_.back() >> end_token_ % kMaskBits & 1) != 0;
    allowed_.back() &= (1U << end_token_ % kMaskBits) - 1;
    set_all(eos, false);
    keep_to_utf8();
    if (std::ranges::count(allowed_, 0U) == words) {
      if (is_whole) return false;
      fail(ErrorKind::bad_input, "the tokenizer has no token with which to follow the schema");
    }
    set_all(eos, is_whole);

    constexpr float kNever = -std::numeric_limits<float>::infinity();
    for (std::size_t first = 0; first < logits.size(); first += kMaskBits) {
      const std::uint32_t word = allowed_[first / kMaskBits];
      const std::span some = logits.subspan(first, std::min(kMaskBits, logits.size() - first));
      if (word == 0) std::ranges::fill(some, kNever);
      for (std::uint32_t banned = word == 0 ? 0 : ~word; banned != 0; banned &= banned - 1) {
        if (const std::size_t bit = std::countr_zero(banned); bit < some.size()) some[bit] = kNever;
      }
    }
    return true;
  }

 private:
  [[nodiscard]] const std::vector<std::string>& spellings() const {
    return tokens_.GetDecodedVocab();
  }

  // Only a few first bytes narrow the choice of the second.
  void keep_to_utf8() {
    if (may_follow(last_byte_, '\x80') && may_follow(last_byte_, '\xBF')) return;
    for (Token token = 0; const std::string& bytes : spellings()) {
      if (!bytes.empty() && !may_follow(last_byte_, bytes[0])) set_all({&token, 1}, false);
      ++token;
    }
  }

  void set_all(std::span<const Token> tokens, bool is_allowed) {
    for (const std::size_t token : tokens) {
      if (token >= end_token_) continue;
      std::uint32_t& word = allowed_[token / kMaskBits];
      const std::uint32_t bit = 1U << token % kMaskBits;
      word = is_allowed ? word | bit : word & ~bit;
    }
  }

  xgrammar::GrammarMatcher matcher_;
  xgrammar::TokenizerInfo tokens_;
  char last_byte_ = 0;
  std::size_t end_token_;
  std::vector<std::uint32_t> allowed_;  // A bit for each token.
};

xgrammar::Grammar exactly(std::string_view text) {
  return xgrammar::Grammar::FromEBNF("root ::= " + json_string(text));
}

// Where it cannot make an automaton, xgrammar falls back on rules that write invalid JSON.
bool compiles_to_automaton(const std::string& pattern) {
  const std::string schema = R"({"type": "string", "pattern": )" + pattern + "}";
  return xgrammar::Grammar::FromJSONSchema(schema, false).ToString().find("json_string=true") !=
         std::string::npos;
}

// The layout is fixed, on one line: a small model that may write white space often writes no more.
xgrammar::Grammar translate(const engine::Grammar& grammar) {
  std::vector<xgrammar::Grammar> alternatives;
  for (const auto& [prefix, schema, suffix] : grammar.alternatives) {
    const auto json =
        xgrammar::Grammar::FromJSONSchema(make_enforceable(schema, compiles_to_automaton), false);
    alternatives.push_back(
        prefix.empty() ? json
                       : xgrammar::Grammar::Concat({exactly(prefix), json, exactly(suffix)}));
  }
  xgrammar::Grammar answer =
      alternatives.size() == 1 ? alternatives[0] : xgrammar::Grammar::Union(alternatives);
  if (grammar.reasoning == engine::Grammar::Reasoning::none) return answer;

  const std::string thoughts = R"(
thoughts ::= text "</think>" [\n]{0,2}
text ::= TagDispatch(excludes=("</think>"), loop_after_dispatch=false))";
  const char* const root = grammar.reasoning == engine::Grammar::Reasoning::opened
                               ? "root ::= thoughts"
                               : R"(root ::= ("<think>" thoughts)?)";
  return xgrammar::Grammar::Concat({xgrammar::Grammar::FromEBNF(root + thoughts), answer});
}

std::string key_of(const engine::Grammar& grammar) {
  std::string key(1, static_cast<char>(grammar.reasoning));
  for (const auto& [prefix, schema, suffix] : grammar.alternatives)
    key += fmt::format("{} {} {}{}{}", prefix.size(), schema.size(), prefix, schema, suffix);
  return key;
}

// A compiled grammar works out each state's mask when a reply first reaches it, and keeps it. So
// the latest few are kept for the requests that follow.
class GrammarCache {
 public:
  explicit GrammarCache(const std::vector<std::string>& spellings)
      : tokens_(spellings, xgrammar::VocabType::RAW, std::nullopt,
                std::vector{static_cast<std::int32_t>(spellings.size() - 1)}) {}

  std::unique_ptr<engine::Matcher> match(const engine::Grammar& grammar) {
    constexpr std::size_t kMostKept = 32;
    const std::string key = key_of(grammar);
    std::unique_lock lock(mutex_);
    if (const auto found = std::ranges::find(kept_, key, &Kept::first); found != kept_.end()) {
      kept_.splice(kept_.begin(), kept_, found);
    } else {
      lock.unlock();
      xgrammar::CompiledGrammar compiled = compile(grammar);
      lock.lock();
      kept_.emplace_front(key, std::move(compiled));
      if (kept_.size() > kMostKept) kept_.pop_back();
    }
    return std::make_unique<GrammarMatcher>(kept_.front().second, tokens_);
  }

 private:
  using Kept = std::pair<std::string, xgrammar::CompiledGrammar>;

  [[nodiscard]] xgrammar::CompiledGrammar compile(const engine::Grammar& grammar) const {
    first_warning.clear();
    try {
      xgrammar::GrammarCompiler compiler(tokens_, 1, false, -1, true);
      xgrammar::CompiledGrammar compiled = compiler.CompileGrammar(translate(grammar));
      if (first_warning.empty()) return compiled;
    } catch (const Error&) {
      throw;
    } catch (const std::exception& error) {
      fail(ErrorKind::bad_input, "the schema is not valid: {}", quote(error.what()));
    }
    fail(ErrorKind::unsupported, "the schema cannot be enforced: {}",
         printable(first_warning.substr(0, 200)));
  }

  xgrammar::TokenizerInfo tokens_;
  std::mutex mutex_;
  std::list<Kept> kept_;  // The latest first.
};

}  // namespace

Compiler make_compiler(std::vector<std::string> spellings) {
  for (std::string& bytes : spellings) {
    if (!may_be_in_json(bytes)) bytes.clear();
  }
  spellings.emplace_back("end");
  return [cache = std::make_shared<GrammarCache>(spellings)](const engine::Grammar& grammar) {
    return cache->match(grammar);
  };
}

}  // namespace dtrans::grammar

// What XGRAMMAR_LOG_CUSTOMIZE leaves to us.
// NOLINTBEGIN(readability-identifier-naming)
namespace xgrammar {

[[noreturn]] void LogFatalImpl(const std::string& /*file*/, int /*line*/,
                               const std::string& message) {
  dtrans::fail(dtrans::ErrorKind::bad_input, "the schema cannot be followed: {}",
               dtrans::printable(message.substr(0, 200)));
}

void LogMessageImpl(const std::string& /*file*/, int /*line*/, int /*level*/,
                    const std::string& message) {
  if (dtrans::grammar::first_warning.empty()) dtrans::grammar::first_warning = message;
}

}  // namespace xgrammar
// NOLINTEND(readability-identifier-naming)

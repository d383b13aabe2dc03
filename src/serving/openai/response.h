// The answer to a request in OpenAI's form: whole, or as the chunks of a stream.
#pragma once

#include <nlohmann/json.hpp>

#include "serving/openai/choice.h"

namespace dtrans::openai {

using Fields = nlohmann::ordered_json;

/// What has happened to one of a request's jobs since its last update.
struct Update {
  std::size_t choice = 0;
  std::vector<Token> tokens = {};
  /// For those tokens. The first update starts with the prompt's.
  std::vector<Logprobs> logprobs = {};
  std::optional<StopReason> stop_reason = {};
  std::size_t cached_tokens = 0;  ///< Set together with `stop_reason`.
};

/// All of a job that has ended, as one update.
Update update_of(const engine::Job& job, std::size_t choice);

struct Stamp {
  std::string id;  ///< Without the prefix of its route.
  std::int64_t created = 0;
  std::string model;
};

class Response {
 public:
  /// `tokenizer` and `request` must outlive this.
  Response(const loader::ModelTokenizer& tokenizer, const Request& request, Stamp stamp);

  /// If the request streams, returns a chunk for each token, so that how the tokens were grouped
  /// into updates does not show.
  std::vector<Fields> add(const Update& update);

  [[nodiscard]] bool is_complete() const { return ended_ == choices_.size(); }
  /// Once it is complete, for a request that does not stream.
  [[nodiscard]] Fields whole() const;

 private:
  struct Open {
    Choice text;
    Fields logprobs = nullptr;
    const char* finish_reason = nullptr;
    bool has_started = false;
    std::size_t offset = 0;  // Where the next token starts, in characters.
  };

  std::span<const Logprobs> start(std::size_t index, const Update& update);
  void emit(std::size_t index, const ChatReply& piece, Fields logprobs, bool is_first = false);
  [[nodiscard]] Fields empty_logprobs(std::size_t index) const;
  void add_logprobs(Open& open, Token token, const Logprobs* scores, Fields& to) const;
  [[nodiscard]] Fields calls_of(std::size_t index, std::span<const ToolCall> calls,
                                std::size_t first) const;
  [[nodiscard]] Fields envelope(Fields choices, bool has_usage) const;

  const loader::ModelTokenizer& tokenizer_;
  const Request& request_;
  Stamp stamp_;
  std::vector<Open> choices_;
  std::vector<Fields> chunks_;
  std::size_t ended_ = 0;
  std::size_t new_tokens_ = 0;
  std::size_t cached_tokens_ = 0;
};

/// The HTTP status for an error, and its body.
int status_of(const Error& error);
Fields error_fields(int status, std::string_view message);

/// Bytes that are not UTF-8 become U+FFFD.
std::string to_text(const Fields& fields);

}  // namespace dtrans::openai

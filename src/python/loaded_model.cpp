#include "python/loaded_model.h"

#include <map>

#include "base/support/fail.h"
#include "fields/fields.h"

namespace dtrans::python {
namespace {

Model load(const std::string& name, LoadOptions options, const Monitor& monitor) {
  options.monitor = monitor;
  return Model::load(name, options);
}

[[noreturn]] void fail_for(std::size_t prompt, const Error& error) {
  fail(error.kind(), "prompt {}: {}", prompt, error.what());
}

std::vector<Completion> complete_all(Engine& engine, std::vector<std::vector<Token>> prompts,
                                     const GenerateOptions& options) {
  std::map<RequestId, std::size_t> places;
  for (std::vector<Token>& prompt : prompts) {
    try {
      const RequestId id = engine.submit({.prompt = std::move(prompt),
                                          .max_tokens = options.max_tokens,
                                          .sampling = options.sampling,
                                          .ignore_eos = options.ignore_eos,
                                          .more_eos = options.more_eos,
                                          .decoding = options.decoding});
      places.emplace(id, places.size());
    } catch (const Error& error) {
      fail_for(places.size(), error);
    }
  }
  std::vector<Completion> completions(prompts.size());
  while (!engine.is_idle()) {
    throw_if_cancelled(options.monitor);
    for (Completion& done : engine.step(options.monitor)) {
      const std::size_t place = places.at(done.id);
      if (done.error) fail_for(place, *done.error);
      completions[place] = std::move(done);
    }
  }
  return completions;
}

}  // namespace

LoadedModel::LoadedModel(const std::string& name, ModelOptions options, const Monitor& monitor)
    : model_(load(name, std::move(options.load), monitor)), options_(std::move(options.engine)) {}

EngineOptions LoadedModel::options_with(const Monitor& monitor) const {
  EngineOptions options = options_;
  options.session.monitor = monitor;
  return options;
}

Session& LoadedModel::session(const Monitor& monitor) {
  if (!std::holds_alternative<Session>(device_)) {
    close();
    device_ = Session(model_, options_with(monitor).session);
  }
  auto& session = std::get<Session>(device_);
  session.rewind();
  return session;
}

std::string LoadedModel::generate(std::span<const Token> prompt, const GenerateOptions& options) {
  return fields::dump(fields::to_json(session(options.monitor).generate(prompt, options), options));
}

std::vector<std::string> LoadedModel::generate_many(std::vector<std::vector<Token>> prompts,
                                                    const GenerateOptions& options) {
  if (options.computes_digest)
    fail(ErrorKind::invalid_argument, "digest needs one prompt, and not a list of them");
  if (!std::holds_alternative<Engine>(device_)) {
    close();
    device_ = Engine(model_, options_with(options.monitor));
  }
  std::vector<std::string> results;
  try {
    for (Completion& it : complete_all(std::get<Engine>(device_), std::move(prompts), options)) {
      Generation generation;
      generation.tokens = std::move(it.tokens);
      generation.text = std::move(it.text);
      generation.stop_reason = it.stop_reason;
      generation.logprobs = std::move(it.logprobs);
      results.push_back(fields::dump(fields::to_json(generation, options)));
    }
  } catch (...) {
    close();  // Otherwise the next call would go on with the requests that are left.
    throw;
  }
  return results;
}

std::vector<float> LoadedModel::logits(std::span<const Token> tokens, const Monitor& monitor) {
  const ModelInfo& info = model_.info();
  std::vector<float> rows;
  rows.reserve(std::min(tokens.size(), info.context) * info.vocabulary);
  const auto keep = [&](std::size_t /*index*/, std::span<const float> row) {
    rows.insert(rows.end(), row.begin(), row.end());
  };
  session(monitor).feed_each(tokens, keep, monitor);
  return rows;
}

std::vector<float> LoadedModel::logprobs(std::span<const Token> tokens, const Monitor& monitor) {
  const Generation scored =
      session(monitor).generate(tokens, {.max_tokens = 0,
                                         .monitor = monitor,
                                         .computes_digest = false,
                                         .decoding = {.logprobs = 0, .scores_prompt = true}});
  std::vector<float> values;
  values.reserve(scored.logprobs.size());
  for (const Logprobs& position : scored.logprobs) values.push_back(position.chosen.logprob);
  return values;
}

std::string LoadedModel::verify(std::span<const Token> prompt, std::size_t new_tokens,
                                const Monitor& monitor) const {
  const SessionOptions options = options_with(monitor).session;
  return fields::dump(
      fields::to_json(dtrans::verify(model_, prompt, new_tokens, options), options.device));
}

}  // namespace dtrans::python

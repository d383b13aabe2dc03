// Gives the Engine's jobs their text and their callbacks.
#include "dtrans/engine.h"

#include <deque>
#include <map>
#include <utility>

#include "api/internals.h"
#include "base/support/fail.h"
#include "compiler/loader/drafting.h"
#include "devices/open/open_device.h"
#include "engine/engine.h"
#include "engine/page_table.h"
#include "engine/sampler.h"

namespace dtrans {
namespace {

std::size_t pages_for(std::size_t kv_tokens, std::size_t context) {
  constexpr std::size_t kMostKvTokens = std::size_t{1} << 26;
  if (kv_tokens != 0 && (kv_tokens < context || kv_tokens > kMostKvTokens)) {
    fail(ErrorKind::invalid_argument, "kv_tokens must be from the context of {} to {}, not {}",
         context, kMostKvTokens, kv_tokens);
  }
  return numerics::blocks_in(kv_tokens);
}

struct OpenRequest {
  Completion completion;
  std::function<bool(Token, std::string_view)> on_token;
  std::optional<tokenizer::TextStream> stream;
  bool is_cancelled = false;
};

}  // namespace

struct Engine::State {
  State(Model shared, const EngineOptions& options)
      : model(std::move(shared)),
        program(Internals::of(model).program),
        batch_size(devices::checked_batch_size(options.batch_size, options.session)),
        device(devices::open_device(
            program, options.session,
            {.slots = batch_size, .pages = pages_for(options.kv_tokens, program.context)})),
        engine(program, *device,
               {.batch_size = batch_size,
                .prefix_cache_tokens = options.prefix_cache_tokens.value_or(program.context),
                .vocabulary = Internals::of(model).vocabulary.get(),
                .drafting = loader::open_drafting(program, options.session, batch_size)}) {}

  bool cancel(RequestId id) {
    const auto found = requests.find(id);
    if (found == requests.end() || std::exchange(found->second.is_cancelled, true)) return false;
    engine.cancel(id);
    return true;
  }

  void queue(engine::StepResult result) {
    std::ranges::copy(result.drawn, std::back_inserter(undelivered));
    std::ranges::move(result.ended, std::back_inserter(ended));
  }

  void deliver_tokens() {
    while (!undelivered.empty()) {
      const engine::Drawn drawn = undelivered.front();
      undelivered.pop_front();
      OpenRequest& request = requests.at(drawn.job);
      if (request.is_cancelled) continue;
      const std::string text = request.stream ? request.stream->push(drawn.token) : std::string();
      request.completion.tokens.push_back(drawn.token);
      request.completion.text += text;
      if (request.on_token && !request.on_token(drawn.token, text)) cancel(drawn.job);
    }
  }

  Completion complete(engine::Job job) {
    OpenRequest request = std::move(requests.extract(job.id).mapped());
    Completion& it = request.completion;
    if (request.stream) it.text += request.stream->finish();
    it.stop_reason = request.is_cancelled ? StopReason::cancelled
                                          : job.stop_reason.value_or(StopReason::cancelled);
    it.cached_tokens = job.cached;
    // A token that was drawn after the request was cancelled is not in it.
    it.logprobs = std::move(job.logprobs);
    const std::size_t scored = job.prompt_tokens + it.tokens.size() - job.first_scored;
    it.logprobs.resize(std::min(it.logprobs.size(), scored));
    if (!job.error.empty()) it.error.emplace(job.error_kind, job.error);
    return std::move(it);
  }

  Model model;
  const compiler::Program& program;
  std::size_t batch_size;
  std::unique_ptr<engine::Device> device;
  engine::Engine engine;
  std::map<RequestId, OpenRequest> requests;
  RequestId last_id = 0;
  bool is_stepping = false;

  // These outlive a step only if a callback throws.
  std::deque<engine::Drawn> undelivered;
  std::vector<engine::Job> ended;
};

Engine::Engine(Model model, const EngineOptions& options)
    : state_(std::make_unique<State>(std::move(model), options)) {}
Engine::Engine(Engine&& other) noexcept = default;
Engine& Engine::operator=(Engine&& other) noexcept = default;
Engine::~Engine() = default;

RequestId Engine::submit(Request request) {
  const loader::LoadedModel& model = Internals::of(state_->model);
  engine::require_valid(request.sampling);
  engine::require_feedable(model.program, 0, request.prompt);

  const RequestId id = state_->last_id + 1;
  engine::Job job{id, request.prompt, request.prompt.size(), request.max_tokens, request.sampling};
  if (!request.ignore_eos) job.eos = model.eos_with(request.more_eos);
  engine::apply_decoding(request.decoding, model.program, model.vocabulary.get(), job);

  OpenRequest& open = state_->requests[state_->last_id = id];
  open.completion.id = id;
  open.on_token = std::move(request.on_token);
  if (model.tokenizer) open.stream.emplace(model.tokenizer->continuation(job.tokens, job.stop));

  engine::JobOptions options{.first_logits = job.prompt_tokens - 1};
  if (request.on_logits && request.max_tokens > 0) {
    options.on_logits = [show = std::move(request.on_logits)](
                            std::size_t /*position*/, std::span<const float> it) { show(it); };
  }
  state_->engine.submit(std::move(job), std::move(options));
  return id;
}

std::vector<Completion> Engine::step(const Monitor& monitor) {
  State& state = *state_;
  if (std::exchange(state.is_stepping, true))
    fail(ErrorKind::invalid_argument, "a callback cannot call Engine::step");
  try {
    throw_if_cancelled(monitor);
    state.queue(state.engine.step(monitor));
    // A callback may cancel a request, which then ends in this step.
    state.deliver_tokens();
    state.queue(state.engine.take_result());
  } catch (...) {
    state.is_stepping = false;
    throw;
  }
  state.is_stepping = false;

  std::vector<Completion> completions;
  for (engine::Job& job : std::exchange(state.ended, {}))
    completions.push_back(state.complete(std::move(job)));
  return completions;
}

bool Engine::cancel(RequestId id) { return state_->cancel(id); }
bool Engine::is_idle() const { return state_->requests.empty(); }

EngineStats Engine::stats() const {
  const engine::Stats it = state_->engine.stats();
  return {it.waiting, it.running, it.rows, it.preemptions, it.kv.held_pages, it.kv.cached_pages};
}

}  // namespace dtrans

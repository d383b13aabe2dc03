#include "dtrans/server.h"

#include "api/internals.h"
#include "dtrans/estimate.h"
#include "serving/openai/request.h"
#include "serving/runner/runner.h"

namespace dtrans {

Sampling default_sampling(const Model& model) {
  return openai::default_sampling(Internals::of(model));
}

void serve(const Model& model, const ServerOptions& options) {
  runner::serve(Internals::of(model), options, [&](std::size_t prompt, std::size_t more) {
    return estimate(model, {.prompt_tokens = prompt,
                            .new_tokens = more,
                            .load = {.threads = 1},
                            .accelerator = options.session.accelerator})
        .report();
  });
}

}  // namespace dtrans

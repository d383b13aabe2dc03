#include "helpers/cards.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/support/environment.h"
#include "base/support/file.h"
#include "engine/cycle_counter.h"
#include "helpers/reference.h"

namespace dtrans::test {

backend::Hardware hardware_named(const std::string& name) {
  const std::filesystem::path file = data_path("hardware/" + name + ".toml");
  return backend::load_hardware(path_exists(file) ? file.string() : name);
}

std::shared_ptr<rtl::Simulation> simulate(const backend::Hardware& hardware,
                                          rtl::SimulationOptions options) {
  static int simulations = 0;
  if (const std::string folder = first_set({"DTRANS_COVERAGE"});
      !folder.empty() && options.sources.empty())
    options.coverage = fmt::format("{}/{}-{}.dat", folder, ::getpid(), ++simulations);
  return std::make_shared<rtl::Simulation>(hardware, options);
}

Cycles cycles_of(engine::Device& card) {
  return engine::take_report(card).value_or(AcceleratorReport()).prefill;
}

model::Shape small_shape(bool is_gpt2) {
  model::Shape shape;
  shape.layers = 2;
  shape.width = 128;
  shape.hidden = 192;
  shape.heads = 2;
  shape.kv_heads = is_gpt2 ? 2 : 1;
  shape.head_size = 64;
  shape.vocabulary = 100;
  shape.context = 80;
  shape.is_gpt2 = is_gpt2;
  return shape;
}

}  // namespace dtrans::test

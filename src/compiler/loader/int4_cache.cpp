#include "compiler/loader/int4_cache.h"

#include "base/support/digest.h"
#include "base/support/environment.h"
#include "base/support/fail.h"
#include "compiler/lowering/compile.h"
#include "compiler/quantiser/int4.h"
#include "formats/archive/archive.h"

namespace dtrans::loader {
namespace {

std::filesystem::path place_of(const model::Model& model, std::size_t context) {
  const std::string key =
      fmt::format("{} {} {} {}", DTRANS_VERSION, quantiser::kRevision, context, model.identity);
  return own_cache_folder() / "models" / fmt::format("{:016x}.dtrans", digest_of(key));
}

template <class Call>
void try_to(std::string_view aim, const Monitor& monitor, const Call& call) {
  try {
    call();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::cancelled) throw;
    notify(monitor, fmt::format("could not {} the int4 weights: {}", aim, error.what()));
  }
}

}  // namespace

compiler::Program cached_int4(const model::Model& model, const LoadOptions& options) {
  // One file serves the default context and every shorter one.
  const std::size_t context = compiler::checked_context(model.spec, options.context);
  const std::size_t kept = std::max(context, compiler::checked_context(model.spec, 0));
  const std::filesystem::path place = place_of(model, kept);
  const Monitor& monitor = options.monitor;

  std::optional<compiler::Program> program;
  if (path_exists(place)) {
    try_to("reuse", monitor,
           [&] { program = archive::Archive(place).map_program(options.threads, monitor); });
  }
  if (!program) {
    program = quantiser::compile_int4(model, {kept, options.threads}, monitor);
    if (options.keeps_int4) {
      try_to("keep", monitor, [&] {
        create_folder(place.parent_path());
        archive::write(place, {model.spec.summary(), *program, {}, {}}, nullptr, monitor);
        notify(monitor, fmt::format("kept the int4 weights in {}", quote_path(place)));
      });
    }
  }
  program->context = context;
  return *std::move(program);
}

}  // namespace dtrans::loader

#include "compiler/loader/int4_cache.h"

#include "base/support/cache.h"
#include "base/support/digest.h"
#include "base/support/fail.h"
#include "base/support/replacement.h"
#include "base/support/strings.h"
#include "compiler/lowering/compile.h"
#include "compiler/quantiser/int4.h"
#include "formats/archive/archive.h"

namespace dtrans::loader {
namespace {

// Reading gigabytes again at every start would be slow, so the digest is kept under the stamp.
std::uint64_t content_digest(const File& file, const LoadOptions& options) {
  const Stamp stamp = file.stamp();
  const CacheEntry entry(CacheKind::digests, digest_of(std::span(&stamp, 1)));
  if (entry.has_sealed("txt", options.monitor)) {
    if (const auto kept = parse_number<std::uint64_t>(File(entry.file("txt")).read_start()))
      return *kept;
  }
  const bool is_settled = stamp.is_settled();
  const std::uint64_t digest = digest_of(file, options.monitor);
  if (options.keeps_int4 && is_settled && file.stamp() == stamp) {
    try {
      write_atomically(entry.file("txt"), std::to_string(digest));
      entry.seal("txt");
    } catch (const Error&) {  // The notice about the weights will say that the cache is read-only.
      return digest;
    }
  }
  return digest;
}

CacheEntry entry_of(const model::Model& model, std::size_t context, const LoadOptions& options,
                    std::span<const Token> calibration) {
  std::string key = fmt::format("{} {} {}", DTRANS_VERSION, quantiser::kRevision, context);
  if (options.bits > 0) key += fmt::format(" {} bits {}", options.bits, digest_of(calibration));
  for (const auto& file : model.files) key += fmt::format(" {}", content_digest(*file, options));
  return {CacheKind::models, digest_of(key)};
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

compiler::Program cached_int4(const model::Model& model, const LoadOptions& options,
                              std::span<const Token> calibration) {
  // One file serves the default context and every shorter one.
  const std::size_t context = compiler::checked_context(model.spec, options.context);
  const std::size_t kept = std::max(context, compiler::checked_context(model.spec, 0));
  const CacheEntry entry = entry_of(model, kept, options, calibration);
  const std::filesystem::path place = entry.file("dtrans");
  const Monitor& monitor = options.monitor;

  std::optional<compiler::Program> program;
  if (path_exists(place)) {
    entry.mark_used("dtrans");
    try_to("reuse", monitor, [&] {
      const archive::Archive kept_file(place);
      program = options.copies_file ? kept_file.read_program(options.threads, monitor)
                                    : kept_file.map_program(options.threads, monitor);
    });
  }
  if (!program) {
    program = quantiser::compile_int4(
        model,
        {.context = kept, .threads = options.threads, .bits = options.bits, .text = calibration},
        monitor);
    model.require_unchanged();
    if (options.keeps_int4) {
      try_to("keep", monitor, [&] {
        entry.create_folder();
        archive::write(place, {model.spec.summary(), *program, {}, {}}, nullptr, monitor);
        notify(monitor, fmt::format("kept the int4 weights in {}", quote_path(place)));
        trim_cache(std::span(&entry, 1));
      });
    }
  }
  program->context = context;
  return *std::move(program);
}

}  // namespace dtrans::loader

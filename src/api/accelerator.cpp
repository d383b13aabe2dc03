#include "dtrans/accelerator.h"

#include "base/support/fail.h"
#include "base/support/output.h"
#include "compiler/loader/load.h"
#include "fpga/backend/schedule.h"
#include "fpga/backend/sources.h"
#include "fpga/explore/listing.h"
#include "fpga/packaging/package.h"
#include "fpga/synthesis/resource_model.h"

namespace dtrans {

CardInfo inspect_card(const std::string& model, const LoadOptions& load,
                      const AcceleratorOptions& accelerator, std::size_t prompt_tokens) {
  backend::require_fusion(accelerator);
  const backend::Hardware hardware = backend::load_hardware(accelerator);
  CardInfo card = design::list_card(hardware, loader::plan(model, load), load.cards, accelerator,
                                    prompt_tokens);
  if (const std::size_t most = hardware.memory.xrt_bytes.value_or(card.memory_bytes);
      card.used_bytes > most) {
    notify(
        load.monitor,
        fmt::format("the model takes {} MiB of card memory, but XRT can allocate only {} on this "
                    "board; try --dtype int4, a shorter --context, or --device uio",
                    card.used_bytes >> 20, most >> 20));
  }
  return card;
}

std::vector<std::string> board_names() { return backend::built_in_boards(); }

void require_hardware(const std::string& hardware) { require_hardware(hardware, {}); }

void require_hardware(const std::string& hardware, const HardwareSettings& settings) {
  backend::load_hardware(hardware, settings);
}

void export_core(const std::string& hardware, const std::filesystem::path& folder) {
  export_core(hardware, {}, folder);
}

void export_core(const std::string& hardware, const HardwareSettings& settings,
                 const std::filesystem::path& folder) {
  std::vector<backend::SourceFile> files =
      packaging::package(backend::load_hardware(hardware, settings));
  // A core may be exported again from the hardware file that came with it.
  std::erase_if(files, [&](const backend::SourceFile& file) {
    return file.name == "hardware.toml" && settings.empty() &&
           is_same_file(folder / file.name, hardware);
  });
  for (const backend::SourceFile& file : files) require_not_among(folder / file.name, {{hardware}});
  backend::write_files(files, folder);
}

std::string shortage_of(const std::string& hardware) { return shortage_of(hardware, {}); }

std::string shortage_of(const std::string& hardware, const HardwareSettings& settings) {
  const backend::Hardware core = backend::load_hardware(hardware, settings);
  if (!core.fpga) return {};
  const Resources used = total_of(synthesis::model_resources(core, *core.fpga));
  return used.shortage_in(core.fpga->resources - core.fpga->reserved);
}

}  // namespace dtrans

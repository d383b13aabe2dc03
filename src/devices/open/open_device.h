// From SessionOptions to a device.
#pragma once

#include <memory>

#include "compiler/ir/program.h"
#include "devices/cpu/cpu_device.h"
#include "dtrans/session.h"
#include "dtrans/transport.h"
#include "fpga/backend/hardware.h"

namespace dtrans::devices {

cpu::Options cpu_options(const SessionOptions& options);

/// The pipeline's stages. Throws if the cards cannot be split as asked.
std::size_t count_stages(const SessionOptions& options);

/// Settles 0 as the device's default, and throws past the limit.
std::size_t checked_batch_size(std::size_t asked, const SessionOptions& options);

/// For any card but `rtl`. Sets the hardware's clock to the board's, if that is known.
std::shared_ptr<Transport> open_transport(backend::Hardware& hardware,
                                          const SessionOptions& options);

struct Room {
  std::size_t slots = 1;
  std::size_t pages = 0;        ///< As in cpu::Options. A card has none.
  bool traces = false;          ///< Whether a card can show every operation's outputs.
  const File* cache = nullptr;  ///< As in cpu::Options.
  /// A rank has none, since the Engine that leads the ranks can copy only its own card's state.
  bool has_checkpoints = true;
};

std::unique_ptr<engine::Device> open_device(const compiler::Program& program,
                                            const SessionOptions& options, const Room& room = {});

}  // namespace dtrans::devices
